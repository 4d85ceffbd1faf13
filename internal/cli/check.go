package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/cli/check"
	"cotuner.io/cotuner/internal/cli/manifest"
)

type checkFlags struct {
	kube       kubeFlags
	prometheus prometheusFlags
	files      fileFlags
	output     output
	connector  live.Connector
	ignore     []string
	strict     bool
}

func checkCommand() *cobra.Command {
	var f checkFlags
	command := &cobra.Command{
		Use:   "check [NAME... | -f FILE]",
		Short: "Try a policy's queries, files, servers and VMs, and fail on a fault",
		Long: "Run each query, read each parameter from its file and its servers, " +
			`show the edit that a change would make,
and list what stands in the way of a resize. Nothing is written, and a refused login is not tried twice.

Servers are dialled from where this runs. If only the cluster reaches them, give --ignore ServerUnreachable.`,
		Example: "  kubectl cotuner check -f shop.yaml\n  kubectl cotuner check -n shop shop -o json",
		RunE:    f.run,
	}
	f.kube.bindNames(command)
	f.kube.bindAllNamespaces(command)
	f.prometheus.bind(command)
	f.files.bind(command, "to check")
	f.output.bind(command)
	command.MarkFlagsMutuallyExclusive("filename", "all-namespaces")
	flags := command.Flags()
	flags.BoolVar(&f.connector.AllowLocal, "allow-local-targets", false,
		"let live routes reach loopback and link-local addresses")
	flags.StringSliceVar(&f.ignore, "ignore", nil, "reasons that are only to warn, such as ServerUnreachable")
	flags.BoolVar(&f.strict, "strict", false, "fail on a warning too")
	return command
}

func (f *checkFlags) run(command *cobra.Command, names []string) error {
	find := f.fromCluster
	if len(f.files.paths) > 0 {
		find = f.fromFiles
	}
	job, err := find(command, names)
	if err != nil {
		return notInstalled(err)
	}
	if err := f.try(command.Context(), job); err != nil {
		return err
	}
	job.findings.Excuse(f.ignore)
	faults, warnings := job.findings.Count(check.Fault), job.findings.Count(check.Warning)
	if err := f.output.print(command, job.findings, func(out io.Writer) {
		job.findings.Write(out)
		fmt.Fprintf(out, "\nFaults: %d, warnings: %d\n", faults, warnings)
	}); err != nil {
		return err
	}
	if faults > 0 || f.strict && warnings > 0 {
		return errors.New("the check failed")
	}
	return nil
}

type checkJob struct {
	*connection

	policies []manifest.Policy
	// all holds the policies' objects and their neighbours.
	all      manifest.Objects
	findings check.Findings
}

func (f *checkFlags) fromCluster(command *cobra.Command, names []string) (job *checkJob, err error) {
	job = new(checkJob)
	if job.connection, job.all, err = f.kube.objects(command); err != nil {
		return nil, err
	}
	job.policies, err = f.kube.pick(job.connection, job.all, names)
	return job, err
}

// fromFiles takes each policy that the files touch, as it would be once they are applied.
func (f *checkFlags) fromFiles(command *cobra.Command, names []string) (*checkJob, error) {
	if len(names) > 0 {
		return nil, errors.New("give names or --filename, not both")
	}
	c, err := f.kube.connect()
	if err != nil {
		return nil, err
	}
	documents, err := f.files.read(command, c.namespace)
	if err != nil {
		return nil, err
	}
	given, rejections, err := manifest.Admit(command.Context(), documents, manifest.DryRun(c.api))
	job := &checkJob{connection: c, findings: check.Rejected(rejections)}
	// Without the rejected objects, the others would show faults that they do not have.
	if err != nil || len(rejections) > 0 {
		return job, err
	}
	touched := given.Policies()
	for _, namespace := range namespacesOf(touched) {
		existing, err := manifest.List(command.Context(), c.api, namespace)
		if err != nil {
			return nil, err
		}
		job.all = existing.Over(job.all)
	}
	job.all = given.Over(job.all)
	job.policies = slices.DeleteFunc(job.all.Policies(), func(p manifest.Policy) bool {
		return !slices.ContainsFunc(touched, func(t manifest.Policy) bool { return t.Key == p.Key })
	})
	return job, nil
}

func namespacesOf(sorted []manifest.Policy) (namespaces []string) {
	for _, p := range sorted {
		namespaces = append(namespaces, p.Key.Namespace)
	}
	return slices.Compact(namespaces)
}

func (f *checkFlags) try(ctx context.Context, job *checkJob) error {
	if len(job.policies) == 0 {
		return nil
	}
	ctx, stopCaches := context.WithCancel(ctx)
	defer stopCaches()
	namespaces := namespacesOf(job.policies)
	watched := namespaces
	if f.kube.allNamespaces {
		watched = nil
	}
	platforms, err := job.platformsOf(ctx, watched...)
	if err != nil {
		return err
	}
	checker := check.Checker{
		API: job.api, Platforms: platforms, Connector: f.connector,
		Prometheus: func(ctx context.Context, name string) (application.Querier, error) {
			return f.prometheus.source(ctx, job.connection, name)
		},
	}
	for _, p := range job.policies {
		findings, err := checker.Check(ctx, p, job.all)
		if err != nil {
			return fmt.Errorf("VMCluster %s: %w", p.Key.Name, err)
		}
		for _, finding := range findings {
			if len(namespaces) > 1 {
				finding.Object += " in namespace " + p.Key.Namespace
			}
			job.findings = append(job.findings, finding)
		}
	}
	return nil
}
