// Groundtuner lets an outside benchmark drive the tuner over a pipe, one JSON object a line.
// It runs the operator's engine with the operator's defaults, and only translates.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"cotuner.io/cotuner/internal/policy/schedule"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

func main() {
	name := flag.String("strategy", "hybrid", "hybrid or published")
	verbose := flag.Bool("v", false, "write each change and its reason to standard error")
	flag.Parse()
	log := io.Discard
	if *verbose {
		log = os.Stderr
	}
	if err := serve(*name, os.Stdin, os.Stdout, log); err != nil {
		fmt.Fprintln(os.Stderr, "groundtuner:", err)
		os.Exit(1)
	}
}

// serve reads the problem, then answers each observation with the next configuration.
func serve(name string, in io.Reader, out, log io.Writer) error {
	strategy, known := map[string]engine.Strategy{"hybrid": engine.Hybrid, "published": engine.Published}[name]
	if !known {
		return fmt.Errorf("unknown strategy %q: use hybrid or published", name)
	}
	requests, replies := json.NewDecoder(in), json.NewEncoder(out)
	var stated statement
	if err := requests.Decode(&stated); err != nil {
		return fmt.Errorf("reading the problem: %w", err)
	}
	problem, problemErr := stated.problem()
	restarts, windowErr := schedule.Parse(stated.RestartWindow)
	if err := errors.Join(problemErr, windowErr); err != nil {
		return err
	}
	var state engine.State
	stated.History.fill(&state.Past, problem, time.Unix(stated.Start, 0).UTC())
	for {
		var measured measurement
		if err := requests.Decode(&measured); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading an observation: %w", err)
		}
		decision := engine.Step(strategy, problem, &state, measured.observation(problem, restarts))
		answer := reply{Config: decision.Config}
		if measured.Passive {
			answer.Recommended = &decision.Recommended
		}
		explain(log, measured, decision)
		if err := replies.Encode(answer); err != nil {
			return fmt.Errorf("writing a decision: %w", err)
		}
	}
}

func explain(log io.Writer, measured measurement, decision tuner.Decision) {
	now, next := measured.Config, decision.Config
	if measured.Passive {
		next = decision.Recommended
	}
	at := time.Unix(measured.Time+measured.Interval, 0).UTC().Format("Mon 02 15:04:05")
	for knob, reason := range decision.Reasons {
		if from, to := now.VMs[knob.Name], next.VMs[knob.Name]; knob.App == "" && from != to {
			fmt.Fprintln(log, at, knob.Name, from, "->", to, reason)
		}
		if from, to := now.Parameters[knob.App][knob.Name], next.Parameters[knob.App][knob.Name]; from != to {
			fmt.Fprintln(log, at, knob.Name, from, "->", to, reason)
		}
	}
}
