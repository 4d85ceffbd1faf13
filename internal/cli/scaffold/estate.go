package scaffold

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/policy"
)

// Estate drafts a policy with a selector for each namespace that has VMs. One that needs none has no Clusters.
func Estate(ctx context.Context, api client.Reader, options Options) ([]*Draft, error) {
	selector, err := metav1.ParseToLabelSelector(options.Selector.String())
	if err != nil {
		return nil, fmt.Errorf("--selector: %w; write a!=b as 'a notin (b)'", err)
	}
	namespaces, err := namespacesWithVMs(ctx, api, options.Selector)
	if err != nil {
		return nil, err
	}
	if len(namespaces) == 0 {
		return nil, errors.New("no VirtualMachine or XenDomain matches; check --context and --selector")
	}
	const parallelism = 8
	var group errgroup.Group
	group.SetLimit(parallelism)
	drafts := make([]*Draft, len(namespaces))
	for i, namespace := range namespaces {
		drafts[i] = &Draft{Options: options, Selects: true}
		drafts[i].Namespace = namespace
		group.Go(func() error { return drafts[i].cover(ctx, api, selector) })
	}
	return drafts, group.Wait()
}

func namespacesWithVMs(ctx context.Context, api client.Reader, selector labels.Selector) ([]string, error) {
	namespaces := sets.New[string]()
	for _, kind := range []schema.GroupVersionKind{
		virtv1.VirtualMachineGroupVersionKind, v1alpha1.GroupVersion.WithKind("XenDomain"),
	} {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind)
		err := api.List(ctx, &list, client.MatchingLabelsSelector{Selector: selector})
		if err != nil && !meta.IsNoMatchError(err) {
			return nil, err
		}
		for _, item := range list.Items {
			namespaces.Insert(item.Namespace)
		}
	}
	return sets.List(namespaces), nil
}

// cover gives a namespace one entry with a selector, and names only what that could not tune.
func (d *Draft) cover(ctx context.Context, api client.Reader, selector *metav1.LabelSelector) error {
	all, err := discover(ctx, api, d.Namespace)
	if err != nil {
		return err
	}
	existing, err := manifest.List(ctx, api, d.Namespace)
	if err != nil {
		return err
	}
	var named []Entry
	selected, listed := 0, claimed(existing.Clusters)
	for _, entry := range d.matching(all) {
		switch _, rivals := policy.VMClaims(entry.VM); {
		case selectorOf(entry, existing.Clusters) != nil || ownerOf(rivals, listed) != "":
		case entry.selectable() && len(entry.KubeVirt.Instancetypes) == 0:
			selected++
		default:
			named = append(named, entry)
		}
	}
	entries := d.choose(named, existing.Clusters)
	switch {
	case selected+len(entries) > policy.MostVMs:
		d.LeftOut = append(d.LeftOut, fmt.Sprintf("namespace %s: it has more than %d VMs; "+
			"run init for parts of it, with --selector and --name", d.Namespace, policy.MostVMs))
		return nil
	case selected > 0:
		entries = slices.Insert(entries, 0, selectorEntry(selector, selected, entries))
	case len(entries) == 0:
		d.LeftOut = append(d.LeftOut, "namespace "+d.Namespace+": no VM is left to tune")
	}
	if err := d.divide(entries, existing); err != nil {
		d.Clusters, d.LeftOut = nil, append(d.LeftOut, "some VMs: "+err.Error())
	}
	return nil
}

func selectorEntry(selector *metav1.LabelSelector, count int, others []Entry) Entry {
	taken := map[string]bool{}
	for _, other := range others {
		taken[other.Name] = true
	}
	return Entry{Now: fmt.Sprintf("%d of the namespace's VMs now", count), VM: v1alpha1.VM{
		Name: freeName("selected", taken), KubeVirt: &v1alpha1.KubeVirtTarget{Selector: selector},
		Relative: policy.WidestBounds(),
	}}
}

func (e Entry) selectable() bool { return e.KubeVirt != nil && e.KubeVirt.Pool == "" }

// selectorOf returns the VMCluster whose selector gets a VM, or nil.
func selectorOf(entry Entry, existing []v1alpha1.VMCluster) *v1alpha1.VMCluster {
	if !entry.selectable() {
		return nil
	}
	cluster, _ := policy.SelectorsOf(existing).Match(entry.labels)
	return cluster
}
