package manifest

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
)

// Abridged reports whether status leaves VMs out.
func Abridged(status v1alpha1.VMClusterStatus) bool { return int(status.VMCount) > len(status.VMs) }

// Record reads what the operator remembers of a VMCluster. The records of a large one are fetched in one request.
func Record(ctx context.Context, api client.Reader, cluster *v1alpha1.VMCluster) (*record.Record, error) {
	if Abridged(cluster.Status) {
		var all corev1.ConfigMapList
		err := api.List(ctx, &all, client.InNamespace(cluster.Namespace), client.HasLabels{v1alpha1.StateLabel})
		if err != nil {
			return nil, fmt.Errorf("reading the learned state: %w", err)
		}
		known := fetched{Reader: api, configMaps: map[string]*corev1.ConfigMap{}}
		for i := range all.Items {
			known.configMaps[all.Items[i].Name] = &all.Items[i]
		}
		api = known
	}
	return record.Read(ctx, api, client.ObjectKeyFromObject(cluster))
}

// fetched is a reader that already has some ConfigMaps of one namespace.
type fetched struct {
	client.Reader

	configMaps map[string]*corev1.ConfigMap
}

func (f fetched) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	if configMap, wanted := into.(*corev1.ConfigMap); wanted && f.configMaps[key.Name] != nil {
		*configMap = *f.configMaps[key.Name]
		return nil
	}
	return f.Reader.Get(ctx, key, into, options...)
}

// AllVMs returns the VMs of status, and after them those that only the record has.
func AllVMs(status v1alpha1.VMClusterStatus, stored *record.Record) []v1alpha1.VMStatus {
	if !Abridged(status) {
		return status.VMs
	}
	shown := sets.New[string]()
	for _, vm := range status.VMs {
		shown.Insert(vm.Name)
	}
	var latest record.Point
	if count := len(stored.History); count > 0 {
		latest = stored.History[count-1]
	}
	all := slices.Clone(status.VMs)
	for _, name := range slices.Sorted(maps.Keys(stored.VMs)) {
		if !shown.Has(name) {
			all = append(all, statusOf(name, stored.VMs[name], latest.VMs[name]))
		}
	}
	return all
}

func statusOf(name string, state *record.VM, latest record.VMPoint) v1alpha1.VMStatus {
	status := v1alpha1.VMStatus{Name: name, Replicas: int32(latest.Replicas), Message: state.Wait}
	if latest.Replicas == 0 {
		return status
	}
	status.Current, status.Evidence = new(latest.Quantities()), state.Evidence
	status.RecommendedReplicas, status.Method = int32(state.Scale.Recommended), state.Method
	status.CPUPercent, status.MemoryPercent = state.Usage.Percents()
	if state.Original != nil {
		status.Original = new(state.Original.Quantities())
	}
	if state.Recommended != nil {
		status.Recommended = new(state.Recommended.Quantities())
	}
	return status
}
