package soak

import (
	"context"
	"math"
	"strings"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/prometheus"
)

// outage makes every query that contains a text fail. The zero value is none.
type outage struct {
	containing string
	reason     fault.Reason
}

func (o outage) strike(query prometheus.Query) error {
	if o.reason == "" || !strings.Contains(query.Text, o.containing) {
		return nil
	}
	return fault.New(o.reason, "injected")
}

// Value answers the tenant's queries, which are "<application> <figure> $window" or KubeVirt's own.
func (t *tenant) Value(_ context.Context, query prometheus.Query, _ time.Time) (float64, error) {
	t.Lock()
	defer t.Unlock()
	name, figure, _ := strings.Cut(strings.TrimSuffix(query.Text, " $window"), " ")
	if figure == "rate" && !t.fuse.isBlown() {
		t.app(name).measured = t.ticks
	}
	if err := t.outage.strike(query); err != nil {
		return 0, err
	}
	if query.VM != "" {
		return t.usage(t.machines[query.VM], query.Text)
	}
	return t.service(t.app(name), figure)
}

func (t *tenant) usage(m *machine, query string) (float64, error) {
	if !m.app.up() || strings.Contains(query, "unused_bytes") {
		return 0, fault.New(fault.Empty, "the guest does not report it")
	}
	result, tier := m.app.evaluate(m, t.ticks/ticksPerInterval)
	cpu, memory := result.Tiers[tier].Utilization(m.guest.Size)
	if strings.Contains(query, "vcpu") {
		return cpu, nil
	}
	return memory, nil
}

// service gives the mean of a figure over an application's servers.
func (t *tenant) service(app *application, figure string) (float64, error) {
	if !app.up() {
		return 0, fault.New(fault.Empty, "it is down")
	}
	var responseTime, throughput, errorRatio float64
	share := 1 / float64(len(app.servers()))
	for _, server := range app.servers() {
		result, _ := app.evaluate(server, t.ticks/ticksPerInterval)
		responseTime += share * result.ResponseTime
		throughput += share * result.Throughput
		errorRatio += share * result.ErrorRatio
	}
	if app.culprit != nil {
		errorRatio = 1
	}
	if responseTime <= slowestResponse && errorRatio <= 0.01 {
		app.met = t.ticks
	}
	switch figure {
	case "time":
		return responseTime * math.Exp(0.04*t.noise.NormFloat64()), nil
	case "rate":
		return throughput, nil
	}
	return errorRatio, nil
}

// Range finds no past, and fails as the present queries do.
func (t *tenant) Range(_ context.Context, query prometheus.Query, steps prometheus.Steps) ([]float64, error) {
	t.Lock()
	defer t.Unlock()
	if err := t.outage.strike(query); err != nil {
		return nil, err
	}
	return steps.Unknown(), nil
}
