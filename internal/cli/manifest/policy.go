// Package manifest gets VMClusters and their AppTunings from files or from a cluster, validated and defaulted.
package manifest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy"
)

// Policy is one VMCluster and the AppTunings that refer to it.
type Policy struct {
	Key client.ObjectKey
	// Cluster is nil if AppTunings refer to one that does not exist.
	Cluster *v1alpha1.VMCluster
	Apps    []v1alpha1.AppTuning
}

// Resolve checks the policy as the operator does.
func (p Policy) Resolve() (*policy.Cluster, *fault.Fault) {
	if p.Cluster == nil {
		return nil, fault.New("ClusterNotFound",
			"VMCluster %s does not exist in namespace %s; create it, or correct spec.clusterRef of AppTuning %s",
			p.Key.Name, p.Key.Namespace, p.Apps[0].Name)
	}
	return policy.Resolve(p.Cluster.DeepCopy(), slices.Clone(p.Apps))
}

// Objects are VMClusters and AppTunings.
type Objects struct {
	Clusters []v1alpha1.VMCluster
	Apps     []v1alpha1.AppTuning
}

// List reads the objects of one namespace, or of all for none. The options narrow only the VMClusters.
func List(ctx context.Context, api client.Reader, namespace string, options ...client.ListOption) (Objects, error) {
	var (
		clusters v1alpha1.VMClusterList
		apps     v1alpha1.AppTuningList
		lists    errgroup.Group
	)
	lists.Go(func() error { return api.List(ctx, &clusters, append(options, client.InNamespace(namespace))...) })
	lists.Go(func() error { return api.List(ctx, &apps, client.InNamespace(namespace)) })
	err := lists.Wait()
	return Objects{Clusters: clusters.Items, Apps: apps.Items}, err
}

// Policies groups the objects, sorted by namespace and name.
func (o Objects) Policies() []Policy {
	byKey := map[client.ObjectKey]Policy{}
	for i := range o.Clusters {
		key := client.ObjectKeyFromObject(&o.Clusters[i])
		byKey[key] = Policy{Key: key, Cluster: &o.Clusters[i]}
	}
	for _, app := range o.Apps {
		key := client.ObjectKey{Namespace: app.Namespace, Name: app.Spec.ClusterRef.Name}
		byKey[key] = Policy{Key: key, Cluster: byKey[key].Cluster, Apps: append(byKey[key].Apps, app)}
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b Policy) int {
		return cmp.Or(strings.Compare(a.Key.Namespace, b.Key.Namespace), strings.Compare(a.Key.Name, b.Key.Name))
	})
}

// Over returns what there would be if o were applied to a cluster that has the live objects.
func (o Objects) Over(live Objects) Objects {
	return Objects{Clusters: replace(live.Clusters, o.Clusters), Apps: replace(live.Apps, o.Apps)}
}

func replace[T any, P interface {
	*T
	client.Object
}](live, applied []T) []T {
	kept := slices.DeleteFunc(slices.Clone(live), func(old T) bool {
		return slices.ContainsFunc(applied, func(next T) bool {
			return client.ObjectKeyFromObject(P(&old)) == client.ObjectKeyFromObject(P(&next))
		})
	})
	return append(kept, applied...)
}

// Select returns the policies that the names stand for, or all for no name. A name is that of a VMCluster
// or else of an AppTuning, and may start with its kind, as in apptuning/storefront.
func Select(policies []Policy, names ...string) ([]Policy, error) {
	if len(names) == 0 {
		return policies, nil
	}
	var selected []Policy
	for _, name := range names {
		found := named(policies, name)
		if len(found) == 0 {
			return nil, fmt.Errorf("there is no VMCluster or AppTuning %q; name one of %s", name, Names(policies))
		}
		selected = append(selected, found...)
	}
	return selected, nil
}

func named(policies []Policy, name string) []Policy {
	kind, bare, hasKind := strings.Cut(name, "/")
	if !hasKind {
		kind, bare = "", name
	}
	kind, _, _ = strings.Cut(strings.ToLower(kind), ".")
	var ofClusters, ofApps []Policy
	for _, p := range policies {
		if p.Key.Name == bare && slices.Contains([]string{"", "vmc", "vmcluster", "vmclusters"}, kind) {
			ofClusters = append(ofClusters, p)
		}
		if slices.ContainsFunc(p.Apps, func(app v1alpha1.AppTuning) bool { return app.Name == bare }) &&
			slices.Contains([]string{"", "appt", "apptuning", "apptunings"}, kind) {
			ofApps = append(ofApps, p)
		}
	}
	if len(ofClusters) > 0 {
		return ofClusters
	}
	return ofApps
}

// Names lists the first few policies.
func Names(policies []Policy) string {
	names := make([]string, len(policies))
	for i, p := range policies {
		names[i] = p.Key.Name
	}
	return Some(names)
}

// Some lists the first few names.
func Some(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
