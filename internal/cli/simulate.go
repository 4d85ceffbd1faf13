package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"cotuner.io/cotuner/internal/cli/explain"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/cli/report"
	"cotuner.io/cotuner/internal/cli/simulate"
	"cotuner.io/cotuner/internal/cli/trace"
)

const (
	defaultPeak  = 600
	maxIntervals = 100_000
)

// simulationFlags describe a simulation.
type simulationFlags struct {
	files        fileFlags
	load, column string
	peak         float64
	intervals    int
	start        choice
}

func (f *simulationFlags) bind(command *cobra.Command) {
	f.files.bind(command, "to simulate")
	flags := command.Flags()
	flags.StringVar(&f.load, "load", "daily", strings.Join(simulate.Shapes, ", ")+", or a CSV file with the requests per second of one interval in each row")
	flags.StringVar(&f.column, "column", "", "heading or number of the load's column, if the CSV file has several")
	flags.Float64Var(&f.peak, "peak", 0, fmt.Sprintf("highest load, in requests per second; by default %d, or the CSV file's own", defaultPeak))
	flags.IntVar(&f.intervals, "intervals", 0, "length of the simulation; by default a day, or the CSV file's rows")
	f.start.value = "middle"
	f.start.bind(command, "start", "", "where in their bounds the VMs start", "min", "middle", "max")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("load", cobra.FixedCompletions(simulate.Shapes, cobra.ShellCompDirectiveDefault)))
}

func simulateCommand() *cobra.Command {
	var (
		f      simulationFlags
		format output
	)
	command := &cobra.Command{
		Use:   "simulate -f FILE [NAME]",
		Short: "Run a policy on simulated VMs, with no cluster",
		Long: `Run the operator's loop on a policy in mode Auto, against queueing models of a web server and a database.
The same flags given to report draw the run.`,
		Example: "  kubectl cotuner simulate -f shop.yaml\n  kubectl cotuner simulate -f shop.yaml --load requests.csv --peak 800",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, names []string) error {
			run, err := f.run(command, names)
			if err != nil {
				return err
			}
			summary := run.Summarize()
			return format.print(command, summary, func(out io.Writer) { writeSummary(out, summary) })
		},
	}
	f.bind(command)
	format.bind(command)
	cobra.CheckErr(command.MarkFlagRequired("filename"))
	return command
}

func (f *simulationFlags) run(command *cobra.Command, names []string) (*report.Run, error) {
	policies, err := f.policies(command, names)
	if err != nil {
		return nil, err
	}
	cluster, err := resolveOne(policies)
	if err != nil {
		return nil, err
	}
	options, err := f.options(cluster.Interval)
	if err != nil {
		return nil, err
	}
	bar := progressbar.NewOptions(options.Intervals,
		progressbar.OptionSetWriter(command.ErrOrStderr()), progressbar.OptionSetVisibility(isTerminal(command.ErrOrStderr())),
		progressbar.OptionSetDescription("Simulating"), progressbar.OptionShowCount(), progressbar.OptionThrottle(50*time.Millisecond))
	defer func() { _ = bar.Clear() }()
	options.Progress = func(intervals int) { _ = bar.Set(intervals) }
	return simulate.Run(command.Context(), cluster, options)
}

func (f *simulationFlags) policies(command *cobra.Command, names []string) ([]manifest.Policy, error) {
	documents, err := f.files.read(command, "default")
	if err != nil {
		return nil, err
	}
	objects, rejections, err := manifest.Admit(command.Context(), documents, manifest.Offline)
	for _, rejection := range rejections {
		err = errors.Join(err, rejection)
	}
	if err != nil {
		return nil, err
	}
	return manifest.Select(objects.Policies(), names...)
}

func (f *simulationFlags) options(interval time.Duration) (simulate.Options, error) {
	options := simulate.Options{
		Load:      simulate.BuiltIn(strings.ToLower(f.load), cmp.Or(f.peak, defaultPeak), interval),
		Intervals: cmp.Or(f.intervals, simulate.Day(interval)),
		Start:     map[string]float64{"middle": 0.5, "max": 1}[f.start.value],
	}
	if f.peak < 0 || f.peak > trace.MaxLoad || math.IsNaN(f.peak) {
		return options, fmt.Errorf("--peak must be from 0 to %.0f requests per second", trace.MaxLoad)
	}
	if options.Load == nil {
		file, err := os.Open(f.load)
		if err != nil {
			return options, fmt.Errorf("--load must be %s or a CSV file: %w", strings.Join(simulate.Shapes, ", "), err)
		}
		defer file.Close()
		loads, err := trace.Read(file, f.column)
		if err != nil {
			return options, fmt.Errorf("%s: %w", f.load, err)
		}
		options.Load, options.Intervals = simulate.Recorded(loads, f.peak), cmp.Or(f.intervals, len(loads))
	}
	if options.Intervals < 1 || options.Intervals > maxIntervals {
		return options, fmt.Errorf("cannot simulate %d intervals; give --intervals from 1 to %d", options.Intervals, maxIntervals)
	}
	return options, nil
}

func writeSummary(out io.Writer, s report.Summary) {
	fmt.Fprintf(out, "VMCluster %s, simulated: %d intervals measured, %d changes\n", s.Name, s.Intervals, s.Changes)
	fmt.Fprintf(out, "Saved: %.2f core-hours and %.2f GiB-hours against the first sizes\n", s.Saved.CoreHours, s.Saved.GiBHours)
	var outcomes, knobs [][]string
	for _, app := range s.Applications {
		outcomes = append(outcomes, []string{app.Name, fmt.Sprint(app.Met), fmt.Sprint(app.Missed)})
	}
	for _, knob := range s.Knobs {
		knobs = append(knobs, []string{knob.Name, knob.First, knob.Last})
	}
	explain.Table(out, "\nAPPLICATION\tSLO MET\tMISSED", outcomes)
	explain.Table(out, "\nVM OR PARAMETER\tFIRST\tLAST", knobs)
	fmt.Fprintf(out, "\n%s\n", strings.Join(s.Notes, "\n"))
}
