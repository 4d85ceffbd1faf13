package kubevirt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/platform"
)

var _ platform.BudgetKeeper = (*Platform)(nil)

// Budgets implements platform.BudgetKeeper with the PodDisruptionBudgets that select the VM's launcher pod.
func (p *Platform) Budgets(
	ctx context.Context, machine platform.Machine, restarting []string,
) ([]platform.Budget, error) {
	s, err := p.load(ctx, p.cached, machine.NamespacedName, machine.Target)
	if err != nil {
		return nil, explain(err)
	}
	var all policyv1.PodDisruptionBudgetList
	if err := p.tenants.List(ctx, &all, client.InNamespace(machine.Namespace)); err != nil {
		return nil, explain(err)
	}
	own := launcherLabels(s.vm)
	if s.vmi != nil {
		own = labels.Merge(own, s.pods.launcher(s.vmi).Labels)
	}
	var budgets []platform.Budget
	for i := range all.Items {
		budget := &all.Items[i]
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		// KubeVirt's own budgets only turn evictions into migrations.
		if err != nil || !selector.Matches(own) || controllingVMI(budget) != "" {
			continue
		}
		spent := spentByStatus(budget)
		if spent == "" {
			members, err := p.members(ctx, budget, selector, restarting)
			if err != nil {
				return nil, explain(err)
			}
			spent = spentBySpec(budget, members)
		}
		budgets = append(budgets, platform.Budget{Name: budget.Name, Spent: spent})
	}
	slices.SortFunc(budgets, func(a, b platform.Budget) int { return strings.Compare(a.Name, b.Name) })
	return budgets, nil
}

// launcherLabels are those that the VM's next pod is known to get.
func launcherLabels(vm *virtv1.VirtualMachine) labels.Set {
	added := labels.Set{virtv1.AppLabel: launcherApp, virtv1.VirtualMachineNameLabel: vm.Name}
	return labels.Merge(vm.Spec.Template.ObjectMeta.Labels, added)
}

// controllingVMI names the VMI that controls an object, if one does.
func controllingVMI(object metav1.Object) string {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil || owner.Kind != virtv1.VirtualMachineInstanceGroupVersionKind.Kind {
		return ""
	}
	return owner.Name
}

// spentByStatus gives the word of Kubernetes's own controller, where it has one. It has none on maxUnavailable or
// a percentage, for which it wants a scale that a VMI lacks: it then reports SyncFailed and allows nothing, for ever.
func spentByStatus(budget *policyv1.PodDisruptionBudget) string {
	status := budget.Status
	allowed := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition)
	switch {
	case status.ObservedGeneration == 0 || allowed != nil && allowed.Reason == policyv1.SyncFailedReason:
		return ""
	case status.ObservedGeneration < budget.Generation:
		return fmt.Sprintf("the status of PodDisruptionBudget %s is older than its spec", budget.Name)
	case status.DisruptionsAllowed < 1:
		return fmt.Sprintf("PodDisruptionBudget %s allows no disruption now", budget.Name)
	}
	return ""
}

// spentBySpec counts for itself, as a status shows neither a restart that is about to begin nor a VM with no pod.
func spentBySpec(budget *policyv1.PodDisruptionBudget, members map[member]bool) string {
	healthy := 0
	for _, up := range members {
		if up {
			healthy++
		}
	}
	least := ptr.Deref(budget.Spec.MinAvailable, intstr.FromInt32(0))
	most := ptr.Deref(budget.Spec.MaxUnavailable, intstr.FromString("100%"))
	available, leastErr := intstr.GetScaledValueFromIntOrPercent(&least, len(members), true)
	unavailable, mostErr := intstr.GetScaledValueFromIntOrPercent(&most, len(members), true)
	if err := cmp.Or(leastErr, mostErr); err != nil {
		return fmt.Sprintf("PodDisruptionBudget %s cannot be read: %v", budget.Name, err)
	}
	if needed := max(available, len(members)-unavailable); healthy <= needed {
		return fmt.Sprintf("PodDisruptionBudget %s needs %d of its %d members up, and %d are",
			budget.Name, needed, len(members), healthy)
	}
	return ""
}

// member is a VM, which counts once however many pods it has, or else a pod.
type member struct{ vm, pod string }

// members returns all that a budget covers, with whether each is up.
func (p *Platform) members(
	ctx context.Context, budget *policyv1.PodDisruptionBudget, selector labels.Selector, restarting []string,
) (map[member]bool, error) {
	var (
		pods      corev1.PodList
		vms       virtv1.VirtualMachineList
		instances virtv1.VirtualMachineInstanceList
	)
	namespace := client.InNamespace(budget.Namespace)
	if err := cmp.Or(
		// The pod index keeps the labels of launchers only.
		p.api.List(ctx, &pods, namespace, client.MatchingLabelsSelector{Selector: selector}),
		p.tenants.List(ctx, &vms, namespace),
		p.tenants.List(ctx, &instances, namespace),
	); err != nil {
		return nil, err
	}
	members := map[member]bool{}
	for i := range vms.Items {
		vm := &vms.Items[i]
		expected := meantToRun(vm) || slices.Contains(restarting, vm.Name)
		if expected && vm.Spec.Template != nil && selector.Matches(launcherLabels(vm)) {
			members[member{vm: vm.Name}] = false
		}
	}
	serving := map[string]bool{}
	for i := range instances.Items {
		vmi := &instances.Items[i]
		serving[vmi.Name] = vmiReady(vmi) && !slices.Contains(restarting, vmi.Name)
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			continue
		}
		_, evicted := budget.Status.DisruptedPods[pod.Name]
		stays := pod.DeletionTimestamp == nil && !evicted
		if vm := controllingVMI(pod); vm != "" {
			members[member{vm: vm}] = members[member{vm: vm}] || stays && serving[vm]
		} else {
			members[member{pod: pod.Name}] = stays && podReady(pod)
		}
	}
	return members, nil
}

// meantToRun reports whether a VM would be expected back if it had no pod.
func meantToRun(vm *virtv1.VirtualMachine) bool {
	s := state{vm: vm}
	progress, _ := s.power()
	failing := s.runStrategy() == virtv1.RunStrategyRerunOnFailure && vm.Status.StartFailure != nil
	return progress == platform.Pending || failing
}

func vmiReady(vmi *virtv1.VirtualMachineInstance) bool {
	ready := (&state{vmi: vmi}).vmiCondition(virtv1.VirtualMachineInstanceReady)
	return vmi.DeletionTimestamp == nil && ready.Status == corev1.ConditionTrue
}

func podReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}
