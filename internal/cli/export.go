package cli

import (
	"context"

	"github.com/spf13/cobra"

	"cotuner.io/cotuner/internal/cli/export"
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
			cluster, err := c.resolveOne(command.Context(), policies)
			if err != nil {
				return err
			}
			ctx, stopCaches := context.WithCancel(command.Context())
			defer stopCaches()
			platforms, err := c.platformsOf(ctx, cluster.Namespace)
			if err != nil {
				return err
			}
			component, err := export.New(ctx, c.api, platforms, cluster, export.Values(values.value))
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
