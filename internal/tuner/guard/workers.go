package guard

import (
	"fmt"
	"math"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// This file raises a pool of workers before the load reaches its limit. A pool gives no warning, but once it has
// stalled it is known what one worker carries, and by Little's law the need grows in step with the load.

// carries is the requests per second that one worker serves, or zero for a parameter that counts none.
func (g *Guard) carries(app tuner.App, parameter string, tooLow stall) float64 {
	p, _ := app.Parameter(parameter)
	if !p.Workers || p.NeedsRestart || tooLow.value <= 0 || tooLow.served <= 0 {
		return 0
	}
	// A stall in a quiet hour comes from slow answers, and would call for far too many workers in a busy one.
	served := max(tooLow.served, g.Loads(app).Busy)
	return noise.Round(served / float64(tooLow.value*g.vms[p.VM].Count()))
}

// followed reports whether a parameter is a pool of workers whose limit is known.
func (g *Guard) followed(app string, p tuner.Parameter) bool {
	return p.Workers && !p.NeedsRestart && g.Limited(app, p.Name) && g.state.Apps.Recall(app).Limits[p.Name].Carries > 0
}

// stopFollowing keeps a raise that hurt from being made again.
func (g *Guard) stopFollowing(app, parameter string) {
	limits := g.state.Apps.Recall(app).Limits
	if known, found := limits[parameter]; found {
		limits[parameter] = limit{kept: known.kept}
	}
}

// readyWorkers raises the pools that the coming load would nearly fill. A miss is left to the tests.
func (g *Guard) readyWorkers(app tuner.App, record *appRecord) {
	// nearly is the factor of its need below which a pool is raised. It is less than limitRoom, so raises are rare.
	const nearly = 1.1
	if g.verdicts[app.Name] != tuner.Met || g.holds[app.Name] != "" || g.Seen.Passive {
		return
	}
	for _, p := range app.Parameters {
		if !g.followed(app.Name, p) {
			continue
		}
		known, value, load := record.Limits[p.Name], g.Seen.Config.Parameters[app.Name][p.Name], g.comingLoad(app, p.VM)
		need := nearly * load / (known.Carries * float64(g.vms[p.VM].Count()))
		known.Amount = max(known.Amount, min(int64(math.Ceil(need)), value))
		record.Limits[p.Name] = known
		if need > float64(value) && value < p.Range.Top() {
			g.forced[tuner.Knob{App: app.Name, Name: p.Name}] = forcedValue{
				value:   raised(p, value, min(limitRoom/nearly*need/float64(value), mostRaise)),
				mayGrow: g.growsFreely(p.VM),
				reason: fmt.Sprintf("up to %s requests/s are expected, and each of these has served %s when they were too few",
					Figure(load), Figure(known.Carries)),
			}
		}
	}
}

// comingLoad is the load that a VM's present machines are to be ready for: the week's peak, or the forecast where
// that is higher. Where their number follows the load, it says nothing of what each will get.
func (g *Guard) comingLoad(app tuner.App, vm string) float64 {
	load := g.Seen.Apps[app.Name].Throughput
	if g.vms[vm].Scaling != nil {
		return load
	}
	if forecast := g.forecasts[app.Name]; forecast != nil {
		load = max(load, forecast.Load)
	}
	return max(load, g.Loads(app).Peak)
}
