package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// explain prints the default tuner's run of one scenario, with a line for each application and interval.
func explain(out io.Writer, name string, seed int) error {
	var names []string
	for _, sc := range slices.Concat(everyday, []scenario{fiftyThreads, fleetCluster}) {
		if strings.EqualFold(sc.name, name) {
			explainRun(out, sc.worlds(seed)[seed-1])
			return nil
		}
		names = append(names, sc.name)
	}
	return fmt.Errorf("no scenario %q; choose from %q", name, names)
}

func explainRun(out io.Writer, w *world) {
	var state engine.State
	var decisions []tuner.Decision
	history := w.Run(func(seen tuner.Observation) tuner.Config {
		decision := engine.Step(defaultTuning.strategy, w.Problem, &state, seen)
		decisions = append(decisions, decision)
		return decision.Config
	})
	for _, app := range w.Problem.Apps {
		for i, interval := range history {
			outcome, in := interval.Apps[app.Name], w.Input(app, interval.Config, i)
			fmt.Fprintf(out, "%3d %s %-6s load %.0f, %.0f ms, %s failed, VMs %v, %v, bill %.2f: %s\n",
				i, app.Name, verdict(outcome), outcome.Load, 1000*outcome.ResponseTime, percent(outcome.ErrorRatio),
				in.VMs, in.Parameters, w.bill(in.VMs)/w.cheapest(app, i).bill, decisions[i].Apps[app.Name].Summary)
		}
	}
}

func verdict(outcome sim.Outcome) string {
	switch {
	case outcome.OutOfMemory:
		return "OOM"
	case outcome.Met:
		return "met"
	default:
		return "MISSED"
	}
}
