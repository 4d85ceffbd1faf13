package guard

import (
	"fmt"
	"maps"
	"time"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// This file keeps a lowered parameter on trial at the loads that it has yet to serve. The interval after a cut vouches
// only for its own load, and a spike is over before tests have found the cause one parameter at a time.

// loadNoise is the factor by which two readings of a steady load may differ.
const loadNoise = 1.05

// cut is a parameter that was lowered. Its kept amount is the value before.
type cut struct {
	kept

	// Served is the highest load at which the present value has met the SLO.
	Served float64 `json:"served"`
}

// followCuts takes in a change that has landed, and the load that the present values have served.
func (g *Guard) followCuts(app tuner.App, record *appRecord, landed *trial) {
	if record.Misses.Test != nil {
		// A test's values are for one interval, and its end lowers them only to what they were.
		return
	}
	values, load := g.Seen.Config.Parameters[app.Name], noise.Round(g.Seen.Apps[app.Name].Load())
	maps.DeleteFunc(record.Cuts, func(name string, c cut) bool {
		_, tuned := app.Parameter(name)
		return !tuned || c.at(g.Seen.Time) <= values[name]
	})
	if g.verdicts[app.Name] != tuner.Met {
		return
	}
	for _, p := range app.Parameters {
		c, known := record.Cuts[p.Name]
		if landed != nil && landed.Parameters[p.Name] > values[p.Name] && !p.Unordered && !p.NeedsRestart {
			former := max(c.Amount, landed.Parameters[p.Name])
			c, known = cut{kept: kept{former, g.Seen.Time.Add(history.Kept).Truncate(time.Hour)}}, true
		}
		if known {
			c.Served = max(c.Served, load)
			tuner.Put(&record.Cuts, p.Name, c)
		}
	}
}

// nearMostServed reports whether a parameter was lowered, and the load is about the highest that it has since served.
func (g *Guard) nearMostServed(app tuner.App, parameter string) bool {
	c, known := g.state.Apps.Recall(app.Name).Cuts[parameter]
	return known && loadNoise*g.Seen.Apps[app.Name].Load() >= c.Served
}

// returnCuts raises the parameters that miss the SLO at a load that they have not served since they were lowered.
// Each goes up in step with the load, and no further than it was.
func (g *Guard) returnCuts(app tuner.App) {
	record, sample := g.state.Apps.Recall(app.Name), g.Seen.Apps[app.Name]
	for _, p := range app.Parameters {
		c, known := record.Cuts[p.Name]
		if !known || sample.Load() <= loadNoise*c.Served {
			continue
		}
		delete(record.Cuts, p.Name)
		value := g.Seen.Config.Parameters[app.Name][p.Name]
		factor := g.limitFactor(app, c.Served)
		g.keepValue(app, p.Name, min(raised(p, value, factor), c.Amount), stall{value: value, served: sample.Throughput})
		g.forced[tuner.Knob{App: app.Name, Name: p.Name}] = forcedValue{
			value: g.leastValue(app.Name, p.Name), mayGrow: true,
			reason: fmt.Sprintf("%s, and since this was lowered it has served at most %s requests/s",
				Describe(app.SLO, sample), Figure(c.Served)),
		}
	}
}
