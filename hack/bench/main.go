// Command bench measures the tuner and the forecaster on the project's simulator, and prints Markdown tables.
//
//	bench [flags] [weeks] [xen] [scaling] [methods] [paper] [ablation] [speed] [forecast] [placement] [libsvm]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
)

type options struct {
	seeds             int
	short, secondWeek bool
	docs, libsvmTimer string
	explain           string
	traces            []traceFile
}

func main() {
	var o options
	flag.IntVar(&o.seeds, "seeds", fleetClusters, "how many seeds to average over")
	flag.BoolVar(&o.short, "short", false, "use fewer contenders, applications and loads")
	flag.BoolVar(&o.secondWeek, "second-week", false,
		"score each trace's second week, which is for choosing constants, in place of its last")
	flag.StringVar(&o.docs, "docs", "", "a Markdown `file` whose marked tables to replace")
	flag.StringVar(&o.libsvmTimer, "libsvm-timer", "bin/libsvm-timer", "the `program` built from libsvm/timer.c")
	flag.StringVar(&o.explain, "explain", "",
		"print the default tuner's run of a `scenario` of weeks, on the last seed")
	flag.Func("trace", "loads to forecast and scale for, as `file.csv:5m` with the time between rows; may be repeated",
		func(text string) error {
			file, err := parseTraceFile(text)
			o.traces = append(o.traces, file)
			return err
		})
	flag.Parse()
	if err := o.run(context.Background(), flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (o options) run(ctx context.Context, suites []string) error {
	if o.seeds < 1 {
		return errors.New("-seeds must be at least 1")
	}
	if o.explain != "" {
		return explain(ctx, os.Stdout, o.explain, uint64(o.weekSeeds()))
	}
	if len(suites) == 0 {
		suites = []string{"weeks", "xen", "scaling", "paper", "ablation", "speed", "forecast", "placement"}
		// What the methods earn shows on real loads.
		if len(o.traces) > 0 {
			suites = append(suites, "methods")
		}
	}
	var failures []error
	for _, suite := range suites {
		// A suite that misses its mark still shows its figures, and the others still run.
		tables, err := o.measure(ctx, suite)
		if err := errors.Join(err, o.publish(tables)); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", suite, err))
		}
	}
	return errors.Join(failures...)
}

// weekSeeds is fewer than the other suites have, as one run of weeks holds thousands of intervals.
func (o options) weekSeeds() int { return min(o.seeds, 3) }

func (o options) measure(ctx context.Context, suite string) ([]*table, error) {
	applications, intervals := []int{2, 10, 100}, 3000
	if o.short {
		applications, intervals = []int{2, 10}, 500
	}
	switch suite {
	case "paper":
		return reproducePaper(o.seeds)
	case "weeks":
		return judgeWeeks(ctx, o.weekSeeds(), o.short)
	case "ablation":
		return ablate(o.seeds)
	case "speed":
		return timeDecisions(applications)
	case "forecast":
		return judgeForecasts(intervals, o.traces)
	case "placement":
		return judgePlacement(o.seeds, o.short)
	case "scaling", "xen", "methods":
		return o.measureWeek(ctx, suite)
	case "libsvm":
		return compareLIBSVM(o.libsvmTimer)
	default:
		return nil, errors.New(
			"choose weeks, xen, scaling, methods, paper, ablation, speed, forecast, placement or libsvm")
	}
}

// measureWeek runs a suite that plays one week of each load, the traces included.
func (o options) measureWeek(ctx context.Context, suite string) ([]*table, error) {
	recorded, err := recordedWeeks(o.traces, o.secondWeek)
	if err != nil {
		return nil, err
	}
	switch suite {
	case "xen":
		return judgeXen(ctx, o.weekSeeds(), o.short, recorded)
	case "methods":
		return judgeMethods(ctx, o.weekSeeds(), recorded)
	default:
		return judgeScaling(ctx, o.short, recorded)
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
