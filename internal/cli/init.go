package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/cli/scaffold"
)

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
		Short: "Write a policy in mode Recommend for the VMs of a namespace",
		Long: `Write a VMCluster for the running VMs, pools and Xen domains of a namespace, or for the named ones.

If Prometheus has a histogram of response times for the namespace, an AppTuning measures it.
Otherwise the VMCluster tunes by utilisation, and the AppTuning is left as a comment to fill in.`,
		Example: "  kubectl cotuner init -n shop > shop.yaml\n" +
			"  kubectl cotuner init -n shop shop-web shop-db --slo 200ms | kubectl apply -f -",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	f.kube.bind(command)
	f.prometheus.bind(command)
	f.output.bind(command)
	flags := command.Flags()
	flags.StringVar(&f.options.Name, "name", "", "name of the VMCluster and the AppTuning; by default the namespace's")
	flags.StringVarP(&f.selector, "selector", "l", "", "take only the VMs with these labels")
	flags.DurationVar(&f.options.SLO, "slo", 0, "response time to keep; by default at least 1.5 times the present one")
	flags.StringVar(&f.series.Histogram, "histogram", "", "histogram of response times; by default a well-known one")
	flags.StringVar(&f.series.Matchers, "matchers", "",
		`labels of the application's series, as in app="shop"; by default its namespace`)
	return command
}

func (f *initFlags) run(command *cobra.Command, vms []string) error {
	c, err := f.kube.connect()
	if err != nil {
		return err
	}
	options := f.options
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
	return f.print(command, draft)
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

func (f *initFlags) print(command *cobra.Command, draft *scaffold.Draft) error {
	if f.output.value != formatJSON {
		return draft.Write(command.OutOrStdout())
	}
	var text bytes.Buffer
	if err := draft.Write(&text); err != nil {
		return err
	}
	documents, err := manifest.Read(&text, draft.Namespace)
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
