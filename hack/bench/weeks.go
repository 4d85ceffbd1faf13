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

// sizer is a way to size a shop over weeks. It is given the trial, and the same with the best fixed configuration.
type sizer struct {
	name string
	play func(ctx context.Context, t, best trial) (outcome, error)
}

var (
	byDefault = sizer{"CoTuner", func(ctx context.Context, t, _ trial) (outcome, error) {
		return t.play(ctx, operate)
	}}
	byUtilization = sizer{"Goal Utilization", func(ctx context.Context, t, _ trial) (outcome, error) {
		t = t.clone()
		t.Cluster.Spec.Goal = v1alpha1.GoalUtilization
		return t.play(ctx, operateUnwatched)
	}}
	byPublished = sizer{"Strategy Published", func(ctx context.Context, t, _ trial) (outcome, error) {
		t = t.clone()
		t.Cluster.Spec.Strategy = v1alpha1.StrategyPublished
		return t.play(ctx, operate)
	}}
	rules       = []sizer{byRule("KRR's rule", newPercentileRule), byRule("VPA's rule", newDecayingRule)}
	helpedRules = []sizer{rules[0].helped(), rules[1].helped()}

	untouched = sizer{"First sizes", func(ctx context.Context, t, _ trial) (outcome, error) {
		return t.play(ctx, leaveAlone)
	}}
	hindsight = sizer{"Best fixed", func(ctx context.Context, _, best trial) (outcome, error) {
		return best.play(ctx, leaveAlone)
	}}
)

func byRule(name string, newRule func() rule) sizer {
	return sizer{name, func(ctx context.Context, t, _ trial) (outcome, error) {
		return t.play(ctx, following(newRule, t.Past))
	}}
}

// helped has always had the best fixed configuration's parameters, which no user knows.
func (e sizer) helped() sizer {
	return sizer{e.name + ", best parameters", func(ctx context.Context, t, best trial) (outcome, error) {
		t = t.clone()
		for vm, guest := range t.Guests {
			guest.Values = best.Guests[vm].Values
			t.Guests[vm] = guest
		}
		return e.play(ctx, t, best)
	}}
}

// comparison is the outcome of each sizer, by name, in one scenario on one seed.
type comparison map[string]outcome

func (s weekScenario) comparison(ctx context.Context, seed uint64, sizers []sizer) (comparison, error) {
	t, err := s.trial(ctx, seed)
	if err != nil {
		return nil, err
	}
	best, err := bestFixed(ctx, t)
	if err != nil {
		return nil, err
	}
	c := comparison{}
	for _, e := range sizers {
		if c[e.name], err = e.play(ctx, t, best); err != nil {
			return nil, fmt.Errorf("%s, seed %d, %s: %w", s.name, seed, e.name, err)
		}
	}
	return c, nil
}

type comparisons []comparison

// mean is that of a figure of one sizer, which may be set against the best fixed configuration.
func (cs comparisons) mean(e sizer, figure func(own, best outcome) float64) float64 {
	return mean(each(cs, func(c comparison) float64 { return figure(c[e.name], c[hindsight.name]) }))
}

var figures = []string{"Bill", "Missed", "Kills", "Restarts", "Migrations", "Excess"}

func (cs comparisons) row(name string, e sizer) []string {
	count := func(of func(outcome) float64) string {
		return fmt.Sprintf("%.1f", cs.mean(e, func(own, _ outcome) float64 { return of(own) }))
	}
	return []string{
		name, decimal(cs.mean(e, outcome.billAgainst)),
		finePercent(cs.mean(e, func(own, _ outcome) float64 { return own.Missed })),
		count(outcome.kills), count(outcome.restarts), count(outcome.migrations), decimal(cs.mean(e, outcome.excess)),
	}
}

// judgeWeeks plays every scenario. A short run has only the sizers that decide whether it fails.
func judgeWeeks(ctx context.Context, seeds int, short bool) ([]*table, error) {
	own, rivals := []sizer{byDefault, byUtilization, byPublished}, slices.Concat(rules, helpedRules)
	if short {
		own, rivals = own[:1], rules
	}
	sizers := slices.Concat(own, rivals, []sizer{untouched, hindsight})
	all := make(comparisons, len(weekScenarios)*seeds)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range all {
		group.Go(func() (err error) {
			all[i], err = weekScenarios[i/seeds].comparison(ctx, uint64(i%seeds+1), sizers)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return all.tables(sizers, rivals), all.check()
}

// of returns the comparisons of one scenario, by seed.
func (cs comparisons) of(index int) comparisons {
	seeds := len(cs) / len(weekScenarios)
	return cs[index*seeds : (index+1)*seeds]
}

// check fails if the default is unsafe in any run, or loses to a rule: on average, or in most scenarios, as one
// that no rule can cure would decide the average.
func (cs comparisons) check() error {
	var failures []error
	for i, s := range weekScenarios {
		for seed, c := range cs.of(i) {
			if harm := unsafe(c[byDefault.name]); harm != "" {
				failures = append(failures,
					fmt.Errorf("the default %s; see -seeds %d -explain %q", harm, seed+1, s.name))
			}
		}
	}
	for _, rival := range rules {
		beaten := func(in comparisons) bool {
			return in.mean(rival, outcome.excess) < in.mean(byDefault, outcome.excess)
		}
		var lost []string
		for i, s := range weekScenarios {
			if beaten(cs.of(i)) {
				lost = append(lost, s.name)
			}
		}
		if beaten(cs) || 2*len(lost) > len(weekScenarios) {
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

func (cs comparisons) tables(sizers, rivals []sizer) []*table {
	overall := newTable("weeks", append([]string{"Sized by"}, figures...)...)
	for _, e := range sizers {
		overall.add(cs.row(e.name, e)...)
	}
	detail := newTable("weeks-scenarios", append([]string{"Scenario"}, figures...)...)
	for _, rival := range rivals {
		detail.header = append(detail.header, rival.name)
	}
	for i, s := range weekScenarios {
		row := cs.of(i).row(s.name, byDefault)
		for _, rival := range rivals {
			row = append(row, decimal(cs.of(i).mean(rival, outcome.excess)))
		}
		detail.add(row...)
	}
	return []*table{overall, detail}
}
