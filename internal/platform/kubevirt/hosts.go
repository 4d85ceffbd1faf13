package kubevirt

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// Hosts implements platform.Mover.
func (p *Platform) Hosts(ctx context.Context) ([]platform.Host, error) {
	var (
		nodes         corev1.NodeList
		instances     virtv1.VirtualMachineInstanceList
		installations virtv1.KubeVirtList
	)
	if err := cmp.Or(p.cached.cluster.List(ctx, &installations), p.cached.cluster.List(ctx, &nodes),
		p.cached.tenants.List(ctx, &instances), p.pods.sync(ctx)); err != nil {
		return nil, explain(err)
	}
	if p.pods.partial {
		return nil, fault.New("RoomUnknown", "CoTuner cannot see the pods of other namespaces, "+
			"so it cannot tell how full a node is; let it list and watch pods in the whole cluster")
	}
	if len(installations.Items) == 0 || (&state{installation: &installations.Items[0]}).before16() {
		return nil, fault.New("KubeVirtTooOld",
			"choosing the node of a migration needs KubeVirt v1.6 or later; upgrade it, or remove spec.placement")
	}
	names := make(map[types.UID]string, len(instances.Items))
	for i := range instances.Items {
		names[instances.Items[i].UID] = instances.Items[i].Name
	}
	guests := p.pods.guestsByNode(names)

	hosts := make([]platform.Host, 0, len(nodes.Items))
	for _, node := range nodes.Items {
		allocatable, used := amountsOf(node.Status.Allocatable), p.pods.usedOn(node.Name)
		host := platform.Host{
			Name: node.Name, Capacity: allocatable.size(), Room: allocatable.size(),
			Free:   allocatable.plus(-1, used).size(),
			Guests: guests[node.Name], Background: used[cpuRequest],
		}
		for _, reserved := range host.Guests {
			host.Background = max(host.Background-reserved.CPU, 0)
			host.Usage = hostUsage(node.Name)
		}
		if host.Capacity.CPU > 0 && host.Capacity.Memory > 0 {
			hosts = append(hosts, host)
		}
	}
	slices.SortFunc(hosts, func(a, b platform.Host) int { return strings.Compare(a.Name, b.Name) })
	return hosts, nil
}

// size leaves out hugepages, which an ordinary VM cannot use. Prospects and Move check those apart.
func (a amounts) size() resources.Size {
	return resources.Size{CPU: a[cpuRequest], Memory: a[memoryRequest] / resources.MiB}
}

// guestsByNode tells what each launcher reserves. One whose VMI is not among those named goes by the pod's name.
func (x *podIndex) guestsByNode(names map[types.UID]string) map[string]map[types.NamespacedName]resources.Size {
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	guests := map[string]map[types.NamespacedName]resources.Size{}
	for namespace, byVMI := range x.launchers {
		for uid, launchers := range byVMI {
			for _, launcher := range launchers {
				if guests[launcher.node] == nil {
					guests[launcher.node] = map[types.NamespacedName]resources.Size{}
				}
				key := types.NamespacedName{Namespace: namespace, Name: cmp.Or(names[uid], launcher.Name)}
				guests[launcher.node][key] = launcher.takes.size()
			}
		}
	}
	return guests
}
