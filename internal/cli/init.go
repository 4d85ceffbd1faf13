package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/cli/scaffold"
	"cotuner.io/cotuner/internal/policy"
)

// estateName leaves the namespace's own name free for the policy of an application.
const estateName = "all-vms"

type initFlags struct {
	kube       kubeFlags
	prometheus prometheusFlags
	output     output
	options    scaffold.Options
	series     scaffold.Series
	selector   string
}

func initCommand() *cobra.Command {
	var f initFlags
	command := &cobra.Command{
		Use:   "init [VM...]",
		Short: "Write a policy in mode Recommend for the VMs of a namespace, or of each",
		Long: `Write a VMCluster for the running VMs, pools and Xen domains of a namespace, or for the named ones.

If Prometheus has a histogram of response times that is their own, an AppTuning measures it.
Otherwise the VMCluster tunes by utilisation, and the AppTuning is left as a comment to fill in.

With -A, each namespace gets a VMCluster with a selector, which also covers the VMs that come later.`,
		Example: "  kubectl cotuner init -A > estate.yaml\n" +
			"  kubectl cotuner init -n shop > shop.yaml\n" +
			"  kubectl cotuner init -n shop shop-web shop-db --slo 200ms | kubectl apply -f -",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	f.kube.bind(command)
	f.kube.bindAllNamespaces(command)
	f.prometheus.bind(command)
	f.output.bind(command)
	flags := command.Flags()
	flags.StringVar(&f.options.Name, "name", "",
		"name of the VMCluster and the AppTuning; by default the namespace's, or with -A "+estateName)
	flags.StringVarP(&f.selector, "selector", "l", "", "take only the VMs with these labels")
	flags.DurationVar(&f.options.SLO, "slo", 0, "response time to keep; by default at least 1.5 times the present one")
	flags.StringVar(&f.series.Histogram, "histogram", "", "histogram of response times; by default a well-known one")
	flags.StringVar(&f.series.Matchers, "matchers", "",
		`labels of the application's series, as in app="shop"; by default they are looked for`)
	for _, flag := range []string{"slo", "histogram", "matchers"} {
		command.MarkFlagsMutuallyExclusive("all-namespaces", flag)
	}
	return command
}

func (f *initFlags) run(command *cobra.Command, vms []string) error {
	c, err := f.kube.connect()
	if err != nil {
		return err
	}
	options := f.options
	if f.kube.allNamespaces {
		options.Name = cmp.Or(options.Name, estateName)
	}
	options.Namespace, options.Name, options.VMs = c.namespace, cmp.Or(options.Name, c.namespace), vms
	if options.Selector, err = labels.Parse(f.selector); err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	if problems := validation.IsDNS1123Label(options.Name); len(problems) > 0 {
		return fmt.Errorf("--name: %s", strings.Join(problems, "; "))
	}
	if options.SLO < 0 {
		return errors.New("--slo must be positive, such as 200ms")
	}
	if doubt := policy.DoubtSLO(options.SLO, 0); doubt != nil {
		return fmt.Errorf("--slo: %w. To keep it, write it into the policy", doubt)
	}
	if f.kube.allNamespaces {
		return f.writeEstate(command, c, options)
	}
	draft, err := scaffold.New(command.Context(), c.api, options)
	if err != nil {
		return notInstalled(err)
	}
	if err := f.measure(command.Context(), c, draft); err != nil {
		// What was asked for by name is not quietly left out.
		if f.series != (scaffold.Series{}) {
			return err
		}
		draft.Unmeasured = err.Error()
		command.PrintErrf("The policy tunes by utilisation alone, because %s.\n", draft.Unmeasured)
	}
	if draft.Assumed != "" {
		command.PrintErrf("%s. If it is not, give --matchers.\n", draft.Assumed)
	}
	return f.print(command, draft)
}

func (f *initFlags) writeEstate(command *cobra.Command, c *connection, options scaffold.Options) error {
	if len(options.VMs) > 0 {
		return errors.New("give the names of VMs or --all-namespaces, not both")
	}
	drafts, err := scaffold.Estate(command.Context(), c.api, options)
	if err != nil {
		return notInstalled(err)
	}
	var leftOut []string
	for _, draft := range drafts {
		leftOut = append(leftOut, draft.LeftOut...)
	}
	if !slices.ContainsFunc(drafts, func(draft *scaffold.Draft) bool { return len(draft.Clusters) > 0 }) {
		return errors.New("there is no policy to write; left out are " + manifest.Some(leftOut))
	}
	command.PrintErrln("These policies tune by utilisation. To tune an application against its response time, " +
		"run init with its --namespace and --selector.")
	return f.print(command, drafts...)
}

func (f *initFlags) measure(ctx context.Context, c *connection, draft *scaffold.Draft) error {
	if draft.Unmeasured != "" {
		return errors.New(draft.Unmeasured)
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	source, err := f.prometheus.source(ctx, c, "default")
	if err != nil {
		return err
	}
	return draft.Measure(ctx, source, f.series)
}

func (f *initFlags) print(command *cobra.Command, drafts ...*scaffold.Draft) error {
	var text bytes.Buffer
	for _, draft := range drafts {
		if err := draft.Write(&text); err != nil {
			return err
		}
	}
	if f.output.value != formatJSON {
		_, err := text.WriteTo(command.OutOrStdout())
		return err
	}
	documents, err := manifest.Read(&text, "")
	if err != nil {
		return err
	}
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion("v1")
	list.SetKind("List")
	for _, document := range documents {
		list.Items = append(list.Items, *document.Unstructured)
	}
	return f.output.print(command, list, nil)
}
