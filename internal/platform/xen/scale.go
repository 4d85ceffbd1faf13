package xen

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
)

// bootDeadline gives the agent time to see a request and to give up on it first, with its reason.
const bootDeadline = 15 * time.Minute

var _ platform.Scaler = (*Platform)(nil)

// Fleet implements platform.Scaler. A stopped domain is taken to start with the size that it last had.
func (p *Platform) Fleet(
	ctx context.Context, namespace string, vm v1alpha1.VM, _ *platform.Added,
) (platform.Fleet, error) {
	domains, lineup, err := p.loadReplicas(ctx, namespace, vm)
	fleet := lineup.Fleet(bootDeadline)
	for _, found := range domains {
		fleet.Refused = cmp.Or(fleet.Refused, found.refusedSwitch())
	}
	return fleet, err
}

// Scale implements platform.Scaler. A domain whose agent refused the last start or stop is passed over for
// another. If there is no other, the refusal is given once, and the next call asks again.
func (p *Platform) Scale(ctx context.Context, namespace string, vm v1alpha1.VM, count int64, _ *platform.Added) error {
	domains, lineup, err := p.loadReplicas(ctx, namespace, vm)
	if err != nil {
		return err
	}
	fleet := lineup.Fleet(bootDeadline)
	if err := fleet.Check(count); err != nil {
		return err
	}
	willing := slices.Clone(lineup)
	for i, found := range domains {
		willing[i].Switchable = willing[i].Switchable && found.refusedSwitch() == nil
	}
	start, stop := willing.Toward(count)
	switched := slices.Concat(start, stop)
	for _, i := range switched {
		if err := p.switchPower(ctx, domains[i], !lineup[i].On); err != nil {
			return err
		}
	}
	if fleet.Wanted+int64(len(start)-len(stop)) == count {
		return nil
	}
	var first *platform.Refusal
	for _, found := range domains {
		if refusal := found.refusedSwitch(); refusal != nil {
			if err := p.Withdraw(ctx, found.machine(vm)); err != nil {
				return err
			}
			first = cmp.Or(first, refusal)
		}
	}
	return cmp.Or(first, fault.New("DomainsBusy",
		"too few domains can be stopped now, as their agents are silent or busy; see kubectl get xendomains"))
}

func (p *Platform) loadReplicas(
	ctx context.Context, namespace string, vm v1alpha1.VM,
) (domains []*report, lineup platform.Lineup, err error) {
	for i, name := range platform.Listed(vm) {
		found, err := p.read(ctx, p.Reader, types.NamespacedName{Namespace: namespace, Name: name})
		if err != nil {
			return nil, nil, err
		}
		replica := found.replica()
		replica.Switchable = replica.Switchable && i > 0
		domains = append(domains, found)
		lineup = append(lineup, replica)
	}
	return domains, lineup, nil
}

func (r *report) replica() platform.Replica {
	status, open := r.domain.Status, protocol.Answer(r.domain) == nil
	replica := platform.Replica{Name: r.domain.Name, On: !r.off(), Size: protocol.Size(status.Size)}
	replica.Serving = replica.On && status.State == v1alpha1.XenDomainRunning
	// A request would replace one that is open. The agent neither starts nor stops a domain without a config file.
	grant, _ := protocol.Grant(r.host, client.ObjectKeyFromObject(r.domain))
	atRest := status.State == v1alpha1.XenDomainRunning || status.State == v1alpha1.XenDomainStopped
	replica.Switchable = atRest && !open && r.silence == "" && grant.ConfigFile != ""
	return replica
}

// off reports whether the domain has been asked to stop, or else does not run and has not been asked to.
func (r *report) off() bool {
	if asked := r.domain.Spec.RunState; asked != "" && protocol.Answer(r.domain) == nil {
		return asked == v1alpha1.XenRunStateStopped
	}
	state := r.domain.Status.State
	return state != v1alpha1.XenDomainRunning && state != v1alpha1.XenDomainTransitioning
}

// refusedSwitch is the agent's reason for not carrying out the last request, if that was a start or a stop.
func (r *report) refusedSwitch() *platform.Refusal {
	asked, answer := r.domain.Spec.RunState, protocol.Answer(r.domain)
	if asked != v1alpha1.XenRunStateRunning && asked != v1alpha1.XenRunStateStopped || answer == nil ||
		answer.Status != metav1.ConditionFalse {
		return nil
	}
	return fault.New(fault.Reason(answer.Reason), "%s: %s", r.domain.Name, answer.Message)
}

func (p *Platform) switchPower(ctx context.Context, seen *report, on bool) error {
	machine := platform.Machine{NamespacedName: client.ObjectKeyFromObject(seen.domain)}
	return p.request(ctx, machine, func(found *report) (*v1alpha1.XenDomainSpec, error) {
		if found.off() != on {
			return nil, nil
		}
		request := &v1alpha1.XenDomainSpec{RunState: v1alpha1.XenRunStateRunning, NotAfter: p.notAfter()}
		if !on {
			request.RunState, request.Boot = v1alpha1.XenRunStateStopped, found.domain.Status.Boot
		}
		return request, nil
	})
}

// inspectListed describes an entry's own domain and its standbys.
func (p *Platform) inspectListed(
	ctx context.Context, namespace string, vm v1alpha1.VM,
) (machines []platform.Machine, err error) {
	for _, name := range slices.Sorted(slices.Values(platform.Listed(vm))) {
		found, err := p.latest(ctx, types.NamespacedName{Namespace: namespace, Name: name})
		if err != nil {
			return nil, err
		}
		machine := found.machine(vm)
		// A standby that is off, or going off, must not hold up the others, even if its host is silent.
		if name != vm.Xen.Domain && found.off() && machine.Progress != platform.Stopped {
			machine.Progress, machine.Detail = platform.Stopped, "the standby is off, or has been asked to stop"
		}
		machines = append(machines, machine)
	}
	return machines, nil
}
