package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/cli/report"
	"cotuner.io/cotuner/internal/price"
)

type reportFlags struct {
	kube       kubeFlags
	simulation simulationFlags
	path       string
}

func reportCommand() *cobra.Command {
	var f reportFlags
	command := &cobra.Command{
		Use:   "report [NAME | -f FILE]",
		Short: "Draw a live VMCluster, or a simulation of a file, as one HTML page",
		Example: "  kubectl cotuner report -n shop shop > shop.html\n" +
			"  kubectl cotuner report -f shop.yaml --load spike > simulated.html",
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.kube.bindNames(command)
	f.simulation.bind(command)
	price.Bind(command.Flags())
	command.Flags().StringVar(&f.path, "output-file", "", "file to write; by default standard output")
	return command
}

func (f *reportFlags) run(command *cobra.Command, names []string) error {
	if f.path == "" && isTerminal(command.OutOrStdout()) {
		return errors.New("the report is an HTML page; redirect it to a file, or give --output-file")
	}
	find := f.live
	if len(f.simulation.files.paths) > 0 {
		find = f.simulation.run
	}
	run, err := find(command, names)
	if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := run.WriteHTML(&page); err != nil {
		return err
	}
	if f.path != "" {
		return os.WriteFile(f.path, page.Bytes(), 0o666)
	}
	_, err = page.WriteTo(command.OutOrStdout())
	return err
}

func (f *reportFlags) live(command *cobra.Command, names []string) (*report.Run, error) {
	for _, flag := range simulationOnly {
		if command.Flags().Changed(flag) {
			return nil, fmt.Errorf("--%s is for a simulation; give the policy with --filename", flag)
		}
	}
	c, policies, err := f.kube.policies(command, names)
	if err != nil {
		return nil, err
	}
	cluster, err := c.resolveOne(command.Context(), policies)
	if err != nil {
		return nil, err
	}
	stored, err := manifest.Record(command.Context(), c.api, cluster.VMCluster)
	if err != nil {
		return nil, err
	}
	if len(stored.History) == 0 {
		return nil, fmt.Errorf("VMCluster %s has not been measured yet; wait for an interval, or see why with explain",
			cluster.Name)
	}
	cluster.Prices = price.FromStatus(cluster.Status.Prices).Overridden(command.Flags())
	return report.Live(cluster, stored), nil
}
