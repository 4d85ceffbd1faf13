package agent

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
)

// claims reports whether this agent answers for a domain. Hosts that share storage all grant it,
// and status.host names the one that has it.
func (p *pass) claims(ctx context.Context, object *v1alpha1.XenDomain, guest *guest) (bool, error) {
	status := object.Status
	idle := status.State == v1alpha1.XenDomainStopped && status.Operation == nil
	switch {
	case status.Host == p.Host || status.Host == "":
		return true, nil
	case guest.state != v1alpha1.XenDomainRunning:
		return idle && open(object) && object.Spec.Host == p.Host, nil
	case idle:
		return true, nil
	}
	// The domain runs here, so it has moved, unless the other host says that it still has it.
	other := &v1alpha1.XenHost{}
	if err := p.Client.Get(ctx, client.ObjectKey{Name: status.Host}, other); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	return protocol.Silence(other, p.now) != "" || !holds(other, guest.grant), nil
}

func holds(host *v1alpha1.XenHost, grant v1alpha1.XenGrant) bool {
	return slices.ContainsFunc(host.Status.Domains, func(bound v1alpha1.XenBinding) bool {
		return bound.Name == grant.Name && bound.Namespace == grant.Namespace
	})
}

// stoppedEverywhere refuses unless every other host that may have the domain says that it has not.
// Two copies of a guest would ruin the disks that they share.
func (t *task) stoppedEverywhere(ctx context.Context) error {
	hosts := &v1alpha1.XenHostList{}
	if err := t.Client.List(ctx, hosts); err != nil {
		return err
	}
	for i := range hosts.Items {
		other := &hosts.Items[i]
		if _, granted := protocol.Grant(other, protocol.Key(t.guest.grant)); !granted || other.Name == t.Host {
			continue
		}
		if refusal := t.checkReport(other); refusal != nil {
			return refusal
		}
		if holds(other, t.guest.grant) {
			return &platform.Refusal{Reason: "RunsElsewhere", Message: "the domain is on host " + other.Name}
		}
	}
	return nil
}

// checkReport refuses a host whose report is stale or older than its grants.
func (p *pass) checkReport(host *v1alpha1.XenHost) *platform.Refusal {
	silence := protocol.Silence(host, p.now)
	if silence == "" && host.Status.ObservedGeneration != host.Generation {
		silence = fmt.Sprintf("the agent of host %s has not seen its latest spec yet; ask again", host.Name)
	}
	if silence != "" {
		return &platform.Refusal{Reason: "PeerUnreachable", Message: silence}
	}
	return nil
}
