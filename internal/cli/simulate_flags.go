package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/internal/cli/simulate"
	"cotuner.io/cotuner/internal/cli/trace"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner/history"
)

const (
	defaultPeak  = 600
	maxIntervals = 100_000
)

// simulationOnly names the flags that mean nothing without a policy's file.
var simulationOnly = []string{
	"load", "column", "series", "times", "decimal",
	"peak", "intervals", "start", "history", "job-cpu", "job-memory", "leak",
}

// simulationFlags describe a simulation.
type simulationFlags struct {
	files                   fileFlags
	load, column, series    string
	times, decimal          choice
	peak                    float64
	intervals               int
	start                   choice
	history                 model.Duration
	jobCPU, jobMemory, leak quantity
}

// quantity is a flag that answers a mistake with examples, where its parser gives a regular expression.
type quantity struct{ resource.QuantityValue }

// Set implements pflag.Value.
func (q *quantity) Set(text string) error {
	if q.QuantityValue.Set(text) != nil {
		return errors.New("give a quantity, such as 2 or 500m for CPU and 512Mi or 2Gi for memory")
	}
	return nil
}

func (f *simulationFlags) bind(command *cobra.Command) {
	f.files.bind(command, "to simulate")
	flags := command.Flags()
	flags.StringVar(&f.load, "load", "daily",
		strings.Join(simulate.Shapes, ", ")+", or a CSV file of times and requests per second")
	flags.StringVar(&f.column, "column", "", "heading or number of the load's column, if the CSV file has several")
	flags.StringVar(&f.series, "series", "", "name of the load's series, or sum, if the CSV file's rows are of several")
	f.times.bind(command, "times", "", "how to read the CSV file's times, if that is unclear", trace.TimeForms...)
	f.decimal.bind(command, "decimal", "", "the CSV file's decimal mark, if that is unclear", trace.DecimalMarks...)
	flags.Float64Var(&f.peak, "peak", 0,
		fmt.Sprintf("highest load, in requests per second; by default %d, or the CSV file's own", defaultPeak))
	flags.IntVar(&f.intervals, "intervals", 0, "length of the simulation; by default a week, or that of the CSV file")
	f.start.value = "middle"
	f.start.bind(command, "start", "", "where in their bounds the VMs start", "min", "middle", "max")
	f.history = model.Duration(2 * sim.Week)
	flags.Var(&f.history, "history", "how much of the past Prometheus holds, such as 3d; 0 for none")
	flags.Var(&f.jobCPU, "job-cpu", "cores that a job takes on each VM, every night from 02:00 to 03:00")
	flags.Var(&f.jobMemory, "job-memory", "memory that this job takes, such as 2Gi")
	flags.Var(&f.leak, "leak", "memory that each VM leaks in an hour once the run starts, such as 100Mi")
	shapes := cobra.FixedCompletions(simulate.Shapes, cobra.ShellCompDirectiveDefault)
	cobra.CheckErr(command.RegisterFlagCompletionFunc("load", shapes))
}

func (f *simulationFlags) options(interval time.Duration) (simulate.Options, error) {
	options := simulate.Options{
		Load:      simulate.BuiltIn(strings.ToLower(f.load), cmp.Or(f.peak, defaultPeak)),
		PastLoad:  "the same load",
		History:   time.Duration(f.history),
		Intervals: cmp.Or(f.intervals, min(int(sim.Week/interval), maxIntervals)),
		Start:     map[string]float64{"middle": 0.5, "max": 1}[f.start.value],
		Job:       sim.Demand{CPU: 1000 * f.jobCPU.AsApproximateFloat64(), Memory: mebibytes(f.jobMemory)},
		Leak:      mebibytes(f.leak),
	}
	if err := f.check(options); err != nil {
		return options, err
	}
	if options.Load == nil {
		file, err := f.readLoads()
		if err != nil {
			return options, err
		}
		recording := simulate.Recorded(file, f.peak, interval)
		options.Load, options.PastLoad, options.Notes = recording.Load, recording.Past, recording.Notes
		options.Begin, options.Intervals = recording.Begin, cmp.Or(f.intervals, recording.Intervals)
	} else if f.column+f.series+f.times.value+f.decimal.value != "" {
		return options, errors.New("--column, --series, --times and --decimal are for a CSV file; give it with --load")
	}
	if options.Intervals < 1 || options.Intervals > maxIntervals {
		return options, fmt.Errorf("cannot simulate %d intervals; give --intervals from 1 to %d",
			options.Intervals, maxIntervals)
	}
	return options, nil
}

func mebibytes(amount quantity) float64 {
	return amount.AsApproximateFloat64() / (1 << 20)
}

func (f *simulationFlags) check(options simulate.Options) error {
	// The most that a VM's bounds may state. Less than a MiB is a number whose unit was forgotten.
	const mostMillicores, mostMiB = 1024_000, 64 << 20
	validMemory := func(mib float64) bool { return mib == 0 || 1 <= mib && mib <= mostMiB }
	switch {
	case f.peak < 0 || f.peak > trace.MaxLoad || math.IsNaN(f.peak):
		return fmt.Errorf("--peak must be from 0 to %.0f requests per second", trace.MaxLoad)
	case options.History > history.Kept:
		return fmt.Errorf("--history must be at most %s, which is all that CoTuner reads", model.Duration(history.Kept))
	case options.Job.CPU < 0 || options.Job.CPU > mostMillicores:
		return errors.New("--job-cpu must be from 0 to 1024 cores, such as 2 or 500m")
	case !validMemory(options.Job.Memory):
		return errors.New("--job-memory must be from 1Mi to 64Ti; give a unit, such as 2Gi")
	case !validMemory(options.Leak):
		return errors.New("--leak must be from 1Mi to 64Ti; give a unit, such as 100Mi")
	}
	return nil
}

func (f *simulationFlags) readLoads() (trace.Trace, error) {
	file, err := os.Open(f.load)
	if err != nil {
		return trace.Trace{},
			fmt.Errorf("--load must be %s or a CSV file: %w", strings.Join(simulate.Shapes, ", "), err)
	}
	defer file.Close()
	loads, err := trace.Read(file, trace.Options{
		Column: f.column, Series: f.series, Times: f.times.value, Decimal: f.decimal.value,
	})
	if err != nil {
		return loads, fmt.Errorf("%s: %w", f.load, err)
	}
	return loads, nil
}
