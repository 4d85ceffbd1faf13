// Package cli is the command line of cotuner.
package cli

import (
	"github.com/spf13/cobra"
)

// New returns the root command.
func New(version string) *cobra.Command {
	root := &cobra.Command{
		Use:          "cotuner",
		Short:        "Keep applications inside their SLOs on the least CPU and memory",
		Version:      version,
		SilenceUsage: true,
	}
	root.AddCommand(managerCommand(), xenAgentCommand())
	return root
}
