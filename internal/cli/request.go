package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/cli/request"
	"cotuner.io/cotuner/internal/policy"
)

const namesATarget = " NAME is a VM or an AppTuning, which may be written as vm/NAME or app/NAME."

func approveCommand() *cobra.Command {
	return requestCommand(v1alpha1.RequestApprove, &cobra.Command{
		Use:   "approve NAME",
		Short: "Have the operator carry out the advice for one VM or application",
		Long: "Have the operator carry out the present advice once, in mode Recommend. " +
			"It keeps its order and limits, and goes back on harm." + namesATarget,
		Example: "  kubectl cotuner approve -n shop shop-db\n" +
			"  kubectl cotuner approve -n shop app/storefront --yes --wait",
	})
}

func revertCommand() *cobra.Command {
	return requestCommand(v1alpha1.RequestRevert, &cobra.Command{
		Use:   "revert NAME",
		Short: "Have the operator take one VM or application back to its original values",
		Long: "Have the operator put back what there was before CoTuner's first change, in either mode. " +
			"It then leaves that alone until the policy is edited." + namesATarget,
		Example: "  kubectl cotuner revert -n shop shop-db --wait",
	})
}

type requestFlags struct {
	kubeFlags

	yes, dryRun, wait bool
	timeout           time.Duration
}

func requestCommand(action v1alpha1.RequestAction, command *cobra.Command) *cobra.Command {
	var flags requestFlags
	command.Args = cobra.ExactArgs(1)
	command.RunE = func(command *cobra.Command, names []string) error { return flags.run(command, action, names[0]) }
	flags.bind(command)
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "do not ask first")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "only print what would happen")
	command.Flags().BoolVar(&flags.wait, "wait", false, "wait for the outcome, and fail unless it is Done")
	command.Flags().DurationVar(&flags.timeout, "timeout", time.Hour, "how long --wait waits")
	return command
}

func (f *requestFlags) run(command *cobra.Command, action v1alpha1.RequestAction, name string) error {
	ctx, out := command.Context(), command.OutOrStdout()
	c, policies, err := f.policies(command, nil)
	if err != nil {
		return err
	}
	cluster, asked, err := c.findTarget(command, policies, name)
	if err != nil {
		return err
	}
	asked.Action, asked.Time = action, metav1.Now().Rfc3339Copy()
	draft, err := request.New(cluster, asked)
	if err != nil {
		return err
	}
	draft.Write(out)
	if err := c.previewRestarts(command, draft); err != nil {
		command.PrintErrf("What else a restart would change could not be read: %v.\n", err)
	}
	if f.dryRun {
		return nil
	}
	if !f.yes && !confirmed(command) {
		return errors.New("nothing was asked of the operator; answer y, or give --yes")
	}

	writer, err := client.New(c.unguarded, client.Options{Scheme: c.api.Scheme(), FieldOwner: v1alpha1.FieldManager})
	if err != nil {
		return err
	}
	sent, err := draft.Send(ctx, writer)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Request %s was sent. To withdraw it: kubectl annotate -n %s vmcluster %s %s%[1]s-\n",
		sent.ID, cluster.Namespace, cluster.Name, v1alpha1.RequestPrefix)
	limit := time.Minute
	if f.wait {
		limit = f.timeout
	}
	return sent.Follow(ctx, c.api, out, f.wait, limit)
}

// previewRestarts takes the right to read nodes and pods, which a request does not.
func (c *connection) previewRestarts(command *cobra.Command, draft *request.Draft) error {
	ctx, stopCaches := context.WithCancel(command.Context())
	defer stopCaches()
	platforms, err := c.platformsOf(ctx, c.namespace)
	if err != nil {
		return err
	}
	return draft.WriteRestarts(ctx, command.OutOrStdout(), c.api, platforms)
}

func confirmed(command *cobra.Command) bool {
	command.PrintErr("Go ahead? [y/N] ")
	answer, _ := bufio.NewReader(command.InOrStdin()).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

// findTarget returns the policy that has a VM or application, and a request that names it. A name may start with
// vm/ or app/, and before that with the name of its VMCluster.
func (c *connection) findTarget(
	command *cobra.Command, policies []manifest.Policy, name string,
) (*policy.Cluster, v1alpha1.Request, error) {
	var owner manifest.Policy
	var asked v1alpha1.Request
	var matches []string
	for _, p := range policies {
		if p.Cluster == nil {
			continue
		}
		p = c.withAllVMs(command, p)
		offer := func(path string, candidate v1alpha1.Request) {
			if path = p.Key.Name + "/" + path; strings.HasSuffix("/"+path, "/"+name) {
				owner, asked, matches = p, candidate, append(matches, path)
			}
		}
		for _, vm := range p.Cluster.Status.VMs {
			offer("vm/"+vm.Name, v1alpha1.Request{VM: vm.Name})
		}
		for _, app := range p.Apps {
			offer("app/"+app.Name, v1alpha1.Request{App: app.Name})
		}
	}
	switch {
	case len(matches) == 0:
		return nil, asked, fmt.Errorf("no policy in namespace %s has a VM or AppTuning %q; explain lists them",
			c.namespace, name)
	case len(matches) > 1:
		return nil, asked, fmt.Errorf("%q could be several things; name one of %s", name, manifest.Some(matches))
	}
	cluster, err := c.resolveOne(command.Context(), []manifest.Policy{owner})
	return cluster, asked, err
}
