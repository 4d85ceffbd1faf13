package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"cotuner.io/cotuner/internal/cli/explain"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/cli/report"
	"cotuner.io/cotuner/internal/cli/simulate"
	"cotuner.io/cotuner/internal/price"
)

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
		Example: `  kubectl cotuner simulate -f shop.yaml
  kubectl cotuner simulate -f shop.yaml --load workweek --job-memory 2Gi
  kubectl cotuner simulate -f shop.yaml --load requests.csv --peak 800 --history 0`,
		Args: cobra.MaximumNArgs(1),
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
	price.Bind(command.Flags())
	format.bind(command)
	cobra.CheckErr(command.MarkFlagRequired("filename"))
	return command
}

func (f *simulationFlags) run(command *cobra.Command, names []string) (*report.Run, error) {
	policies, err := f.policies(command, names)
	if err != nil {
		return nil, err
	}
	only, err := onlyPolicy(policies)
	if err != nil {
		return nil, err
	}
	cluster, notes, err := simulate.Resolve(command.Context(), only)
	if err != nil {
		return nil, err
	}
	cluster.Prices = cluster.Prices.Overridden(command.Flags())
	options, err := f.options(cluster.Interval)
	if err != nil {
		return nil, err
	}
	options.Notes = append(options.Notes, notes...)
	errOut := command.ErrOrStderr()
	bar := progressbar.NewOptions(options.Intervals,
		progressbar.OptionSetWriter(errOut), progressbar.OptionSetVisibility(isTerminal(errOut)),
		progressbar.OptionSetDescription("Simulating"), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(50*time.Millisecond))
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

func writeSummary(out io.Writer, s report.Summary) {
	fmt.Fprintf(out, "VMCluster %s, simulated: %d intervals measured, %d changes\n", s.Name, s.Intervals, s.Changes)
	fmt.Fprintf(out, "Saved: %.2f core-hours and %.2f GiB-hours against the first sizes, worth %s\n",
		s.Saved.CoreHours, s.Saved.GiBHours, s.Prices.Format(s.SavedAmount))
	fmt.Fprintf(out, "At the last sizes it %s\n", s.Prices.Saving(s.Monthly.Saved.Amount, s.Monthly.Saved.Scheduler))
	fmt.Fprintf(out, "Restarts: %d, migrations: %d, kills for lack of memory: %d\n", s.Restarts, s.Migrations, s.Kills)
	var outcomes, targets [][]string
	for _, app := range s.Applications {
		outcomes = append(outcomes, []string{app.Name, fmt.Sprint(app.Met), fmt.Sprint(app.Missed)})
	}
	for _, target := range s.Targets {
		targets = append(targets, []string{target.Name, report.Readable(target.First), report.Readable(target.Last)})
	}
	explain.Table(out, "\nAPPLICATION\tSLO MET\tMISSED", outcomes)
	explain.Table(out, "\nVM OR PARAMETER\tFIRST\tLAST", targets)
	fmt.Fprintf(out, "\n%s\n%s\n", s.Prices.Sentence(), strings.Join(s.Notes, "\n"))
}
