package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"
	poolv1 "kubevirt.io/api/pool/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// reconcilePool makes one change to a pool's members; the change wakes it for the next.
func (k *KubeVirt) reconcilePool(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	var pool poolv1.VirtualMachinePool
	if err := k.self.Get(ctx, key, &pool); client.IgnoreNotFound(err) != nil {
		return 0, err
	}
	var vms virtv1.VirtualMachineList
	if err := k.self.List(
		ctx, &vms, client.InNamespace(key.Namespace), client.HasLabels{virtv1.VirtualMachinePoolRevisionName},
	); err != nil {
		return 0, err
	}
	var members []virtv1.VirtualMachine
	for _, vm := range vms.Items {
		switch owner := metav1.GetControllerOf(&vm); {
		case owner == nil || owner.Name != key.Name:
		case owner.UID == pool.UID:
			members = append(members, vm)
		default:
			// No garbage collector runs here.
			return 0, client.IgnoreNotFound(k.self.Delete(ctx, &vm))
		}
	}
	if pool.UID == "" || pool.Spec.Paused {
		return 0, nil
	}
	slices.SortFunc(members, func(a, b virtv1.VirtualMachine) int { return memberIndex(&a) - memberIndex(&b) })

	next, err := nextMember(&pool, members)
	if err != nil {
		return 0, err
	}
	switch replicas := int(ptr.Deref(pool.Spec.Replicas, 1)); {
	case len(members) < replicas:
		return 0, k.self.Create(ctx, next)
	case len(members) > replicas:
		return 0, k.scaleIn(ctx, key, members)
	}
	status := poolv1.VirtualMachinePoolStatus{
		Replicas:      int32(len(members)),
		LabelSelector: metav1.FormatLabelSelector(pool.Spec.Selector),
	}
	for _, member := range members {
		if member.Labels[virtv1.VirtualMachinePoolRevisionName] != next.Labels[virtv1.VirtualMachinePoolRevisionName] {
			return 0, k.overwrite(ctx, &member, next)
		}
		if member.Status.Ready {
			status.ReadyReplicas++
		}
	}
	before := pool.DeepCopy()
	pool.Status = status
	patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
	return 0, k.self.Status().Patch(ctx, &pool, patch)
}

// nextMember returns the template as a VM with the lowest free index.
func nextMember(pool *poolv1.VirtualMachinePool, sorted []virtv1.VirtualMachine) (*virtv1.VirtualMachine, error) {
	template := pool.Spec.VirtualMachineTemplate
	text, err := json.Marshal(template)
	if err != nil {
		return nil, err
	}
	index := 0
	for index < len(sorted) && memberIndex(&sorted[index]) == index {
		index++
	}
	vm := &virtv1.VirtualMachine{
		ObjectMeta: objectMeta(pool.Namespace, fmt.Sprintf("%s-%d", pool.Name, index)),
		Spec:       template.Spec,
	}
	vm.Labels = labels.Merge(template.ObjectMeta.Labels,
		labels.Set{virtv1.VirtualMachinePoolRevisionName: fmt.Sprintf("%08x", crc32.ChecksumIEEE(text))})
	vm.Annotations = template.ObjectMeta.Annotations
	vm.OwnerReferences = []metav1.OwnerReference{
		*metav1.NewControllerRef(pool, poolv1.SchemeGroupVersion.WithKind(poolv1.VirtualMachinePoolKind)),
	}
	return vm, nil
}

// overwrite gives a member a new template and reboots it, whatever the difference.
func (k *KubeVirt) overwrite(ctx context.Context, member, template *virtv1.VirtualMachine) error {
	member.Labels, member.Annotations, member.Spec = template.Labels, template.Annotations, template.Spec
	if err := k.self.Update(ctx, member); err != nil {
		return err
	}
	return client.IgnoreNotFound(
		k.self.Delete(ctx, &virtv1.VirtualMachineInstance{ObjectMeta: objectMeta(member.Namespace, member.Name)}),
	)
}

// scaleIn deletes one member. It reads the pool untyped, as the Go types know only the strategy of v1.6.
func (k *KubeVirt) scaleIn(ctx context.Context, key types.NamespacedName, sorted []virtv1.VirtualMachine) error {
	var pool unstructured.Unstructured
	pool.SetGroupVersionKind(poolv1.SchemeGroupVersion.WithKind(poolv1.VirtualMachinePoolKind))
	if err := k.self.Get(ctx, key, &pool); err != nil {
		return err
	}
	// The API server has checked the types of these fields.
	strategy, _, _ := unstructured.NestedMap(pool.Object, "spec", "scaleInStrategy")
	order, _, _ := unstructured.NestedString(strategy, "proactive", "selectionPolicy", orderField(k.playing()))
	switch {
	case strategy["unmanaged"] != nil || strategy["opportunistic"] != nil:
		return nil
	case order == string(poolv1.VirtualMachinePoolBasePolicyDescendingOrder):
		return k.self.Delete(ctx, &sorted[len(sorted)-1])
	}
	return k.self.Delete(ctx, &sorted[rand.IntN(len(sorted))])
}

// memberIndex is zero for a VM outside a pool.
func memberIndex(vm *virtv1.VirtualMachine) int {
	owner := metav1.GetControllerOf(vm)
	if owner == nil {
		return 0
	}
	index, _ := strconv.Atoi(strings.TrimPrefix(vm.Name, owner.Name+"-"))
	return index
}
