// Package xen is the platform of bare Xen hosts. It never reaches a host: it writes requests to
// XenDomains, and reads what the hosts' agents report.
package xen

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/resources"
)

// +kubebuilder:rbac:groups=cotuner.io,resources=xenhosts,verbs=get;list;watch
// +kubebuilder:rbac:groups=cotuner.io,resources=xendomains,verbs=get;list;watch;update

// requestLife is how long a request may wait for the agent. The measurements behind it age too.
const requestLife = 2 * time.Minute

// Platform implements platform.Platform.
type Platform struct {
	// Client may read from a cache. Reader does not, and is asked before every write.
	Client client.Client
	Reader client.Reader
	Clock  clock.PassiveClock

	// noted holds the domains whose note the cache may not show yet.
	noted sync.Map
}

// New returns the platform.
func New(cached client.Client, live client.Reader) *Platform {
	return &Platform{Client: cached, Reader: live, Clock: clock.RealClock{}}
}

// Inspect implements platform.Platform.
func (p *Platform) Inspect(ctx context.Context, namespace string, vm v1alpha1.VM) ([]platform.Machine, error) {
	return p.inspectListed(ctx, namespace, vm)
}

// Resize implements platform.Platform.
func (p *Platform) Resize(ctx context.Context, machine platform.Machine, size resources.Size) error {
	return p.request(ctx, machine, func(found *report) (*v1alpha1.XenDomainSpec, error) {
		present := found.machine(machine.Target)
		switch {
		case present.Progress == platform.Unreachable:
			return nil, &platform.Refusal{Reason: fault.AgentUnreachable, Message: present.Detail}
		case present.Requested == size &&
			(present.Progress == platform.Settled || present.Progress == platform.Pending):
			return nil, nil
		case found.domain.Status.State == v1alpha1.XenDomainRunning && present.Boot != machine.Boot:
			return nil, fault.New(fault.BootEnded, "the guest has restarted since it was measured")
		}
		return p.sized(found, machine, size)
	})
}

// Restart implements platform.Platform. A reboot keeps a domain's size, so the size is given live first.
// A domain with no guest needs nothing: it starts with the size in its config file, which CoTuner never writes.
func (p *Platform) Restart(ctx context.Context, machine platform.Machine, size resources.Size) error {
	if machine.Boot == "" {
		return nil
	}
	return p.request(ctx, machine, func(found *report) (*v1alpha1.XenDomainSpec, error) {
		domain := found.domain
		asked := domain.Spec.RunState == v1alpha1.XenRunStateRestarted && domain.Spec.Boot == machine.Boot &&
			protocol.Answer(domain) == nil
		switch {
		case asked || domain.Status.Boot != machine.Boot:
			return nil, nil
		case found.silence != "":
			return nil, &platform.Refusal{Reason: fault.AgentUnreachable, Message: found.silence}
		}
		request, err := p.sized(found, machine, size)
		if err != nil {
			return nil, err
		}
		request.RunState = v1alpha1.XenRunStateRestarted
		return request, nil
	})
}

// Withdraw implements platform.Platform. The agent takes back what the guest has not followed.
func (p *Platform) Withdraw(ctx context.Context, machine platform.Machine) error {
	return p.request(ctx, machine, func(found *report) (*v1alpha1.XenDomainSpec, error) {
		if answer := protocol.Answer(found.domain); answer != nil && answer.Status == metav1.ConditionTrue {
			return nil, nil
		}
		return &v1alpha1.XenDomainSpec{}, nil
	})
}

// sized makes the request for a size. It names only what changes, so an uncapped guest whose memory
// alone is tuned stays uncapped.
func (p *Platform) sized(
	found *report, machine platform.Machine, size resources.Size,
) (*v1alpha1.XenDomainSpec, error) {
	status := found.domain.Status
	request := &v1alpha1.XenDomainSpec{Boot: status.Boot, NotAfter: p.notAfter()}
	present, asked, quantities := protocol.Size(status.Size), found.requested(), protocol.Quantities(size)
	if size.CPU != present.CPU || size.CPU != asked.CPU {
		request.CPU = &quantities.CPU
	}
	if size.Memory != present.Memory || size.Memory != asked.Memory {
		request.Memory, request.MemoryEvidence = &quantities.Memory, evidence(machine.Target)
	}
	if size.CPU%protocol.CapStep != 0 {
		return nil, fault.New("OffStep", "a Xen cap is a multiple of %dm, which %s is not", protocol.CapStep,
			&quantities.CPU)
	}
	if refusal := protocol.Admit(status, *request, protocol.Size(found.host.Status.Spare)); refusal != nil {
		return nil, refusal
	}
	return request, nil
}

func (p *Platform) notAfter() *metav1.MicroTime {
	return &metav1.MicroTime{Time: p.Clock.Now().Add(requestLife)}
}

// request replaces a XenDomain's spec with the one that decide makes from fresh state, if it makes one.
func (p *Platform) request(
	ctx context.Context, machine platform.Machine, decide func(*report) (*v1alpha1.XenDomainSpec, error),
) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		found, err := p.read(ctx, p.Reader, machine.NamespacedName)
		if err != nil {
			return err
		}
		spec, err := decide(found)
		if spec == nil {
			return err
		}
		found.domain.Spec = *spec
		return p.Client.Update(ctx, found.domain, client.FieldOwner(v1alpha1.FieldManager))
	})
}

// read refuses a domain that is not there, not granted or not CoTuner's to change.
func (p *Platform) read(ctx context.Context, reader client.Reader, key types.NamespacedName) (*report, error) {
	found := &report{domain: &v1alpha1.XenDomain{}, host: &v1alpha1.XenHost{}}
	notGranted := &platform.Refusal{Reason: fault.NotGranted, Message: protocol.NotGranted(key)}
	switch err := reader.Get(ctx, key, found.domain); {
	case apierrors.IsNotFound(err):
		return nil, notGranted
	case err != nil:
		return nil, err
	}
	status := found.domain.Status
	ready := meta.FindStatusCondition(status.Conditions, protocol.Ready)
	if ready != nil && ready.Status == metav1.ConditionFalse {
		return nil, &platform.Refusal{Reason: fault.Reason(ready.Reason), Message: ready.Message}
	}
	if status.Host == "" {
		found.silence = "no agent has reported on the domain yet; see kubectl get xenhosts"
		return found, nil
	}
	if err := reader.Get(ctx, client.ObjectKey{Name: status.Host}, found.host); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	grant, granted := protocol.Grant(found.host, key)
	if !granted {
		return nil, notGranted
	}
	found.address, found.silence = grant.Address, protocol.Silence(found.host, p.Clock.Now())
	return found, nil
}
