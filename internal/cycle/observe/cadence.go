package observe

import (
	"context"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
)

// FitWindow finds how the group's series are scraped, and makes the interval long enough for that. The open window
// may then end later. While Prometheus cannot tell, what it last showed holds.
func (g *Group) FitWindow(ctx context.Context) {
	finder, finds := g.Metrics.(prometheus.CadenceFinder)
	if !finds {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	if cadence, err := finder.Cadence(ctx, g.windowedQueries(), g.Now); err == nil {
		g.Record.Cadence, g.Cluster = cadence, g.Policy.Cluster.Fitted(cadence)
	}
}

// windowedQueries lets each VM's first machine stand for the others.
func (g *Group) windowedQueries() (queries []prometheus.Query) {
	add := func(m platform.Machine, texts ...v1alpha1.WindowedQuery) {
		for _, text := range texts {
			if text != "" {
				queries = append(queries, m.Query(text, g.Cluster.Namespace, g.Cluster.Measured()))
			}
		}
	}
	for _, vm := range g.VMs {
		if len(vm.Machines) > 0 {
			usage := vm.Machines[0].UsageQueries(vm.Usage)
			add(vm.Machines[0], usage.CPU, usage.Memory, usage.Cache)
		}
	}
	for _, app := range g.Apps {
		metrics := app.Spec.Metrics
		add(platform.Machine{}, metrics.Throughput, metrics.ResponseTime, metrics.ErrorRatio, metrics.OfferedLoad)
	}
	return queries
}
