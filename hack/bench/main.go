// Command bench measures the tuner and the forecaster on the project's simulator, and prints Markdown tables.
//
//	bench [flags] [paper] [rules] [scaling] [speed] [forecast] [placement] [libsvm]
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
)

type options struct {
	seeds             int
	short             bool
	docs, libsvmTimer string
	explain           string
	traces            []string
}

func main() {
	var o options
	flag.IntVar(&o.seeds, "seeds", fleetClusters, "how many seeds to average over")
	flag.BoolVar(&o.short, "short", false, "use fewer applications and shorter series")
	flag.StringVar(&o.docs, "docs", "", "a Markdown `file` whose marked tables to replace")
	flag.StringVar(&o.libsvmTimer, "libsvm-timer", "bin/libsvm-timer", "the `program` built from libsvm/timer.c")
	flag.StringVar(&o.explain, "explain", "", "print the default tuner's run of a `scenario` on the last seed, and nothing else")
	flag.Func("trace", "a CSV `file` of loads to forecast and scale for; may be repeated", func(path string) error {
		o.traces = append(o.traces, path)
		return nil
	})
	flag.Parse()
	if err := o.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (o options) run(suites []string) error {
	if o.seeds < 1 {
		return errors.New("-seeds must be at least 1")
	}
	if o.explain != "" {
		return explain(os.Stdout, o.explain, o.seeds)
	}
	if len(suites) == 0 {
		suites = []string{"forecast", "paper", "rules", "scaling", "speed", "placement"}
	}
	var failures []error
	for _, suite := range suites {
		// A suite that misses its mark still shows its figures, and the others still run.
		tables, err := o.measure(suite)
		if err := errors.Join(err, o.publish(tables)); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", suite, err))
		}
	}
	return errors.Join(failures...)
}

func (o options) measure(suite string) ([]*table, error) {
	applications, intervals := []int{2, 10, 100}, 3000
	if o.short {
		applications, intervals = []int{2, 10}, 500
	}
	switch suite {
	case "paper":
		return reproducePaper(o.seeds)
	case "rules":
		return compareRules(o.seeds)
	case "speed":
		return timeDecisions(applications)
	case "forecast":
		return judgeForecasts(intervals, o.traces)
	case "placement":
		return judgePlacement(o.seeds, o.short)
	case "scaling":
		return judgeScaling(intervals, o.traces)
	case "libsvm":
		return compareLIBSVM(o.libsvmTimer)
	default:
		return nil, errors.New("no such suite; choose from paper, rules, scaling, speed, placement, forecast and libsvm")
	}
}

func (o options) publish(tables []*table) error {
	for _, t := range tables {
		fmt.Printf("## %s\n\n%s\n", t.name, t.markdown())
	}
	if o.docs == "" {
		return nil
	}
	content, err := os.ReadFile(o.docs)
	if err != nil {
		return err
	}
	document := string(content)
	for _, t := range tables {
		if document, err = t.spliceInto(document); err != nil {
			return fmt.Errorf("%s: %w", o.docs, err)
		}
	}
	return os.WriteFile(o.docs, []byte(document), 0o644)
}
