package standin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	quota "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/resources"
)

const launcherLabel = "virt-launcher"

var errNoNode = errors.New("no node can take the pod")

// unplaced reports whether launch was turned down by the scheduler or by a quota.
func unplaced(err error) bool { return errors.Is(err, errNoNode) || apierrors.IsForbidden(err) }

// AddNode creates a ready node that takes VMs.
func (k *KubeVirt) AddNode(ctx context.Context, name string, size resources.Size, extraLabels map[string]string) error {
	node := &corev1.Node{ObjectMeta: objectMeta("", name)}
	node.Labels = labels.Merge(labels.Set{corev1.LabelHostname: name, virtv1.NodeSchedulable: "true"}, extraLabels)
	capacity := Resources(size)
	capacity[corev1.ResourcePods] = resource.MustParse("1000")
	capacity["hugepages-2Mi"], capacity["hugepages-1Gi"] = *capacity.Memory(), *capacity.Memory()
	node.Status = corev1.NodeStatus{
		Capacity:    capacity,
		Allocatable: capacity,
		Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}
	if err := k.self.Create(ctx, node); err != nil {
		return err
	}
	// The API server taints a new node as not ready, and no node controller runs here.
	node.Spec.Taints = nil
	return k.self.Update(ctx, node)
}

// launch creates a VMI's pod on the emptiest node that can take it, other than the one to avoid.
func (k *KubeVirt) launch(
	ctx context.Context, vmi *virtv1.VirtualMachineInstance, addedSelector map[string]string, avoid string,
) (*corev1.Pod, error) {
	pod := LauncherPod(vmi)
	// The VM's own selector silently wins over the migration's.
	pod.Spec.NodeSelector = labels.Merge(addedSelector, pod.Spec.NodeSelector)
	var nodes corev1.NodeList
	var others corev1.PodList
	notLauncher, err := labels.Parse(virtv1.AppLabel + "!=" + launcherLabel)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(
		k.self.List(ctx, &nodes), k.self.List(ctx, &others, client.MatchingLabelsSelector{Selector: notLauncher}),
	); err != nil {
		return nil, err
	}

	k.scheduling.Lock()
	defer k.scheduling.Unlock()
	pods := slices.Collect(maps.Values(k.launchers))
	for i := range others.Items {
		pods = append(pods, &others.Items[i])
	}
	used := map[string]corev1.ResourceList{}
	for _, placed := range pods {
		used[placed.Spec.NodeName] = quota.Add(used[placed.Spec.NodeName], requests(placed))
	}
	var mostFree int64
	for _, node := range nodes.Items {
		free := quota.Subtract(node.Status.Allocatable, quota.Add(used[node.Name], requests(pod)))
		if node.Name != avoid && admits(&node, pod) && len(quota.IsNegative(free)) == 0 &&
			free.Memory().Value() >= mostFree {
			pod.Spec.NodeName, mostFree = node.Name, free.Memory().Value()+1
		}
	}
	if pod.Spec.NodeName == "" {
		return nil, errNoNode
	}
	if err := k.self.Create(ctx, pod); err != nil {
		return nil, err
	}
	k.launchers[client.ObjectKeyFromObject(pod)] = pod
	return pod, nil
}

func admits(node *corev1.Node, pod *corev1.Pod) bool {
	for _, taint := range node.Spec.Taints {
		tolerates := func(toleration corev1.Toleration) bool {
			return toleration.ToleratesTaint(logr.Discard(), &taint, false)
		}
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !slices.ContainsFunc(pod.Spec.Tolerations, tolerates) {
			return false
		}
	}
	matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	return err == nil && matches && !node.Spec.Unschedulable
}

func requests(pod *corev1.Pod) corev1.ResourceList {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil
	}
	total := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	total[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return total
}

// LauncherPod is the pod that a VMI runs in.
func LauncherPod(vmi *virtv1.VirtualMachineInstance) *corev1.Pod {
	domain := vmi.Spec.Domain
	cpus := vCPUs(domain.CPU.Sockets, domain.CPU.Cores, domain.CPU.Threads)
	guest := domain.Memory.Guest.Value()
	overhead := (256+8*cpus)*resources.MiB + guest/512
	cpu := cmp.Or(domain.Resources.Requests.Cpu().MilliValue(), domain.Resources.Limits.Cpu().MilliValue(),
		cpus*milliPerVCPU)
	if domain.CPU.DedicatedCPUPlacement {
		cpu = cpus * 1000
	}
	memory := cmp.Or(domain.Resources.Requests.Memory().Value(), domain.Resources.Limits.Memory().Value(), guest)
	asked := corev1.ResourceRequirements{
		Requests: Resources(resources.Size{CPU: cpu}),
		Limits:   quota.Add(nil, domain.Resources.Limits),
	}
	if domain.CPU.DedicatedCPUPlacement {
		asked.Limits[corev1.ResourceCPU] = asked.Requests[corev1.ResourceCPU]
	}
	addIfSet(asked.Limits, corev1.ResourceMemory, *resource.NewQuantity(overhead, resource.BinarySI))
	if pages := domain.Memory.Hugepages; pages != nil {
		name := corev1.ResourceName(corev1.ResourceHugePagesPrefix + pages.PageSize)
		asked.Requests[name], asked.Limits[name], memory = *domain.Memory.Guest, *domain.Memory.Guest, 0
	}
	asked.Requests[corev1.ResourceMemory] = *resource.NewQuantity(memory+overhead, resource.BinarySI)

	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:    vmi.Namespace,
			GenerateName: launcherLabel + "-" + vmi.Name + "-",
			Labels: labels.Merge(vmi.Labels,
				labels.Set{virtv1.AppLabel: launcherLabel, virtv1.CreatedByLabel: string(vmi.UID)}),
			OwnerReferences: []metav1.OwnerReference{
				*metav1.NewControllerRef(vmi, virtv1.VirtualMachineInstanceGroupVersionKind),
			},
		},
		Spec: corev1.PodSpec{
			Containers:   []corev1.Container{{Name: "compute", Image: launcherLabel, Resources: asked}},
			NodeSelector: labels.Merge(vmi.Spec.NodeSelector, labels.Set{virtv1.NodeSchedulable: "true"}),
			Affinity:     vmi.Spec.Affinity.DeepCopy(),
			Tolerations:  slices.Clone(vmi.Spec.Tolerations),
		},
	}
}

// deletePod deletes a launcher pod, if there is one, and forgets it.
func (k *KubeVirt) deletePod(ctx context.Context, pod **corev1.Pod) error {
	if *pod == nil {
		return nil
	}
	if err := k.self.Delete(ctx, (*pod).DeepCopy(), client.GracePeriodSeconds(0)); client.IgnoreNotFound(err) != nil {
		return err
	}
	k.scheduling.Lock()
	defer k.scheduling.Unlock()
	delete(k.launchers, client.ObjectKeyFromObject(*pod))
	*pod = nil
	return nil
}

// reconcileQuota keeps a quota's status up to date, from which the API server enforces it.
func (k *KubeVirt) reconcileQuota(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	var limit corev1.ResourceQuota
	if err := k.self.Get(ctx, key, &limit); err != nil {
		return 0, client.IgnoreNotFound(err)
	}
	var pods corev1.PodList
	if err := k.self.List(ctx, &pods, client.InNamespace(key.Namespace)); err != nil {
		return 0, err
	}
	status := corev1.ResourceQuotaStatus{Hard: limit.Spec.Hard, Used: corev1.ResourceList{}}
	for name := range limit.Spec.Hard {
		status.Used[name] = resource.Quantity{}
	}
	for _, pod := range pods.Items {
		for name, amount := range requests(&pod) {
			addIfSet(status.Used, name, amount)
			addIfSet(status.Used, corev1.DefaultResourceRequestsPrefix+name, amount)
		}
		for name, amount := range resourcehelper.PodLimits(&pod, resourcehelper.PodResourcesOptions{}) {
			addIfSet(status.Used, "limits."+name, amount)
		}
	}
	if equality.Semantic.DeepEqual(status, limit.Status) {
		return poll, nil
	}
	limit.Status = status
	return poll, k.self.Status().Update(ctx, &limit)
}
