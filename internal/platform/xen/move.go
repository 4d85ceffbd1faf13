package xen

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/platform/xen/xl"
	"cotuner.io/cotuner/internal/resources"
)

var _ platform.Mover = (*Platform)(nil)

// Move implements platform.Mover. A resize needs no migration here, so the domain keeps its size.
func (p *Platform) Move(ctx context.Context, machine platform.Machine, host string, size resources.Size) error {
	return p.request(ctx, machine, func(found *report) (*v1alpha1.XenDomainSpec, error) {
		domain := found.domain
		if domain.Status.Host == host || moveTarget(domain) == host && protocol.Answer(domain) == nil {
			return nil, nil
		}
		up, err := p.hostsUp(ctx, p.Reader)
		if err != nil {
			return nil, err
		}
		prospect := found.prospect(platform.Wish{Machine: machine, Size: size}, up)
		switch {
		case prospect.Pinned != nil:
			return nil, prospect.Pinned
		case domain.Status.Boot != machine.Boot:
			return nil, fault.New(fault.BootEnded, "the guest has restarted or moved since it was measured")
		case !slices.Contains(prospect.Targets, host):
			return nil, fault.New("HostNotOpen",
				"host %s is not open to the domain; "+
					"it must be Ready, grant the domain, and be in the peers of XenHost %s", host, domain.Status.Host)
		}
		if refusal := protocol.Room(host, prospect.Needs, protocol.Size(up[host].Status.Spare)); refusal != nil {
			return nil, refusal
		}
		return &v1alpha1.XenDomainSpec{Host: host, Boot: machine.Boot, NotAfter: p.notAfter()}, nil
	})
}

// moveTarget is the host that the latest request moves a domain to. A start names its host too.
func moveTarget(domain *v1alpha1.XenDomain) string {
	if domain.Spec.RunState != "" {
		return ""
	}
	return domain.Spec.Host
}

// migration returns the operation in progress if it is a migration.
func migration(domain *v1alpha1.XenDomain) *v1alpha1.XenOperation {
	if operation := domain.Status.Operation; operation != nil && operation.Kind == v1alpha1.XenMigrate {
		return operation
	}
	return nil
}

// Follow implements platform.Mover.
func (p *Platform) Follow(
	ctx context.Context, machine types.NamespacedName, from, to string,
) (platform.Outcome, string, error) {
	found, err := p.read(ctx, p.Reader, machine)
	if refusal, refused := errors.AsType[*platform.Refusal](err); refused {
		return platform.Failed, refusal.Message, nil
	} else if err != nil {
		return "", "", err
	}
	domain, answer := found.domain, protocol.Answer(found.domain)
	_, detail := found.progress()
	switch status := domain.Status; {
	case migration(domain) != nil || moveTarget(domain) != "" && answer == nil:
		return platform.UnderWay, detail, nil
	case status.State != v1alpha1.XenDomainRunning:
		return platform.Failed, detail, nil
	case status.Host == to:
		return platform.Arrived, "", nil
	case status.Host != from:
		return platform.Elsewhere, "it is on host " + status.Host, nil
	case moveTarget(domain) != "":
		return platform.Failed, answer.Message, nil
	}
	return platform.Failed, "the request was replaced before the domain moved", nil
}

// Abort implements platform.Mover. It withdraws the request, but a transfer that has begun runs to its end:
// xl has no safe way to stop one.
func (p *Platform) Abort(ctx context.Context, machine types.NamespacedName) error {
	named := platform.Machine{NamespacedName: machine}
	err := p.request(ctx, named, func(found *report) (*v1alpha1.XenDomainSpec, error) {
		answer := protocol.Answer(found.domain)
		if moveTarget(found.domain) == "" || answer != nil && answer.Status == metav1.ConditionTrue {
			return nil, nil
		}
		return &v1alpha1.XenDomainSpec{}, nil
	})
	if _, refused := errors.AsType[*platform.Refusal](err); refused {
		// No agent would act on the request.
		return nil
	}
	return err
}

// Migrations implements platform.Mover. A move that no agent can still be working on does not count.
func (p *Platform) Migrations(ctx context.Context) ([]platform.Migration, error) {
	// The cache knows which namespaces the operator may read.
	var cached v1alpha1.XenDomainList
	if err := p.Client.List(ctx, &cached); err != nil {
		return nil, err
	}
	namespaces := sets.New[string]()
	for i := range cached.Items {
		namespaces.Insert(cached.Items[i].Namespace)
	}
	var all []platform.Migration
	for _, namespace := range sets.List(namespaces) {
		var domains v1alpha1.XenDomainList
		if err := p.Reader.List(ctx, &domains, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
		for i := range domains.Items {
			if found := lastMigration(&domains.Items[i], p.Clock.Now()); found.To != "" {
				all = append(all, found)
			}
		}
	}
	return all, nil
}

func lastMigration(domain *v1alpha1.XenDomain, now time.Time) platform.Migration {
	found := platform.Migration{Machine: client.ObjectKeyFromObject(domain)}
	switch operation, answer, notAfter := migration(domain), protocol.Answer(domain), domain.Spec.NotAfter; {
	case operation != nil:
		if now.Sub(operation.StartedAt.Time) < xl.MigrateTimeout {
			found.To = operation.Peer
		}
	case answer == nil:
		if notAfter != nil && now.Before(notAfter.Time) {
			found.To = moveTarget(domain)
		}
	case answer.Status == metav1.ConditionTrue:
		found.To, found.Ended = moveTarget(domain), answer.LastTransitionTime.Time
	}
	return found
}
