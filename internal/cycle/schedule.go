package cycle

import (
	"slices"
	"time"

	"cotuner.io/cotuner/internal/cycle/decide"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
)

// Schedule says when a group has more to do. The zero value is due at once.
type Schedule struct {
	// Due is when its next pass is, at the latest WindowEnd.
	Due, WindowEnd time.Time
	// Interval is the group's own, which its cadence may have lengthened.
	Interval time.Duration
	// Shares names what the group divides with others of its cluster.
	Shares []string
}

func schedule(g *observe.Group, outcome operation.Outcome, nextRead, now time.Time) Schedule {
	const fastestPoll, slowestPoll = 100 * time.Millisecond, 5 * time.Second
	poll := min(max(g.Cluster.Interval/20, fastestPoll), slowestPoll)
	times := []time.Time{g.WindowEnd()}
	switch {
	case outcome.Again:
		times = append(times, now)
	case outcome.Moving || slices.ContainsFunc(g.VMs, operation.Arriving):
		times = append(times, now.Add(poll))
	case outcome.Queued:
		// Many groups may wait for one permit.
		times = append(times, now.Add(3*poll))
	case len(g.Record.Operations) > 0:
		times = append(times, now.Add(operation.RenewWithin))
	}
	if !nextRead.IsZero() && !outcome.Moving {
		times = append(times, nextRead)
	}
	return Schedule{
		Due: slices.MinFunc(times, time.Time.Compare), WindowEnd: g.WindowEnd(), Interval: g.Cluster.Interval,
		Shares: decide.Shares(g),
	}
}

// Passes picks the passes that are due among the groups of one cluster, each as indexes into schedules,
// and says when the next one will be. That is zero if there is none.
//
// Groups that share a budget or a host are decided together, so that weights can divide it. For that a group
// waits for those whose windows end within half an interval of its own, which brings them into step.
func Passes(schedules []Schedule, interval time.Duration, now time.Time) (passes [][]int, next time.Time) {
	for _, s := range schedules {
		interval = max(interval, s.Interval)
	}
	offer := func(pass []int, due time.Time) bool {
		// No pass is two intervals and a half away, unless the clock was set back.
		if !due.After(now) || due.Sub(now) > 3*interval {
			passes = append(passes, pass)
			return true
		}
		if next.IsZero() || due.Before(next) {
			next = due
		}
		return false
	}
	var deciding []int
	for i, s := range schedules {
		if s.WindowEnd.IsZero() || s.Due.Before(s.WindowEnd) {
			if offer([]int{i}, s.Due) {
				continue
			}
		}
		if !s.WindowEnd.IsZero() {
			deciding = append(deciding, i)
		}
	}

	slices.SortStableFunc(deciding,
		func(a, b int) int { return schedules[a].WindowEnd.Compare(schedules[b].WindowEnd) })
	for len(deciding) > 0 {
		var together []int
		together, deciding = inStep(schedules, deciding, interval)
		offer(slices.Sorted(slices.Values(together)), schedules[slices.MaxFunc(together, func(a, b int) int {
			return schedules[a].WindowEnd.Compare(schedules[b].WindowEnd)
		})].WindowEnd)
	}
	return passes, next
}

// inStep takes the first of some groups, which are sorted by the ends of their windows, with all that it waits for.
func inStep(schedules []Schedule, sorted []int, interval time.Duration) (together, rest []int) {
	together, rest = []int{sorted[0]}, sorted[1:]
	latest := schedules[sorted[0]].WindowEnd.Add(interval / 2)
	for i := 0; i < len(together) && len(schedules[together[i]].Shares) > 0; i++ {
		shares := schedules[together[i]].Shares
		rest = slices.DeleteFunc(rest, func(other int) bool {
			joins := !schedules[other].WindowEnd.After(latest) && slices.ContainsFunc(shares, func(name string) bool {
				return slices.Contains(schedules[other].Shares, name)
			})
			if joins {
				together = append(together, other)
			}
			return joins
		})
	}
	return together, rest
}
