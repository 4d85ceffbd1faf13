package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"cotuner.io/cotuner/api/v1alpha1"
)

// entrant is a way to size a shop over weeks. It is given the trial, and the same with the best fixed configuration.
type entrant struct {
	name string
	play func(ctx context.Context, t, best trial) (outcome, error)
}

var (
	byDefault = entrant{"CoTuner", func(ctx context.Context, t, _ trial) (outcome, error) {
		return t.play(ctx, operate)
	}}
	byUtilization = entrant{"Goal Utilization", func(ctx context.Context, t, _ trial) (outcome, error) {
		t = t.clone()
		t.Cluster.Spec.Goal = v1alpha1.GoalUtilization
		return t.play(ctx, operateUnwatched)
	}}
	byPublished = entrant{"Strategy Published", func(ctx context.Context, t, _ trial) (outcome, error) {
		t = t.clone()
		t.Cluster.Spec.Strategy = v1alpha1.StrategyPublished
		return t.play(ctx, operate)
	}}
	rules       = []entrant{byRule("KRR's rule", newPercentileRule), byRule("VPA's rule", newDecayingRule)}
	helpedRules = []entrant{rules[0].helped(), rules[1].helped()}

	untouched = entrant{"First sizes", func(ctx context.Context, t, _ trial) (outcome, error) {
		return t.play(ctx, leaveAlone)
	}}
	hindsight = entrant{"Best fixed", func(ctx context.Context, _, best trial) (outcome, error) {
		return best.play(ctx, leaveAlone)
	}}
)

func byRule(name string, newRule func() rule) entrant {
	return entrant{name, func(ctx context.Context, t, _ trial) (outcome, error) {
		return t.play(ctx, following(newRule, t.Past))
	}}
}

// helped has always had the best fixed configuration's parameters, which no user knows.
func (e entrant) helped() entrant {
	return entrant{e.name + ", best parameters", func(ctx context.Context, t, best trial) (outcome, error) {
		t = t.clone()
		for vm, guest := range t.Guests {
			guest.Values = best.Guests[vm].Values
			t.Guests[vm] = guest
		}
		return e.play(ctx, t, best)
	}}
}

// heat is the outcome of each entrant, by name, in one story on one seed.
type heat map[string]outcome

func (s story) heat(ctx context.Context, seed uint64, entrants []entrant) (heat, error) {
	t, err := s.trial(ctx, seed)
	if err != nil {
		return nil, err
	}
	best, err := bestFixed(ctx, t)
	if err != nil {
		return nil, err
	}
	h := heat{}
	for _, e := range entrants {
		if h[e.name], err = e.play(ctx, t, best); err != nil {
			return nil, fmt.Errorf("%s, seed %d, %s: %w", s.name, seed, e.name, err)
		}
	}
	return h, nil
}

type heats []heat

// mean is that of a figure of one entrant, which may be set against the best fixed configuration.
func (hs heats) mean(e entrant, figure func(own, best outcome) float64) float64 {
	return mean(each(hs, func(h heat) float64 { return figure(h[e.name], h[hindsight.name]) }))
}

var figures = []string{"Bill", "Missed", "Kills", "Restarts", "Migrations", "Excess"}

func (hs heats) row(name string, e entrant) []string {
	count := func(of func(outcome) float64) string {
		return fmt.Sprintf("%.1f", hs.mean(e, func(own, _ outcome) float64 { return of(own) }))
	}
	return []string{
		name, decimal(hs.mean(e, func(own, best outcome) float64 { return own.Bill / best.Bill })),
		finePercent(hs.mean(e, func(own, _ outcome) float64 { return own.Missed })),
		count(outcome.kills), count(outcome.restarts), count(outcome.migrations), decimal(hs.mean(e, outcome.excess)),
	}
}

// judgeWeeks plays every story. A short run has only the entrants that decide whether it fails.
func judgeWeeks(ctx context.Context, seeds int, short bool) ([]*table, error) {
	own, rivals := []entrant{byDefault, byUtilization, byPublished}, slices.Concat(rules, helpedRules)
	if short {
		own, rivals = own[:1], rules
	}
	entrants := slices.Concat(own, rivals, []entrant{untouched, hindsight})
	all := make(heats, len(stories)*seeds)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range all {
		group.Go(func() (err error) {
			all[i], err = stories[i/seeds].heat(ctx, uint64(i%seeds+1), entrants)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return all.tables(entrants, rivals), all.check()
}

// of returns the heats of one story, by seed.
func (hs heats) of(story int) heats {
	seeds := len(hs) / len(stories)
	return hs[story*seeds : (story+1)*seeds]
}

// check fails if the default is unsafe in any run, or loses to a rule: on average, or in most stories, as one
// that no rule can cure would decide the average.
func (hs heats) check() error {
	var failures []error
	for i, s := range stories {
		for seed, h := range hs.of(i) {
			if harm := unsafe(h[byDefault.name]); harm != "" {
				failures = append(failures,
					fmt.Errorf("the default %s; see -seeds %d -explain %q", harm, seed+1, s.name))
			}
		}
	}
	for _, rival := range rules {
		beaten := func(in heats) bool { return in.mean(rival, outcome.excess) < in.mean(byDefault, outcome.excess) }
		var lost []string
		for i, s := range stories {
			if beaten(hs.of(i)) {
				lost = append(lost, s.name)
			}
		}
		if beaten(hs) || 2*len(lost) > len(stories) {
			failures = append(failures,
				fmt.Errorf("the default loses to %s, which has less excess in %q", rival.name, lost))
		}
	}
	return errors.Join(failures...)
}

// unsafe says what an owner would not put up with, if anything.
func unsafe(o outcome) string {
	const mostRestarts, mostMigrations, mostMissed = 2, 4, 0.01
	switch {
	case o.kills() > 0:
		return "lets a VM run out of memory"
	case o.restarts() > mostRestarts:
		return fmt.Sprintf("restarts each VM %.1f times", o.restarts())
	case o.migrations() > mostMigrations:
		return fmt.Sprintf("migrates each VM %.1f times", o.migrations())
	case o.Missed > mostMissed:
		return "misses the SLO for " + percent(o.Missed) + " of the time"
	}
	return ""
}

func (hs heats) tables(entrants, rivals []entrant) []*table {
	overall := newTable("weeks", append([]string{"Sized by"}, figures...)...)
	for _, e := range entrants {
		overall.add(hs.row(e.name, e)...)
	}
	detail := newTable("weeks-scenarios", append([]string{"Scenario"}, figures...)...)
	for _, rival := range rivals {
		detail.header = append(detail.header, rival.name)
	}
	for i, s := range stories {
		row := hs.of(i).row(s.name, byDefault)
		for _, rival := range rivals {
			row = append(row, decimal(hs.of(i).mean(rival, outcome.excess)))
		}
		detail.add(row...)
	}
	return []*table{overall, detail}
}
