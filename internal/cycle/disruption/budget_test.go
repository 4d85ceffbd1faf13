package disruption

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/test/standin"
)

var (
	webLabels = map[string]string{"app": "web"}
	oneDown   = policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(1))}
)

func atLeast(up string) policyv1.PodDisruptionBudgetSpec {
	return policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.Parse(up))}
}

func asWeb(vm *virtv1.VirtualMachineSpec) { vm.Template.ObjectMeta.Labels = webLabels }

// replicas boots VMs under a budget, in a new namespace.
func (f *fixture) replicas(
	count int, spec policyv1.PodDisruptionBudgetSpec,
) ([]Request, *policyv1.PodDisruptionBudget) {
	f.Helper()
	spec.Selector = &metav1.LabelSelector{MatchLabels: webLabels}
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace(), Name: "web"}, Spec: spec,
	}
	f.create(budget)
	var requests []Request
	for i := range count {
		requests = append(requests, f.boot(budget.Namespace, fmt.Sprint("web-", i), asWeb))
	}
	return requests, budget
}

// report plays Kubernetes's disruption controller.
func (f *fixture) report(budget *policyv1.PodDisruptionBudget, allowed int32, reason string) {
	f.Helper()
	budget.Status = policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: budget.Generation, DisruptionsAllowed: allowed,
		Conditions: []metav1.Condition{{
			Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: reason,
			LastTransitionTime: metav1.Now(),
		}},
	}
	f.must(kubeVirt.Client.Status().Update(f.Context(), budget))
}

func TestSixReplicasUnderABudgetOfOneRestartOneAtATime(t *testing.T) {
	for name, spec := range map[string]policyv1.PodDisruptionBudgetSpec{
		"maxUnavailable": oneDown, "minAvailable": atLeast("5"), "a percentage": atLeast("80%"),
	} {
		t.Run(name, func(t *testing.T) {
			f := newCluster(t)
			requests, _ := f.replicas(6, spec)
			if got, want := f.restartAll(requests), (outcome{Restarted: 6, MostAtOnce: 1}); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestABudgetsStatusCanOnlyForbid(t *testing.T) {
	f := newCluster(t)
	web, budget := f.replicas(3, atLeast("2"))
	f.report(budget, 0, policyv1.InsufficientPodsReason)
	f.comesToWait("PodDisruptionBudget web allows no disruption", web[0])

	f.report(budget, 1, policyv1.SufficientPodsReason)
	f.comesToWait("", web[0])
	f.waits("PodDisruptionBudget web needs 2 of its 3 members up, and 2 are", web[1])

	budget.Spec.MinAvailable, budget.Spec.MaxUnavailable = nil, new(intstr.FromInt32(2))
	f.must(kubeVirt.Client.Update(t.Context(), budget))
	f.comesToWait("older than its spec", web[1])

	// This is all that Kubernetes ever says of maxUnavailable on VMs.
	f.report(budget, 0, policyv1.SyncFailedReason)
	f.comesToWait("", web[1])
	f.waits("needs 1 of its 3 members up", web[2])
	f.admits(resized(web[0], Restart, 1), resized(web[2], Migration, 3))
}

func TestABudgetCountsMembersThatOthersTookDown(t *testing.T) {
	for name, broken := range map[string]func(namespace string) client.Object{
		"a VM with no pod": func(namespace string) client.Object {
			nowhere := func(vm *virtv1.VirtualMachineSpec) {
				vm.Template.Spec.NodeSelector = map[string]string{"no": "node"}
			}
			return standin.NewVM(namespace, "broken", gibibytes(2), asWeb, nowhere)
		},
		"a pod that is not ready": func(namespace string) client.Object {
			return &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "broken", Labels: webLabels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}},
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newCluster(t)
			web, budget := f.replicas(2, oneDown)
			halted := standin.WithRunStrategy(virtv1.RunStrategyHalted)
			f.create(standin.NewVM(budget.Namespace, "standby", gibibytes(2), asWeb, halted))
			member := broken(budget.Namespace)
			f.create(member)
			f.comesToWait("needs 2 of its 3 members up", web[0])
			f.must(kubeVirt.Client.Delete(t.Context(), member))
			f.comesToWait("", web[0])
		})
	}
}

func TestKubeVirtsOwnBudgetIsIgnored(t *testing.T) {
	f := newCluster(t)
	web, budget := f.replicas(1, atLeast("1"))
	f.waits("PodDisruptionBudget web", web[0])
	vmi := &metav1.ObjectMeta{Name: "web-0", UID: types.UID(web[0].Machine.Boot)}
	owner := metav1.NewControllerRef(vmi, virtv1.VirtualMachineInstanceGroupVersionKind)
	budget.OwnerReferences = []metav1.OwnerReference{*owner}
	f.must(kubeVirt.Client.Update(t.Context(), budget))
	f.comesToWait("", web[0])
}

func TestARescueThatWaitsForABudgetGoesFirstThereAndBlocksNothingElse(t *testing.T) {
	f := newCluster(t)
	web, budget := f.replicas(3, oneDown)
	web[1].Rescue = true
	f.admits(web[0])
	f.waits("PodDisruptionBudget web", web[2], web[1])
	f.admits(f.boot(budget.Namespace, "db"))
	f.release(web[0])
	f.waits("another VM under disruption budget web goes first", web[2])
	f.admits(web[1])
}
