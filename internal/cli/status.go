package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"cotuner.io/cotuner/internal/cli/explain"
)

func statusCommand() *cobra.Command {
	var (
		kube   kubeFlags
		format output
	)
	command := &cobra.Command{
		Use:     "status [NAME...]",
		Short:   "List each VMCluster with its SLO, sizes, recommendation and savings",
		Example: "  kubectl cotuner status -A\n  kubectl cotuner status -n shop -o wide",
		RunE: func(command *cobra.Command, names []string) error {
			c, policies, err := kube.policies(command, names)
			if err != nil {
				return err
			}
			summaries := make([]explain.Summary, len(policies))
			for i, p := range policies {
				summaries[i] = explain.Summarize(c.withAllVMs(command, p), time.Now())
			}
			return format.print(command, summaries, func(out io.Writer) {
				if format.value != formatName {
					explain.WriteList(out, summaries, kube.allNamespaces, format.value == formatWide)
					return
				}
				for _, summary := range summaries {
					fmt.Fprintln(out, "vmcluster.cotuner.io/"+summary.Name)
				}
			})
		},
	}
	kube.bindNames(command)
	kube.bindAllNamespaces(command)
	format.bind(command, formatWide, formatName)
	return command
}

func explainCommand() *cobra.Command {
	var (
		kube   kubeFlags
		format output
	)
	command := &cobra.Command{
		Use:   "explain [NAME...]",
		Short: "Say why CoTuner last acted or is waiting, for each VM and parameter",
		Long: "Say why CoTuner last acted or is waiting. NAME is a VMCluster or an AppTuning. " +
			"Format wide shows every VM and every kept decision.",
		Example: "  kubectl cotuner explain -n shop shop",
		RunE: func(command *cobra.Command, names []string) error {
			c, policies, err := kube.policies(command, names)
			if err != nil {
				return err
			}
			explanations := make([]explain.Explanation, len(policies))
			for i, p := range policies {
				explanations[i] = explain.Explain(c.withAllVMs(command, p), time.Now())
			}
			return format.print(command, explanations, func(out io.Writer) {
				for i, explanation := range explanations {
					if i > 0 {
						fmt.Fprintln(out)
					}
					decisions := 5
					if format.value == formatWide {
						decisions = len(explanation.Decisions)
					}
					all := len(explanation.VMs)
					if p := policies[i]; format.value != formatWide && p.Cluster != nil {
						explanation.VMs = p.Cluster.Status.VMs
					}
					explanation.Write(out, decisions)
					if more := all - len(explanation.VMs); more > 0 {
						fmt.Fprintf(out, "\n%d more VMs are nearer to their advice; -o wide shows them.\n", more)
					}
				}
			})
		},
	}
	kube.bindNames(command)
	kube.bindAllNamespaces(command)
	format.bind(command, formatWide)
	return command
}
