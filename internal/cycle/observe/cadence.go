package observe

import (
	"context"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
)

// FitWindow finds how the group's series are scraped, and makes the interval long enough for that. The open window
// may then end later. While Prometheus cannot tell, what it last showed holds.
func (g *Group) FitWindow(ctx context.Context) { g.fit(g.findCadence(ctx, readLimit)) }

// fitSteps is FitWindow before the past is read, whose steps must span several scrapes too. It never shortens the
// interval, as a window that has yet to start would then look like a clock that was set back.
func (g *Group) fitSteps(ctx context.Context) {
	g.fit(g.Record.Cadence.Slower(g.findCadence(ctx, max(g.readTime(), briefRead))))
}

func (g *Group) fit(cadence prometheus.Cadence) {
	g.Record.Cadence, g.Cluster = cadence, g.Policy.Cluster.Fitted(cadence)
}

func (g *Group) findCadence(ctx context.Context, limit time.Duration) prometheus.Cadence {
	if finder, finds := g.Metrics.(prometheus.CadenceFinder); finds {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		if cadence, err := finder.Cadence(ctx, g.windowedQueries(), g.Now); err == nil {
			return cadence
		}
	}
	return g.Record.Cadence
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
