package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
)

// explain prints the default tuner's decisions in one scenario, and what came of them.
func explain(ctx context.Context, out io.Writer, name string, seed uint64) error {
	var names []string
	for _, s := range weekScenarios {
		if strings.EqualFold(s.name, name) {
			return s.explain(ctx, out, seed)
		}
		names = append(names, s.name)
	}
	return fmt.Errorf("no scenario %q; choose from %q", name, names)
}

func (s weekScenario) explain(ctx context.Context, out io.Writer, seed uint64) error {
	t, err := s.trial(ctx, seed)
	if err != nil {
		return err
	}
	best, err := bestFixed(ctx, t)
	if err != nil {
		return err
	}
	for _, vm := range t.Cluster.Spec.VMs {
		guest := best.Guests[vm.Name]
		fmt.Fprintf(out, "Best fixed %s: %s, %v\n", vm.Name, guest.Size.String(), guest.Values)
	}
	o, err := t.play(ctx, telling(out))
	fmt.Fprintf(out, "%+v\n", o.Score)
	return err
}

// telling is operate, and prints each decision and event.
func telling(out io.Writer) driver {
	return func(ctx context.Context, w *world.World, _ *policy.Cluster, until time.Duration) error {
		const layout = "Mon 02 15:04"
		operator, told := w.Operator(), 0
		operator.Watch = func(report cycle.Report) {
			for _, e := range w.Events[told:] {
				fmt.Fprintf(out, "%s %s of %s\n", sim.Epoch.Add(e.At).Format(layout), e.Kind, e.Machine)
			}
			told = len(w.Events)
			for _, d := range report.Decided {
				at := d.Time.Format(layout)
				fmt.Fprintf(out, "%s %s %s, %s to %s: %s\n", at, d.Action, d.Target, d.From, d.To, d.Reason)
			}
		}
		return operator.Run(ctx, until)
	}
}
