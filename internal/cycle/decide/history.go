package decide

import (
	"cmp"
	"maps"
	"time"

	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/tuner"
)

// appendHistory adds the interval that has just ended to the latest intervals and to the savings.
func appendHistory(g *observe.Group) {
	var lasted time.Duration
	if past := g.Record.History; len(past) > 0 {
		// Nobody knows what the VMs had during a long gap.
		lasted = min(g.Now.Sub(past[len(past)-1].Time), g.Cluster.Interval+time.Hour)
	}
	point := record.Point{Time: g.Now.Truncate(time.Second)}
	for _, vm := range g.VMs {
		if vm.Fault != nil {
			continue
		}
		state, now := vm.State, vm.Point()
		tuner.Put(&point.VMs, vm.Name, now)
		if state.Baseline == nil {
			state.Baseline = new(cmp.Or(state.Original, &now).Size)
		}
		state.Overcommit = vm.Machines[0].Overcommit
		g.Record.Savings.Add(state.Made(now, vm.Total()).Guests, lasted)
	}
	for _, app := range g.Apps {
		if app.Fault == nil {
			tuner.Put(&point.Apps, app.Name, appPoint(app))
		}
	}
	// For a plain group, the first and the last interval at one size say all that those between would.
	if past := g.Record.History; g.Policy.Plain() && len(past) > 1 &&
		maps.Equal(past[len(past)-1].VMs, point.VMs) && maps.Equal(past[len(past)-2].VMs, point.VMs) {
		g.Record.History = past[:len(past)-1]
	}
	g.Record.History = g.Record.History.Add(point)
}

func appPoint(app *observe.App) record.AppPoint {
	point := record.AppPoint{Verdict: app.State.Report.Verdict, Objective: float32(app.SLO.ResponseTime)}
	if sample := app.State.Sample; sample != nil {
		point.ResponseTime, point.Load = float32(sample.ResponseTime), float32(sample.Load())
	}
	if forecast := app.State.Report.Forecast; forecast != nil {
		point.Forecast = float32(forecast.Load)
	}
	for _, p := range app.Parameters {
		if p.State.Running != nil {
			tuner.Put(&point.Parameters, p.Name, *p.State.Running)
		}
	}
	return point
}
