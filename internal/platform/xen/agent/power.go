package agent

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/platform/xen/xl"
	"cotuner.io/cotuner/internal/resources"
)

// footprint is what a host must have to spare to build a domain. Short of it, xl would take
// memory from dom0, or fail halfway.
func footprint(config xl.Config) resources.Size {
	size := targetOf(xl.Domain{Config: config})
	// Xen's page tables for the guest and its devices, a MiB for each vCPU, and some to spare.
	size.Memory += config.MaxMemory/64 + config.MaxVCPUs + 16
	return size
}

// preview reads the grant's config file, and checks that it makes the granted domain.
func (t *task) preview(ctx context.Context) (xl.Config, error) {
	grant := t.guest.grant
	if grant.ConfigFile == "" {
		return xl.Config{}, fault.New("NoConfigFile",
			"XenHost %s names no configFile for the domain, so it is neither started nor stopped there", t.Host)
	}
	config, err := t.Driver.Preview(ctx, grant.ConfigFile)
	if err != nil {
		return config, failed(err)
	}
	if grant.UUID == "" && config.Name == xlName(grant) ||
		grant.UUID != "" && strings.EqualFold(config.UUID, grant.UUID) {
		return config, nil
	}
	return config, fault.New("WrongConfigFile",
		"the configFile in XenHost %s makes a domain with another name or UUID than the grant's", t.Host)
}

func (t *task) start(ctx context.Context) error {
	config, err := t.preview(ctx)
	if err != nil {
		return err
	}
	needs := footprint(config)
	if refusal := protocol.Room(t.Host, needs, t.spare); refusal != nil {
		return refusal
	}
	if err := t.stoppedEverywhere(ctx); err != nil {
		return err
	}
	if err := t.record(ctx, v1alpha1.XenOperation{Kind: v1alpha1.XenStart}); err != nil {
		return err
	}
	t.spare = t.spare.Minus(needs)
	driver, file := t.Driver, t.guest.grant.ConfigFile
	t.launch(needs, func() error { return driver.Create(ctx, file) })
	return nil
}

func (t *task) stop(ctx context.Context) error {
	// Never stop what could not be started again.
	if _, err := t.preview(ctx); err != nil {
		return err
	}
	if err := t.record(ctx, v1alpha1.XenOperation{Kind: v1alpha1.XenStop}); err != nil {
		return err
	}
	return failed(t.Driver.Shutdown(ctx, t.guest.Domain))
}

func (t *task) restart(ctx context.Context) error {
	if err := t.record(ctx, v1alpha1.XenOperation{Kind: v1alpha1.XenRestart}); err != nil {
		return err
	}
	return failed(t.Driver.Reboot(ctx, t.guest.Domain))
}

func (t *task) migrate(ctx context.Context) error {
	address, peer, err := t.peer(ctx)
	if err != nil {
		return err
	}
	refusal := protocol.Room(peer.Name, footprint(t.guest.Config), protocol.Size(peer.Status.Spare))
	if refusal != nil {
		return refusal
	}
	if t.migrating() {
		// One at a time: the peer's report does not show a domain until it begins to arrive.
		return nil
	}
	if err := t.record(ctx, v1alpha1.XenOperation{Kind: v1alpha1.XenMigrate, Peer: peer.Name}); err != nil {
		return err
	}
	driver, domain := t.Driver, t.guest.Domain
	t.launch(resources.Size{}, func() error { return driver.Migrate(ctx, domain, address) })
	return nil
}

// leaveToPeer lets a start wait for the agent of the host that it names, if there is one to take it.
func (t *task) leaveToPeer(ctx context.Context) error {
	_, _, err := t.peer(ctx)
	return err
}

// peer finds the host that a request names. Both administrators must agree: this host lists it as a
// peer, and it grants the domain to the same namespace.
func (t *task) peer(ctx context.Context) (address string, host *v1alpha1.XenHost, err error) {
	name := t.object.Spec.Host
	index := slices.IndexFunc(t.host.Spec.Peers, func(peer v1alpha1.XenPeer) bool { return peer.Name == name })
	if index < 0 {
		return "", nil, fault.New("NotAPeer", "XenHost %s does not list %s in spec.peers", t.Host, name)
	}
	host = &v1alpha1.XenHost{}
	if err := t.Client.Get(ctx, client.ObjectKey{Name: name}, host); err != nil && !apierrors.IsNotFound(err) {
		return "", nil, err
	}
	if _, granted := protocol.Grant(host, protocol.Key(t.guest.grant)); !granted {
		return "", nil, fault.New(fault.NotGranted, "no XenHost %s grants the domain to this namespace", name)
	}
	if refusal := t.checkReport(host); refusal != nil {
		return "", nil, refusal
	}
	if !meta.IsStatusConditionTrue(host.Status.Conditions, protocol.Ready) {
		return "", nil, fault.New("PeerNotReady", "XenHost %s is not Ready", name)
	}
	return t.host.Spec.Peers[index].Address, host, nil
}

// followPower waits for a start, stop, restart or migration to show on the host.
func (t *task) followPower(operation v1alpha1.XenOperation, late bool) error {
	job := t.jobs[protocol.Key(t.guest.grant)]
	if job != nil && (!job.ended || job.err != nil) {
		return failed(job.err)
	}
	leaving := operation.Kind == v1alpha1.XenMigrate && operation.Peer != t.Host
	switch {
	case leaving && (job != nil || t.guest.absent):
		// The peer's agent answers the request, when it sees the domain run.
		delete(t.ledger, t.guest.uuid)
		t.object.Status.Host, t.object.Status.State = operation.Peer, v1alpha1.XenDomainTransitioning
	case operation.Kind == v1alpha1.XenStop && t.guest.absent:
		delete(t.ledger, t.guest.uuid)
		t.guest.state = v1alpha1.XenDomainStopped
		t.describe()
		t.done(operation.Generation)
	default:
		return t.awaitBoot(operation, job != nil, late)
	}
	return nil
}

// awaitBoot ends an operation that leaves the domain running anew on this host, and any that is late.
func (t *task) awaitBoot(operation v1alpha1.XenOperation, created, late bool) error {
	arriving := operation.Kind == v1alpha1.XenMigrate && operation.Peer == t.Host
	boots := arriving || operation.Kind == v1alpha1.XenStart || operation.Kind == v1alpha1.XenRestart
	switch {
	case boots && t.guest.state == v1alpha1.XenDomainRunning && t.guest.boot != operation.Boot:
		t.done(operation.Generation)
	case (created || arriving) && t.guest.state == v1alpha1.XenDomainStopped:
		return &platform.Refusal{
			Reason:  "GuestStopped",
			Message: "the domain stopped as soon as it was built; see /var/log/xen on host " + t.Host,
		}
	case late:
		return fault.New(fault.TimedOut,
			"operation %s did not end within %s, and the domain is %s; the agent never forces a guest", operation.Kind,
			timeouts[operation.Kind], t.guest.state)
	}
	return nil
}
