// Package scaffold writes a first policy for the VMs of a namespace.
package scaffold

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/template"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/policy"
)

// The most VMs that the CRDs allow in one object.
const (
	maxClusterVMs = 128
	maxAppVMs     = 16
)

// Options say which VMs to take and what to call the result.
type Options struct {
	Namespace, Name string
	// VMs and Selector narrow the choice, which is otherwise every running VM that no VMCluster lists.
	VMs      []string
	Selector labels.Selector
	// SLO, if zero, is set from the measured response time.
	SLO time.Duration
}

// Draft is a policy that is ready to be written.
type Draft struct {
	Options

	Clusters []Cluster
	// Requests is nil if the application cannot be measured, and Unmeasured then says why.
	Requests   *Requests
	Unmeasured string
	// LeftOut says which VMs were not taken, and why.
	LeftOut []string
}

// Cluster is one VMCluster of a draft.
type Cluster struct {
	Name    string
	Entries []Entry
}

// New drafts a policy for the VMs. Until Measure succeeds, it tunes by utilisation alone.
func New(ctx context.Context, api client.Reader, options Options) (*Draft, error) {
	found, err := discover(ctx, api, options)
	if err != nil {
		return nil, err
	}
	existing, err := manifest.List(ctx, api, options.Namespace)
	if err != nil {
		return nil, err
	}
	draft := &Draft{Options: options}
	entries, err := draft.choose(found, existing.Clusters)
	if err != nil {
		return nil, err
	}
	for chunk := range slices.Chunk(entries, maxClusterVMs) {
		name := options.Name
		if len(entries) > maxClusterVMs {
			name = fmt.Sprint(name, "-", len(draft.Clusters)+1)
		}
		// Applying the draft must not replace a policy that someone has tuned.
		if slices.ContainsFunc(existing.Clusters, func(c v1alpha1.VMCluster) bool { return c.Name == name }) ||
			slices.ContainsFunc(existing.Apps, func(a v1alpha1.AppTuning) bool { return a.Name == name }) {
			return nil, fmt.Errorf("namespace %s already has a policy named %s; give another --name",
				options.Namespace, name)
		}
		draft.Clusters = append(draft.Clusters, Cluster{Name: name, Entries: chunk})
	}
	if len(entries) > maxAppVMs {
		draft.Unmeasured = fmt.Sprintf("an AppTuning takes at most %d VMs; "+
			"run init for each application, with the names of its VMs or --selector", maxAppVMs)
	}
	return draft, nil
}

func (d *Draft) choose(found []Entry, existing []v1alpha1.VMCluster) ([]Entry, error) {
	var names []string
	for _, entry := range found {
		names = append(names, entry.Machine)
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no VirtualMachine, VirtualMachinePool or XenDomain in namespace %s matches; "+
			"check --namespace and --selector", d.Namespace)
	}
	for _, name := range d.VMs {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("namespace %s has no VM or pool %q; it has %s",
				d.Namespace, name, manifest.Some(names))
		}
	}
	owners := map[string]string{}
	for _, cluster := range existing {
		for _, vm := range cluster.Spec.VMs {
			claims, _ := policy.VMClaims(vm)
			for _, claim := range claims {
				owners[claim] = "VMCluster " + cluster.Name + " lists it"
			}
		}
	}

	var chosen []Entry
	taken := map[string]bool{}
	for _, entry := range found {
		if len(d.VMs) > 0 && !slices.Contains(d.VMs, entry.Machine) {
			continue
		}
		claims, rivals := policy.VMClaims(entry.VM)
		why := entry.unusable
		for _, rival := range rivals {
			why = cmp.Or(owners[rival], why)
		}
		if why != "" {
			d.LeftOut = append(d.LeftOut, entry.Machine+": "+why)
			continue
		}
		for _, claim := range claims {
			owners[claim] = "its name overlaps with that of " + entry.Machine
		}
		entry.Name = freeName(entry.Machine, taken)
		chosen = append(chosen, entry)
	}
	if len(chosen) == 0 {
		return nil, errors.New("no VM is left to tune: " + manifest.Some(d.LeftOut))
	}
	return chosen, nil
}

// freeName turns an object's name into a DNS label that is not yet taken.
func freeName(machine string, taken map[string]bool) string {
	const longest = 58
	stem := strings.TrimRight(strings.ReplaceAll(machine[:min(len(machine), longest)], ".", "-"), "-")
	name := stem
	for i := 2; taken[name]; i++ {
		name = fmt.Sprint(stem, "-", i)
	}
	taken[name] = true
	return name
}

//go:embed policy.yaml.tmpl
var policyTemplate string

// Write prints the draft as YAML with comments.
func (d *Draft) Write(out io.Writer) error {
	page, err := template.New("").Funcs(template.FuncMap{
		// Names such as 1 and no must be quoted.
		"text": func(value string) (string, error) {
			quoted, err := yaml.Marshal(value)
			return strings.TrimSpace(string(quoted)), err
		},
		"line": func(text string) string { return strings.Join(strings.Fields(text), " ") },
	}).Parse(policyTemplate)
	if err != nil {
		return err
	}
	return page.Execute(out, d)
}
