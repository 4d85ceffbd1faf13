package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"cotuner.io/cotuner/internal/cli/export"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/policy"
)

func exportCommand() *cobra.Command {
	var (
		kube   kubeFlags
		format = output{choice{value: formatYAML}}
		values = choice{value: string(export.Recommended)}
	)
	command := &cobra.Command{
		Use:   "export [NAME]",
		Short: "Write the tuned values as kustomize patches, for Git",
		Long: "Write a kustomize component that patches the VMs and ConfigMaps. " +
			"List its folder under components in your kustomization.",
		Example: "  kubectl cotuner export -n shop shop > tuned/kustomization.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, names []string) error {
			c, policies, err := kube.policies(command, names)
			if err != nil {
				return err
			}
			cluster, err := resolveOne(policies)
			if err != nil {
				return err
			}
			component, err := export.New(command.Context(), c.api, cluster, export.Values(values.value))
			if err != nil {
				return err
			}
			for _, note := range component.Notes {
				command.PrintErrln(note)
			}
			return format.print(command, component, nil)
		},
	}
	kube.bindNames(command)
	format.bind(command)
	values.bind(command, "values", "", "which to export", string(export.Recommended), string(export.Current))
	return command
}

// resolveOne returns the only policy, for a command that takes one.
func resolveOne(policies []manifest.Policy) (*policy.Cluster, error) {
	if len(policies) > 1 {
		return nil, fmt.Errorf("there are %d VMClusters; name one of %s", len(policies), manifest.Names(policies))
	}
	cluster, invalid := policies[0].Resolve()
	if invalid != nil {
		return nil, invalid
	}
	return cluster, nil
}
