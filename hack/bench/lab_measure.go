package main

import (
	"fmt"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
)

// missPenalty is the cost of an interval outside the SLO, in ideal bills.
const missPenalty = 5

// run is what one contender did in one lab.
type run struct {
	lab     *lab
	history []sim.Interval
}

// runs holds a run for each lab of an experiment.
type runs []run

// race plays every contender in every lab, and returns the runs by contender. A refused answer is an error.
func race(labs []*lab, contenders ...contender) (map[string]runs, error) {
	results := map[string]runs{}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, c := range contenders {
		played := make(runs, len(labs))
		results[c.name] = played
		for i, l := range labs {
			group.Go(func() error {
				played[i] = run{l, l.Run(c.start(l))}
				for interval, outcome := range played[i].history {
					if outcome.Refused != nil {
						return fmt.Errorf("%s, seed %d, interval %d: %w", c.name, l.Problem.Seed, interval,
							outcome.Refused)
					}
				}
				return nil
			})
		}
	}
	return results, group.Wait()
}

// span is the intervals from one up to, but without, another.
type span struct{ from, to int }

var wholeRun = span{0, math.MaxInt}

// score sums up some intervals. Apart from served, each figure is a mean over applications and intervals.
type score struct {
	// served is successful requests over offered ones.
	served      float64
	missed      float64
	outOfMemory float64
	// bill is the price of an application's VMs over the mean price of its cheapest plans.
	bill float64
	// changes counts resized VMs and changed parameters.
	changes float64
	// regret is the bill above the ideal, plus missPenalty for a miss, plus the problem's costs of change.
	regret float64
}

// served is the share of the load that succeeded during a span.
func (r run) served(s span) float64 {
	var served, offered float64
	for _, interval := range r.history[s.from:min(s.to, len(r.history))] {
		for _, app := range r.lab.Problem.Apps {
			served, offered = served+interval.Apps[app.Name].Throughput, offered+interval.Apps[app.Name].Load
		}
	}
	return served / offered
}

// missed is the share of a span that an application spent outside its SLO.
func (r run) missed(s span) float64 {
	var missed, all float64
	for _, interval := range r.history[s.from:min(s.to, len(r.history))] {
		for _, outcome := range interval.Apps {
			all++
			if !outcome.Met {
				missed++
			}
		}
	}
	return missed / all
}

func (r run) score(s span) score {
	s.to = min(s.to, len(r.history))
	total := score{served: r.served(s), missed: r.missed(s)}
	weight := 1 / float64((s.to-s.from)*len(r.lab.Problem.Apps))
	for _, app := range r.lab.Problem.Apps {
		var ideal float64
		for interval := s.from; interval < s.to; interval++ {
			ideal += r.lab.cheapest(app, interval).bill / float64(s.to-s.from)
		}
		for interval := s.from; interval < s.to; interval++ {
			now := r.history[interval]
			if now.Apps[app.Name].OutOfMemory {
				total.outOfMemory += weight
			}
			total.bill += weight * r.lab.bill(r.lab.Input(app, now.Config, interval).VMs) / ideal
			count, cost := r.changes(app, interval)
			total.changes += weight * count
			total.regret += weight * cost
		}
	}
	total.regret += total.bill - 1 + missPenalty*total.missed
	return total
}

// changes counts and prices what changed for an application going into an interval.
func (r run) changes(app tuner.App, interval int) (count, cost float64) {
	before, now := r.history[max(0, interval-1)], r.history[interval]
	for _, vm := range app.VMs {
		if now.Config.VMs[vm] != before.Config.VMs[vm] {
			count, cost = count+1, cost+r.lab.vms[vm].ResizeCost/float64(len(app.VMs))
		}
		if slices.Contains(now.Restarted, vm) {
			cost += r.lab.vms[vm].RestartCost / float64(len(app.VMs))
		}
	}
	for _, p := range app.Parameters {
		if now.Config.Parameters[app.Name][p.Name] != before.Config.Parameters[app.Name][p.Name] {
			count, cost = count+1, cost+r.lab.Problem.ParameterCost
		}
	}
	return count, cost
}

// score is the mean of the runs' scores.
func (rs runs) score(s span) score {
	var m score
	n := float64(len(rs))
	for _, r := range rs {
		one := r.score(s)
		m = score{
			m.served + one.served/n, m.missed + one.missed/n, m.outOfMemory + one.outOfMemory/n,
			m.bill + one.bill/n, m.changes + one.changes/n, m.regret + one.regret/n,
		}
	}
	return m
}

func (rs runs) regrets() []float64 {
	return each(rs, func(r run) float64 { return r.score(wholeRun).regret })
}

func (rs runs) served(s span) float64 {
	return mean(each(rs, func(r run) float64 { return r.served(s) }))
}

func (rs runs) missed(s span) float64 {
	return mean(each(rs, func(r run) float64 { return r.missed(s) }))
}

// settling counts the intervals of a span until throughput stays within 5% of its mean over the last 20.
func (r run) settling(s span) float64 {
	final := r.served(span{s.to - 20, s.to})
	interval := s.to
	for interval > s.from && math.Abs(r.served(span{interval - 1, interval})-final) <= 0.05*final {
		interval--
	}
	return float64(interval - s.from)
}

// scoreTable sets contenders side by side over whole runs.
func scoreTable(name string, results map[string]runs, contenders []contender) *table {
	t := newTable(name, "Tuner", "Served", "Missed", "Out of memory", "Bill", "Changes", "Regret")
	for _, c := range contenders {
		s := results[c.name].score(wholeRun)
		t.add(c.name, percent(s.served), percent(s.missed), percent(s.outOfMemory), decimal(s.bill), changeRate(s),
			decimal(s.regret))
	}
	return t
}

func changeRate(s score) string { return fmt.Sprintf("%.1f", 100*s.changes) }
