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

	"cotuner.io/cotuner/internal/tuner/engine"
)

func main() {
	name := flag.String("strategy", "hybrid", "hybrid or published")
	flag.Parse()
	if err := serve(*name, os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "groundtuner:", err)
		os.Exit(1)
	}
}

// serve reads the problem, then answers each observation with the next configuration.
func serve(name string, in io.Reader, out io.Writer) error {
	strategy, known := map[string]engine.Strategy{"hybrid": engine.Hybrid, "published": engine.Published}[name]
	if !known {
		return fmt.Errorf("unknown strategy %q: use hybrid or published", name)
	}
	requests, replies := json.NewDecoder(in), json.NewEncoder(out)
	var stated statement
	if err := requests.Decode(&stated); err != nil {
		return fmt.Errorf("reading the problem: %w", err)
	}
	problem := stated.problem()
	var state engine.State
	for {
		var measured measurement
		if err := requests.Decode(&measured); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading an observation: %w", err)
		}
		decision := engine.Step(strategy, problem, &state, measured.observation(problem))
		if err := replies.Encode(decision.Config); err != nil {
			return fmt.Errorf("writing a decision: %w", err)
		}
	}
}
