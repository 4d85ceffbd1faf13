package guard

import (
	"maps"
	"time"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// This file remembers which parameters were lowered, and what they have served since. The interval after a cut
// vouches only for its own load, so a cut is the first suspect of a miss at a higher one.

// cut is a parameter that was lowered. Its kept amount is the value before.
type cut struct {
	kept

	// Proven is the highest throughput at which the present value has met the SLO.
	Proven float64 `json:"proven"`
}

// recordCuts takes in a change that has landed, and what the present values have served.
func (g *Guard) recordCuts(app tuner.App, record *appRecord, landed *trial) {
	if record.Misses.Test != nil {
		// A test's values are for one interval, and its end lowers them only to what they were.
		return
	}
	values := g.Seen.Config.Parameters[app.Name]
	maps.DeleteFunc(record.Cuts, func(name string, c cut) bool {
		_, tuned := app.Parameter(name)
		return !tuned || c.at(g.Seen.Time) <= values[name] || g.Limited(app.Name, name)
	})
	for _, p := range app.Parameters {
		c, known := record.Cuts[p.Name]
		if landed != nil && !landed.Undo && landed.Parameters[p.Name] > values[p.Name] {
			former := g.keptForWeeks(max(c.Amount, landed.Parameters[p.Name]))
			c, known = cut{kept: former, Proven: noise.Round(record.Served)}, true
		}
		if g.verdicts[app.Name] == tuner.Met {
			c.Proven = max(c.Proven, noise.Round(g.Seen.Apps[app.Name].Throughput))
		}
		if known {
			tuner.Put(&record.Cuts, p.Name, c)
		}
	}
}

// outgrewCut reports whether a lowered parameter is asked for more than it has served. A slow dependency may come with
// a little more load, so a little more counts only while the application is overloaded.
func (g *Guard) outgrewCut(app tuner.App, p tuner.Parameter) bool {
	const farMore = 1.5
	c, known := g.state.Apps.Recall(app.Name).Cuts[p.Name]
	s := g.Seen.Apps[app.Name]
	return known && (s.Throughput > farMore*c.Proven || overloaded(app.SLO, s, c.Proven))
}

// overdueCut reports whether a miss has lasted so long that a lowered parameter is tested, whatever the load says.
// Clients that wait for their answers show no rise in load.
func (g *Guard) overdueCut(app tuner.App, p tuner.Parameter) bool {
	const longestDoubt = 2 * time.Hour
	record := g.state.Apps.Recall(app.Name)
	_, known := record.Cuts[p.Name]
	return known && g.Seen.Time.Sub(record.Misses.Since) > longestDoubt
}

// overloaded reports whether requests fail because more are asked for than the throughput that was proven.
func overloaded(slo tuner.SLO, s tuner.Sample, proven float64) bool {
	switch {
	case s.ErrorRatio <= slo.MaxErrorRatio:
		return false
	case s.ResponseTime <= slo.ResponseTime:
		// Retries of quick failures raise the offered load too, but leave the throughput lower.
		return s.Load() > Busier*proven && s.Throughput >= pinned*proven
	case s.Offered > 0:
		return s.Offered > Busier*proven
	}
	// The throughput may leave out the requests that failed.
	return s.Throughput > Busier*proven*(1-s.ErrorRatio)
}
