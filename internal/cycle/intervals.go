package cycle

import (
	"time"

	"cotuner.io/cotuner/internal/cycle/record"
)

// chronicle adds the interval that has just ended to the history and to the savings.
func (p *pass) chronicle() {
	var lasted time.Duration
	if past := p.record.History; len(past) > 0 {
		// Nobody knows what the VMs had during a long gap.
		lasted = min(p.now.Sub(past[len(past)-1].Time), p.cluster.Interval+time.Hour)
	}
	point := record.Point{Time: p.now.Truncate(time.Second)}
	for _, g := range p.groups {
		if g.fault != nil {
			continue
		}
		put(&point.VMs, g.Name, record.VMPoint{Size: g.size(), Replicas: len(g.machines)})
		if original := g.state.Original; original != nil {
			p.record.Savings.Add(original.Times(int64(original.Replicas)).Minus(g.total(running)), lasted)
		}
	}
	for _, a := range p.apps {
		put(&point.Apps, a.Name, a.point())
	}
	p.record.History = p.record.History.Add(point)
}

func (a *app) point() record.AppPoint {
	point := record.AppPoint{Verdict: a.state.Report.Verdict, Objective: float32(a.SLO.ResponseTime)}
	if sample := a.state.Sample; sample != nil {
		point.ResponseTime, point.Load = float32(sample.ResponseTime), float32(sample.Load())
	}
	if forecast := a.state.Report.Forecast; forecast != nil {
		point.Forecast = float32(forecast.Load)
	}
	for _, s := range a.settings {
		if s.state.Running != nil {
			put(&point.Parameters, s.Name, *s.state.Running)
		}
	}
	return point
}
