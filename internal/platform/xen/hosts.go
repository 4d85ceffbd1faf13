package xen

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/resources"
)

// Hosts implements platform.Mover.
func (p *Platform) Hosts(ctx context.Context) ([]platform.Host, error) {
	up, err := p.hostsUp(ctx, p.Client)
	if err != nil {
		return nil, err
	}
	var domains v1alpha1.XenDomainList
	if err := p.Client.List(ctx, &domains); err != nil {
		return nil, err
	}
	guests := map[string]map[types.NamespacedName]resources.Size{}
	for name := range up {
		guests[name] = map[types.NamespacedName]resources.Size{}
	}
	for _, domain := range domains.Items {
		if status := domain.Status; up[status.Host] != nil && status.State != v1alpha1.XenDomainStopped {
			guests[status.Host][client.ObjectKeyFromObject(&domain)] = promised(status)
		}
	}

	var hosts []platform.Host
	for _, name := range slices.Sorted(maps.Keys(up)) {
		spec, status := up[name].Spec, up[name].Status
		host := platform.Host{
			Name: name, Capacity: protocol.Size(status.Capacity), Free: protocol.Size(status.Spare),
			Guests: guests[name], Usage: usageOf(guests[name]),
		}
		overcommit, dom0 := int64(spec.CPUOvercommit), spec.Reserve.CPU.MilliValue()
		host.Room = resources.Size{
			CPU:    (host.Capacity.CPU - dom0) * overcommit,
			Memory: host.Capacity.Memory - protocol.MiB(*spec.Reserve.Memory),
		}
		// Domains that are not granted have no metrics, so they are taken to use their share of the hardware.
		unmetered := host.Room.CPU - host.Free.CPU
		for _, size := range host.Guests {
			unmetered -= size.CPU
		}
		host.Background = dom0 + max(unmetered, 0)/overcommit
		hosts = append(hosts, host)
	}
	return hosts, nil
}

func (p *Platform) hostsUp(ctx context.Context, reader client.Reader) (map[string]*v1alpha1.XenHost, error) {
	var hosts v1alpha1.XenHostList
	if err := reader.List(ctx, &hosts); err != nil {
		return nil, err
	}
	up := map[string]*v1alpha1.XenHost{}
	for i, host := range hosts.Items {
		if protocol.Silence(&host, p.Clock.Now()) == "" &&
			meta.IsStatusConditionTrue(host.Status.Conditions, protocol.Ready) {
			up[host.Name] = &hosts.Items[i]
		}
	}
	return up, nil
}

func promised(status v1alpha1.XenDomainStatus) resources.Size {
	return protocol.Size(status.Size).Max(protocol.Size(status.Target))
}

// usageOf names the domains, as the agent's series do not name their host.
func usageOf(guests map[types.NamespacedName]resources.Size) v1alpha1.WindowedQuery {
	names := map[string][]string{}
	for key := range guests {
		names[key.Namespace] = append(names[key.Namespace], regexp.QuoteMeta(key.Name))
	}
	var rates []string
	for _, namespace := range slices.Sorted(maps.Keys(names)) {
		slices.Sort(names[namespace])
		rates = append(rates, fmt.Sprintf(`rate(%s{%s=%q,%s=~%q}[$window])`,
			protocol.MetricCPUUsed, protocol.LabelNamespace, namespace, protocol.LabelDomain,
			strings.Join(names[namespace], "|")))
	}
	if len(rates) == 0 {
		return ""
	}
	// An agent that is scraped twice has two series of each domain.
	return v1alpha1.WindowedQuery(fmt.Sprintf("sum(max by (%s, %s) (%s))",
		protocol.LabelNamespace, protocol.LabelDomain, strings.Join(rates, " or ")))
}

// Prospects implements platform.Mover.
func (p *Platform) Prospects(ctx context.Context, wishes []platform.Wish) ([]platform.Prospect, error) {
	up, err := p.hostsUp(ctx, p.Client)
	if err != nil {
		return nil, err
	}
	prospects := make([]platform.Prospect, len(wishes))
	for i, wish := range wishes {
		found, err := p.read(ctx, p.Client, wish.Machine.NamespacedName)
		if err != nil {
			return nil, err
		}
		prospects[i] = found.prospect(wish, up)
	}
	return prospects, nil
}

func (r *report) prospect(wish platform.Wish, up map[string]*v1alpha1.XenHost) platform.Prospect {
	const (
		core, gibibyte = 1000, 1024
		// Xen takes a 64th of maxmem for page tables, a MiB for each possible vCPU, and a little more.
		overhead = 64
		// As KubeVirt allows by default.
		timePerGiB = 150 * time.Second
	)
	status := r.domain.Status
	ceiling := protocol.Span(status, evidence(wish.Machine.Target)).Ceiling
	size := wish.Size.Min(ceiling).Max(promised(status))
	prospect := platform.Prospect{
		Size: size, Holds: size,
		Needs:    size.Plus(resources.Size{Memory: ceiling.Memory/64 + ceiling.CPU/core + overhead}),
		Deadline: 5*time.Minute + timePerGiB*time.Duration(size.Memory)/gibibyte,
	}
	if progress, detail := r.progress(); progress != platform.Settled && progress != platform.Refused {
		prospect.Pinned = &platform.Refusal{Reason: "VM" + fault.Reason(progress), Message: detail}
		return prospect
	}
	// Both administrators must agree: one lists the peer, and the other grants the domain.
	for _, peer := range r.host.Spec.Peers {
		if host := up[peer.Name]; host != nil && peer.Name != status.Host {
			if _, granted := protocol.Grant(host, client.ObjectKeyFromObject(r.domain)); granted {
				prospect.Targets = append(prospect.Targets, peer.Name)
			}
		}
	}
	slices.Sort(prospect.Targets)
	return prospect
}
