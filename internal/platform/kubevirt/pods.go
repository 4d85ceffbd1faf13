package kubevirt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	resourcehelper "k8s.io/component-helpers/resource"
	virtv1 "kubevirt.io/api/core/v1"
)

// placedPods selects the pods that take room on a node.
const placedPods = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"

// launcherApp is the value of virtv1.AppLabel on the pods that run VMs.
const launcherApp = "virt-launcher"

// pod is the little that is kept of each pod in the cluster. Only launchers keep labels and a selector.
type pod struct {
	metav1.ObjectMeta

	node  string
	takes amounts
	// vm names the VM of a launcher.
	vm string
	// selector holds what KubeVirt itself asks of the node, such as a CPU model.
	selector map[string]string
	// repulsions are the terms of its required anti-affinity.
	repulsions []repulsion
}

// vmi returns the UID of the VMI that a launcher runs, and is empty for other pods.
func (p *pod) vmi() types.UID { return types.UID(p.Labels[virtv1.CreatedByLabel]) }

func summarise(object any) (any, error) {
	full, ok := object.(*corev1.Pod)
	if !ok {
		return object, nil
	}
	options := resourcehelper.PodResourcesOptions{UseStatusResources: true}
	summary := &pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: full.Namespace, Name: full.Name, ResourceVersion: full.ResourceVersion,
		},
		node:       full.Spec.NodeName,
		takes:      amountsOf(resourcehelper.PodRequests(full, options)),
		repulsions: repulsionsOf(full.Namespace, full.Spec.Affinity),
	}
	summary.takes[podCount] = 1
	if full.Labels[virtv1.AppLabel] == launcherApp {
		summary.vm = controllingVMI(full)
		limits := amountsOf(resourcehelper.PodLimits(full, options))
		summary.takes[cpuLimit], summary.takes[memoryLimit] = limits[cpuRequest], limits[memoryRequest]
		summary.Labels, summary.selector = full.Labels, maps.Clone(full.Spec.NodeSelector)
		// The VM's own keys may have changed since, and are read from the VM.
		maps.DeleteFunc(summary.selector, func(key, _ string) bool {
			return !strings.Contains(key, virtv1.AppLabel) && key != virtv1.CPUManager && key != corev1.LabelArchStable
		})
	}
	return summary, nil
}

// podIndex keeps a running total of what the pods on each node ask for, so that no lookup scans them.
type podIndex struct {
	client corev1client.CoreV1Interface
	// stop ends the informers.
	stop       <-chan struct{}
	namespaces []string

	// starting guards synced and partial.
	starting sync.Mutex
	synced   []toolscache.InformerSynced
	// partial means that only the pods of the namespaces can be seen, so nodes look emptier than they are.
	partial bool

	mutex sync.RWMutex
	used  map[string]amounts
	// launchers is keyed by namespace, then by VMI.
	launchers map[string]map[types.UID][]*pod
	repellers repellers
}

func newPodIndex(ctx context.Context, config *rest.Config, namespaces []string) (*podIndex, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	pods, err := corev1client.NewForConfig(config)
	return &podIndex{
		client: pods, stop: ctx.Done(), namespaces: orAll(namespaces),
		used: map[string]amounts{}, launchers: map[string]map[types.UID][]*pod{}, repellers: repellers{},
	}, err
}

// sync starts the index on its first call, and waits until it is filled.
func (x *podIndex) sync(ctx context.Context) error {
	x.starting.Lock()
	defer x.starting.Unlock()
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	if x.synced == nil {
		if err := x.start(ctx); err != nil {
			return err
		}
	}
	if !toolscache.WaitForCacheSync(ctx.Done(), x.synced...) {
		return fmt.Errorf("caching pods: %w", ctx.Err())
	}
	return nil
}

func (x *podIndex) start(ctx context.Context) error {
	namespaces := orAll(nil)
	_, err := x.client.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{Limit: 1})
	x.partial = apierrors.IsForbidden(err)
	if x.partial {
		namespaces, err = x.namespaces, nil
		for _, namespace := range namespaces {
			_, listErr := x.client.Pods(namespace).List(ctx, metav1.ListOptions{Limit: 1})
			err = errors.Join(err, listErr)
		}
	}
	if err != nil {
		return err
	}
	for _, namespace := range namespaces {
		_, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
			ListerWatcher: toolscache.NewFilteredListWatchFromClient(x.client.RESTClient(), "pods", namespace,
				func(options *metav1.ListOptions) {
					options.FieldSelector = placedPods
				}),
			ObjectType: &corev1.Pod{},
			Transform:  summarise,
			Handler: toolscache.ResourceEventHandlerFuncs{
				AddFunc:    func(added any) { x.replace(nil, added) },
				UpdateFunc: x.replace,
				DeleteFunc: func(deleted any) { x.replace(deleted, nil) },
			},
		})
		go informer.Run(x.stop)
		x.synced = append(x.synced, informer.HasSynced)
	}
	return nil
}

func (x *podIndex) replace(before, after any) {
	if missed, ok := before.(toolscache.DeletedFinalStateUnknown); ok {
		before = missed.Obj
	}
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if old, ok := before.(*pod); ok {
		x.repellers.remove(old)
		x.used[old.node] = x.used[old.node].plus(-1, old.takes)
		if x.used[old.node][podCount] == 0 {
			delete(x.used, old.node)
		}
		if byVMI := x.launchers[old.Namespace]; old.vmi() != "" {
			byVMI[old.vmi()] = slices.DeleteFunc(byVMI[old.vmi()], func(other *pod) bool {
				return other.Name == old.Name
			})
			if len(byVMI[old.vmi()]) == 0 {
				delete(byVMI, old.vmi())
			}
		}
	}
	if added, ok := after.(*pod); ok {
		x.repellers.add(added)
		x.used[added.node] = x.used[added.node].plus(1, added.takes)
		if added.vmi() != "" {
			if x.launchers[added.Namespace] == nil {
				x.launchers[added.Namespace] = map[types.UID][]*pod{}
			}
			x.launchers[added.Namespace][added.vmi()] = append(x.launchers[added.Namespace][added.vmi()], added)
		}
	}
}

func (x *podIndex) usedOn(node string) amounts {
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	return x.used[node]
}

// launcher returns the pod that a VMI runs in, or an empty one if that has not been seen.
func (x *podIndex) launcher(vmi *virtv1.VirtualMachineInstance) *pod {
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	for _, launcher := range x.launchers[vmi.Namespace][vmi.UID] {
		if launcher.node == vmi.Status.NodeName {
			return launcher
		}
	}
	return &pod{}
}

func (x *podIndex) launchersIn(namespace string) []*pod {
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	var all []*pod
	for _, launchers := range x.launchers[namespace] {
		all = append(all, launchers...)
	}
	return all
}

// repellersOf returns the pods whose anti-affinity reaches a namespace.
func (x *podIndex) repellersOf(namespace string) []*pod {
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	return slices.AppendSeq(slices.Collect(maps.Values(x.repellers[namespace])),
		maps.Values(x.repellers[metav1.NamespaceAll]))
}
