// Package cli is the command line of cotuner.
package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// New returns the root command. Under the names that kubectl looks for, it is a plugin or that plugin's completion.
func New(version string) *cobra.Command {
	root := &cobra.Command{
		Use:          "cotuner",
		Short:        "Keep applications inside their SLOs on the least CPU and memory",
		Version:      version,
		SilenceUsage: true,
	}
	addGroup(root, "Commands that change nothing in the cluster:",
		assessCommand(), initCommand(), checkCommand(), statusCommand(), explainCommand(),
		exportCommand(), simulateCommand(), reportCommand())
	addGroup(root, "Commands that ask the operator for one change:", approveCommand(), revertCommand())

	switch strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") {
	case "kubectl-cotuner":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl cotuner"}
		root.CompletionOptions.DisableDefaultCmd = true
	case "kubectl_complete-cotuner":
		root.CompletionOptions.DisableDefaultCmd = true
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	default:
		addGroup(root, "Servers:", managerCommand(), xenAgentCommand(), releaseCommand())
	}
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}
