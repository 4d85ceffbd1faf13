// Package scaffold writes a first policy for the VMs of a namespace, or of each.
package scaffold

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/template"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	// Assumed says what was taken for granted about the requests, if anything.
	Assumed string
	// Selects means that the draft is part of an Estate, which has no applications.
	Selects bool

	identity identity
}

// Cluster is one VMCluster of a draft.
type Cluster struct {
	Name    string
	Entries []Entry
}

// New drafts a policy for the VMs. Until Measure succeeds, it tunes by utilisation alone.
func New(ctx context.Context, api client.Reader, options Options) (*Draft, error) {
	all, err := discover(ctx, api, options.Namespace)
	if err != nil {
		return nil, err
	}
	existing, err := manifest.List(ctx, api, options.Namespace)
	if err != nil {
		return nil, err
	}
	draft := &Draft{Options: options}
	found := draft.matching(all)
	if err := draft.checkNames(found); err != nil {
		return nil, err
	}
	entries := draft.choose(found, existing.Clusters)
	if len(entries) == 0 {
		return nil, errors.New("no VM is left to tune: " + manifest.Some(draft.LeftOut))
	}
	if err := draft.divide(entries, existing); err != nil {
		return nil, err
	}
	if len(entries) > maxAppVMs {
		draft.Unmeasured = fmt.Sprintf("an AppTuning takes at most %d VMs; "+
			"run init for each application, with the names of its VMs or --selector", maxAppVMs)
		return draft, nil
	}
	var services corev1.ServiceList
	err = api.List(ctx, &services, client.InNamespace(options.Namespace))
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	draft.identity = draft.identify(entries, all, services.Items)
	return draft, nil
}

func (d *Draft) matching(all []Entry) []Entry {
	return slices.DeleteFunc(slices.Clone(all), func(entry Entry) bool { return !d.Selector.Matches(entry.labels) })
}

// divide deals the entries out to as few VMClusters as can hold them.
func (d *Draft) divide(entries []Entry, existing manifest.Objects) error {
	for chunk := range slices.Chunk(entries, maxClusterVMs) {
		name := d.Name
		if len(entries) > maxClusterVMs {
			name = fmt.Sprint(name, "-", len(d.Clusters)+1)
		}
		// Applying the draft must not replace a policy that someone has tuned.
		if slices.ContainsFunc(existing.Clusters, func(c v1alpha1.VMCluster) bool { return c.Name == name }) ||
			slices.ContainsFunc(existing.Apps, func(a v1alpha1.AppTuning) bool { return a.Name == name }) {
			return fmt.Errorf("namespace %s already has a policy named %s; give another --name", d.Namespace, name)
		}
		d.Clusters = append(d.Clusters, Cluster{Name: name, Entries: chunk})
	}
	return nil
}

func (d *Draft) checkNames(found []Entry) error {
	var names []string
	for _, entry := range found {
		names = append(names, entry.Machine)
	}
	if len(found) == 0 {
		return fmt.Errorf("no VirtualMachine, VirtualMachinePool or XenDomain in namespace %s matches; "+
			"check --namespace and --selector", d.Namespace)
	}
	for _, name := range d.VMs {
		if !slices.Contains(names, name) {
			return fmt.Errorf("namespace %s has no VM or pool %q; it has %s", d.Namespace, name, manifest.Some(names))
		}
	}
	return nil
}

// claimed says for each claim why it is taken.
func claimed(existing []v1alpha1.VMCluster) map[string]string {
	owners := map[string]string{}
	for _, cluster := range existing {
		for _, vm := range cluster.Spec.VMs {
			claims, _ := policy.VMClaims(vm)
			for _, claim := range claims {
				owners[claim] = "VMCluster " + cluster.Name + " lists it"
			}
		}
	}
	return owners
}

func ownerOf(rivals []string, owners map[string]string) (why string) {
	for _, rival := range rivals {
		why = cmp.Or(owners[rival], why)
	}
	return why
}

func (d *Draft) choose(found []Entry, existing []v1alpha1.VMCluster) (chosen []Entry) {
	owners, taken := claimed(existing), map[string]bool{}
	for _, entry := range found {
		if len(d.VMs) > 0 && !slices.Contains(d.VMs, entry.Machine) {
			continue
		}
		claims, rivals := policy.VMClaims(entry.VM)
		why := cmp.Or(ownerOf(rivals, owners), entry.unusable)
		// An entry that names a VM takes it from any selector, which would end its tuning.
		other := selectorOf(entry, existing)
		if other != nil && other.Spec.Mode == v1alpha1.ModeAuto && len(d.VMs) == 0 {
			why = cmp.Or(why, "VMCluster "+other.Name+" selects it in mode Auto; name it to take it over")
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
	return chosen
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
		"selector": func(selector *metav1.LabelSelector) (string, error) {
			flow, err := json.Marshal(selector)
			return string(flow), err
		},
		"line": func(text string) string { return strings.Join(strings.Fields(text), " ") },
	}).Parse(policyTemplate)
	if err != nil {
		return err
	}
	return page.Execute(out, d)
}
