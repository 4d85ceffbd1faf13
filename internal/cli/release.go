package cli

import (
	"github.com/spf13/cobra"

	"cotuner.io/cotuner/internal/operator"
)

func releaseCommand() *cobra.Command {
	var daemon daemonFlags
	var namespaces []string
	command := &cobra.Command{
		Use:   "release",
		Short: "Remove CoTuner's finalizers, once the operator is uninstalled",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config, err := daemon.start()
			if err != nil {
				return err
			}
			return operator.Release(command.Context(), config, namespaces)
		},
	}
	daemon.bind(command.Flags())
	command.Flags().StringSliceVar(&namespaces, "namespaces", nil, "namespaces to work in; by default all")
	return command
}
