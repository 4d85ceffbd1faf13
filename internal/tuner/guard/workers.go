package guard

import (
	"fmt"
	"math"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// This file raises a pool of workers before the load reaches its limit. A pool gives no warning, but once it has
// stalled it is known what one worker carries, and by Little's law the need grows in step with the load.

// stall is a parameter's value that was too low, and the throughput under it.
type stall struct {
	value      int64
	throughput float64
}

// carriedIn is the requests per second that a stall shows one unit of a parameter to serve. It is zero for one that
// counts no workers, and where the number of machines follows the load.
func (g *Guard) carriedIn(app tuner.App, parameter string, tooLow stall) float64 {
	// farthest is how many times its own throughput a stall can speak for.
	const farthest = 3
	p, _ := app.Parameter(parameter)
	if !p.Workers || p.NeedsRestart || g.vms[p.VM].Scaling != nil || tooLow.value <= 0 || tooLow.throughput <= 0 {
		return 0
	}
	// A stall in a quiet hour comes from slow answers, and would call for far too many workers in a busy one.
	loads := g.Loads(app)
	return noise.Round(max(tooLow.throughput, loads.Busy, loads.Peak/farthest) / float64(tooLow.value*g.vms[p.VM].Count()))
}

// capacity is the requests per second that a pool of workers can serve now, or zero if that is not known.
func (g *Guard) capacity(app string, p tuner.Parameter) float64 {
	if !p.Workers || p.NeedsRestart || !g.Limited(app, p.Name) {
		return 0
	}
	workers := g.Seen.Config.Parameters[app][p.Name] * g.vms[p.VM].Count()
	return g.state.Apps.Recall(app).Limits[p.Name].Carries * float64(workers)
}

// workersFull reports whether a pool of workers serves all that it is known to be able to.
func (g *Guard) workersFull(app tuner.App, p tuner.Parameter) bool {
	capacity := g.capacity(app.Name, p)
	return capacity > 0 && g.Seen.Apps[app.Name].Throughput >= pinned*capacity
}

// forgetStall keeps a raise that hurt from being made again.
func (g *Guard) forgetStall(app, parameter string) {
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
		capacity := g.capacity(app.Name, p)
		if capacity == 0 {
			continue
		}
		known, value, load := record.Limits[p.Name], g.Seen.Config.Parameters[app.Name][p.Name], g.comingLoad(app)
		fill := load / capacity
		known.Amount = max(known.Amount, int64(math.Ceil(min(nearly*fill, 1)*float64(value))))
		record.Limits[p.Name] = known
		if nearly*fill > 1 && value < p.Range.Top() {
			g.forced[tuner.Knob{App: app.Name, Name: p.Name}] = forcedValue{
				value: raised(p, value, min(limitRoom*fill, mostRaise)), mayGrow: g.growsFreely(p.VM),
				reason: fmt.Sprintf("up to %s requests/s are expected, and the present value would stall at about %s",
					Figure(load), Figure(capacity)),
			}
		}
	}
}

// comingLoad is the week's peak, or the present load or its forecast where that is higher. Only the week's peak is
// borne out by the CPU in use, so the others add at most a quarter to it.
func (g *Guard) comingLoad(app tuner.App) float64 {
	load, peak := g.Seen.Apps[app.Name].Throughput, g.Loads(app).Peak
	if forecast := g.forecasts[app.Name]; forecast != nil {
		load = max(load, forecast.Load)
	}
	return min(max(load, peak), limitRoom*peak)
}
