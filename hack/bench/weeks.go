package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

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
	rules = []entrant{byRule("KRR's rule", newPercentileRule), byRule("VPA's rule", newDecayingRule)}

	untouched = entrant{"First sizes", func(ctx context.Context, t, _ trial) (outcome, error) {
		return t.play(ctx, leaveAlone)
	}}
	hindsight = entrant{"Best fixed", func(ctx context.Context, _, best trial) (outcome, error) {
		return best.play(ctx, leaveAlone)
	}}

	entrants = slices.Concat([]entrant{byDefault, byUtilization, byPublished}, rules, []entrant{untouched, hindsight})
)

// byRule takes the better of two runs, as a rule tunes no parameter: with the first values, and with the best.
func byRule(name string, newRule func() rule) entrant {
	return entrant{name, func(ctx context.Context, t, best trial) (outcome, error) {
		advised := t.clone()
		for vm, guest := range advised.Guests {
			guest.Values = best.Guests[vm].Values
			advised.Guests[vm] = guest
		}
		reference, err := hindsight.play(ctx, t, best)
		alone, errAlone := t.play(ctx, following(newRule, t.Past))
		helped, errHelped := advised.play(ctx, following(newRule, t.Past))
		if helped.excess(reference) < alone.excess(reference) {
			alone = helped
		}
		return alone, errors.Join(err, errAlone, errHelped)
	}}
}

// heat is the outcome of each entrant, by name, in one story on one seed.
type heat map[string]outcome

func (s story) heat(ctx context.Context, seed uint64, scored time.Duration) (heat, error) {
	t, err := s.trial(ctx, seed, scored)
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

// judgeWeeks plays every story. It fails if the default is unsafe in any run, or has more mean excess than a rule.
func judgeWeeks(ctx context.Context, seeds int, scored time.Duration) ([]*table, error) {
	all := make(heats, len(stories)*seeds)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range all {
		group.Go(func() (err error) {
			all[i], err = stories[i/seeds].heat(ctx, uint64(i%seeds+1), scored)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	var failures []error
	for i, h := range all {
		if harm := unsafe(h[byDefault.name]); harm != "" {
			failures = append(failures,
				fmt.Errorf("the default %s; see -seeds %d -explain %q", harm, i%seeds+1, stories[i/seeds].name))
		}
	}
	for _, rival := range rules {
		if ours, theirs := all.mean(byDefault, outcome.excess), all.mean(rival, outcome.excess); ours >= theirs {
			failures = append(failures,
				fmt.Errorf("the default's excess is %.2f, but %s has %.2f", ours, rival.name, theirs))
		}
	}
	return weekTables(all, seeds), errors.Join(failures...)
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

func weekTables(all heats, seeds int) []*table {
	overall := newTable("weeks", append([]string{"Sized by"}, figures...)...)
	for _, e := range entrants {
		overall.add(all.row(e.name, e)...)
	}
	detail := newTable("weeks-scenarios", append([]string{"Scenario"}, figures...)...)
	for _, rival := range rules {
		detail.header = append(detail.header, "Excess of "+rival.name)
	}
	for i, s := range stories {
		own := all[i*seeds : (i+1)*seeds]
		row := own.row(s.name, byDefault)
		for _, rival := range rules {
			row = append(row, decimal(own.mean(rival, outcome.excess)))
		}
		detail.add(row...)
	}
	return []*table{overall, detail}
}
