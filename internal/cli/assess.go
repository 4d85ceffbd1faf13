package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cli/assess"
	"cotuner.io/cotuner/internal/platform/registry"
	"cotuner.io/cotuner/internal/platform/survey"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/prometheus"
)

const (
	formatCSV  = "csv"
	formatHTML = "html"
)

type assessFlags struct {
	kube       kubeFlags
	prometheus prometheusFlags
	output     output
	prices     *price.Prices
	selector   string
}

func assessCommand() *cobra.Command {
	var f assessFlags
	command := &cobra.Command{
		Use:   "assess",
		Short: "Say in money what each VM could save, with no operator and no policy",
		Long: `Rank VMs by what they could save, from their past in Prometheus. The advice is that of a VMCluster
in mode Recommend with goal Utilization. A back-test shows how the advice of a week ago would have fared since.`,
		Example: "  kubectl cotuner assess -A\n" +
			"  kubectl cotuner assess -A --core-price 25 --gib-price 3 --currency EUR -o html > estate.html",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	f.kube.bind(command)
	f.kube.bindAllNamespaces(command)
	f.prometheus.bind(command)
	f.output.bind(command, formatCSV, formatHTML)
	flags := command.Flags()
	f.prices = price.Bind(flags)
	flags.StringVarP(&f.selector, "selector", "l", "", "take only the VMs with these labels")
	return command
}

func (f *assessFlags) run(command *cobra.Command, _ []string) error {
	selector, err := labels.Parse(f.selector)
	switch {
	case err != nil:
		return fmt.Errorf("--selector: %w", err)
	case f.output.value == formatHTML && isTerminal(command.OutOrStdout()):
		return errors.New("the assessment is an HTML page; redirect it to a file")
	}
	c, err := f.kube.connect()
	if err != nil {
		return err
	}
	ctx := command.Context()
	snapshot := &survey.Snapshot{API: c.api, Namespace: c.namespace, Home: c.namespace}
	if f.kube.allNamespaces {
		snapshot.Namespace = ""
	}
	found, err := registry.Survey(ctx, snapshot, selector)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return f.nothingFound(snapshot)
	}
	metrics, err := f.metrics(command, c)
	if err != nil {
		return err
	}

	errOut := command.ErrOrStderr()
	bar := progressbar.NewOptions(len(found),
		progressbar.OptionSetWriter(errOut), progressbar.OptionSetVisibility(isTerminal(errOut)),
		progressbar.OptionSetDescription("Reading the past of VMs"), progressbar.OptionShowCount(),
		progressbar.OptionSetRenderBlankState(true), progressbar.OptionThrottle(50*time.Millisecond))
	assessor := assess.Assessor{
		Metrics: metrics, Prices: *f.prices, Now: time.Now(),
		Progress: func(vms int) { _ = bar.Set(vms) },
	}
	report, err := assessor.Assess(ctx, found, snapshot.Faults)
	_ = bar.Clear()
	if err != nil {
		return err
	}
	if err := f.print(command, report); err != nil {
		return err
	}
	if report.Unread() {
		return errors.New("the past of no VM could be read")
	}
	return nil
}

func (f *assessFlags) nothingFound(snapshot *survey.Snapshot) error {
	lines := []string{
		"no VM matches in namespace " + snapshot.Namespace + "; check --namespace and --selector, or give -A",
	}
	if f.kube.allNamespaces {
		lines = []string{"no VM matches in any namespace; check --context and --selector"}
	}
	for _, denied := range snapshot.Faults {
		lines = append(lines, denied.Message)
	}
	return errors.New(strings.Join(lines, "\n  "))
}

// metrics returns a Prometheus that answers, so that one which does not is not asked again for each VM.
func (f *assessFlags) metrics(command *cobra.Command, c *connection) (application.Querier, error) {
	ctx := command.Context()
	source, err := f.prometheus.source(ctx, c, "default")
	if err != nil && f.prometheus.address == "" && f.prometheus.sourcesFile == "" {
		if f.prometheus.address, err = findPrometheus(ctx, c.api); err != nil {
			return nil, err
		}
		command.PrintErrf("Asking %s; give another with --prometheus.\n", f.prometheus.address)
		source, err = f.prometheus.source(ctx, c, "default")
	}
	if err != nil {
		return nil, err
	}
	if _, err := source.Value(ctx, prometheus.Query{Text: "vector(1)"}, time.Now()); err != nil {
		return nil, fmt.Errorf("%w\n  --prometheus takes another URL, and --prometheus-sources one with a login. "+
			"A *.svc host needs the right to create services/proxy, or else kubectl port-forward", err)
	}
	return source, nil
}

// findPrometheus looks for the Service that the Prometheus Operator makes, in a cluster without CoTuner's operator.
func findPrometheus(ctx context.Context, api client.Reader) (string, error) {
	var services corev1.ServiceList
	err := api.List(ctx, &services, client.MatchingFields{"metadata.name": "prometheus-operated"})
	var addresses []string
	for _, service := range services.Items {
		addresses = append(addresses, "http://"+service.Name+"."+service.Namespace+".svc:9090")
	}
	switch {
	case len(addresses) > 1:
		return "", fmt.Errorf("give --prometheus the one that has the VMs' metrics: %s", strings.Join(addresses, ", "))
	case err != nil || len(addresses) == 0:
		return "", errors.New("no Prometheus was found; give --prometheus its URL, " +
			"such as http://prometheus.monitoring.svc:9090 or that of a port-forward")
	}
	return addresses[0], nil
}

func (f *assessFlags) print(command *cobra.Command, report *assess.Report) error {
	write, isFile := map[string]func(io.Writer) error{
		formatCSV: report.WriteCSV, formatHTML: report.WriteHTML,
	}[f.output.value]
	if !isFile {
		return f.output.print(command, report, report.WriteTable)
	}
	// Whoever redirects a file may never open it.
	report.WriteFaults(command.ErrOrStderr())
	out := bufio.NewWriter(command.OutOrStdout())
	return errors.Join(write(out), out.Flush())
}
