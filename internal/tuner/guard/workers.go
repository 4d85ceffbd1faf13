package guard

import (
	"cmp"
	"fmt"
	"math"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// This file raises a pool of workers before the load reaches its limit. A pool gives no warning, but once it has
// stalled with quick answers it is known what one worker carries, and by Little's law the need grows with the load.

// stall is the latest interval of a miss, in an application that has pools of workers.
type stall struct {
	Workers    map[string]int64 `json:"workers"`
	Throughput float64          `json:"throughput"`
	// Usual is the strain of ordinary times, or zero if there were none.
	Usual float64 `json:"usual,omitempty"`
	// Slow means that a good interval since the raise had answers far slower than usual, as while a backlog drains.
	Slow bool `json:"slow,omitempty"`
	// Misleading means that a miss or another slow interval followed, so that it was no backlog.
	Misleading bool `json:"misleading,omitempty"`
}

// measureWorkers learns what a worker carries from a miss that ends as its pool is raised. Slow answers hold workers
// for longer, which says nothing of what they carry at other times.
func (g *Guard) measureWorkers(app tuner.App, record *appRecord) {
	last := record.Stall
	if g.verdicts[app.Name] == tuner.Missed {
		record.Stall = g.stallOf(app, record)
		return
	}
	if last == nil {
		return
	}
	slow := last.Usual > 0 && app.SLO.Strain(g.Seen.Apps[app.Name]) > abrupt*last.Usual
	last.Misleading = last.Misleading || last.Slow && slow
	last.Slow = last.Slow || slow
	switch pools := g.raisedPools(app, *last); {
	case record.Misses.Test != nil:
		// The miss may come back, as the test rules out chance.
	case last.Misleading || len(pools) == 0:
		record.Stall = nil
	case !slow:
		record.Stall = nil
		g.keepCapacities(app, record, *last, pools)
	}
}

// raisedPools has the pools that have more workers now than in a stall.
func (g *Guard) raisedPools(app tuner.App, last stall) (pools []tuner.Parameter) {
	for _, p := range app.Parameters {
		if workers, stalled := last.Workers[p.Name]; stalled && g.Seen.Config.Parameters[app.Name][p.Name] > workers {
			pools = append(pools, p)
		}
	}
	return pools
}

func (g *Guard) keepCapacities(app tuner.App, record *appRecord, last stall, pools []tuner.Parameter) {
	// A blip at a low load can pass for a stall, so none is taken for less than a busy hour or a third of the peak.
	const farthest = 3
	loads := g.Loads(app)
	for _, p := range pools {
		if g.Limited(app.Name, p.Name) {
			workers := last.Workers[p.Name] * g.vms[p.VM].Count()
			carried := max(last.Throughput, loads.Busy, loads.Peak/farthest) / float64(workers)
			record.Limits[p.Name] = limit{kept: record.Limits[p.Name].kept, Carries: noise.Round(carried)}
		}
	}
}

func (g *Guard) stallOf(app tuner.App, record *appRecord) *stall {
	// The intervals just before may have been slow already, so the history comes first.
	s := stall{
		Throughput: noise.Round(g.Seen.Apps[app.Name].Throughput),
		Usual:      cmp.Or(g.Loads(app).Strain, record.Misses.Strain),
	}
	if last := record.Stall; last != nil {
		s.Usual, s.Misleading = last.Usual, last.Misleading || last.Slow
	}
	for _, p := range app.Parameters {
		if workers := g.Seen.Config.Parameters[app.Name][p.Name]; g.keepsUp(p) && workers > 0 {
			tuner.Put(&s.Workers, p.Name, workers)
		}
	}
	if s.Workers == nil || s.Throughput == 0 {
		return nil
	}
	return &s
}

// keepsUp reports whether a parameter is a live pool of workers that has to meet more load by itself, not with more
// machines.
func (g *Guard) keepsUp(p tuner.Parameter) bool {
	return p.Workers && !p.NeedsRestart && g.vms[p.VM].Scaling == nil
}

// capacity is the requests per second that a pool of workers can serve now, or zero if that is not known.
func (g *Guard) capacity(app string, p tuner.Parameter) float64 {
	if !g.keepsUp(p) || !g.Limited(app, p.Name) {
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

// forgetCapacity keeps a raise that hurt from being made again.
func (g *Guard) forgetCapacity(app, parameter string) {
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
