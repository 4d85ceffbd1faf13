package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/platform/xen/xl"
	"cotuner.io/cotuner/internal/resources"
)

// core is one CPU, in millicores.
const core = 1000

// guest is a grant and what was found for it on the host.
type guest struct {
	// Domain is set if the guest is running or paused.
	xl.Domain
	grant v1alpha1.XenGrant
	uuid  string
	state v1alpha1.XenDomainState
	// absent means that no domain has the UUID, though one may yet come back.
	absent bool
	boot   string
	// handsOff says why the guest must not be written to.
	handsOff *platform.Refusal
	// memoryUsed is set while the guest's report is fresh.
	memoryUsed *int64
}

var (
	xapi = fault.New("ManagedByXapi",
		"xapi manages this host and would override any change made with xl, so the agent only reports")
	libvirt = fault.New("ManagedByLibvirt",
		"libvirt manages this domain and would override any change made with xl, so the agent only reports")
	grantedTwice = fault.New("GrantedTwice",
		"two grants of the XenHost lead to this domain; ask the host's administrator to remove one")
)

func xlName(grant v1alpha1.XenGrant) string { return cmp.Or(grant.XLName, grant.Name) }

// resolve finds the domain of each grant.
func (p *pass) resolve(domains []xl.Domain) []*guest {
	// A dying domain may stay listed for ever, beside its successor.
	domains = slices.DeleteFunc(slices.Clone(domains), func(domain xl.Domain) bool { return domain.Dying })
	var guests []*guest
	grants := map[string]int{}
	for _, grant := range p.host.Spec.Domains {
		guest := &guest{grant: grant, uuid: p.identify(grant, domains)}
		guests = append(guests, guest)
		grants[guest.uuid]++
		p.locate(guest, domains)
	}
	for _, guest := range guests {
		switch {
		case p.xen.Xapi:
			guest.handsOff = xapi
		case guest.uuid != "" && grants[guest.uuid] > 1:
			guest.handsOff = grantedTwice
		case guest.Configured && p.Driver.OwnedByLibvirt(guest.Domain):
			guest.handsOff = libvirt
		}
	}
	return guests
}

// identify gives the UUID of a grant's domain. When no domain has the name, as during a reboot or
// after a rename, it is the one found before, as the XenHost records it: tenants cannot write there.
func (p *pass) identify(grant v1alpha1.XenGrant, domains []xl.Domain) string {
	if grant.UUID != "" {
		return strings.ToLower(grant.UUID)
	}
	for _, domain := range domains {
		if name, _ := travelling(domain.Name); name == xlName(grant) {
			return domain.UUID
		}
	}
	for _, bound := range p.host.Status.Domains {
		if bound.Name == grant.Name && bound.XLName == xlName(grant) {
			return bound.UUID
		}
	}
	return ""
}

// travelling removes the suffix that xl gives a domain's name at either end of a migration.
func travelling(name string) (string, bool) {
	if plain, ok := strings.CutSuffix(name, "--incoming"); ok {
		return plain, true
	}
	return strings.CutSuffix(name, "--migratedaway")
}

func (p *pass) locate(guest *guest, domains []xl.Domain) {
	var found []xl.Domain
	for _, domain := range domains {
		if domain.UUID == guest.uuid {
			found = append(found, domain)
		}
	}
	guest.absent = len(found) == 0
	switch {
	case guest.absent && !p.ledger.expects(guest.uuid):
		guest.state = v1alpha1.XenDomainStopped
	case len(found) != 1 || inTransition(found[0]):
		guest.state = v1alpha1.XenDomainTransitioning
	default:
		guest.Domain, guest.state = found[0], v1alpha1.XenDomainRunning
		guest.boot = fmt.Sprintf("%s/%d/%.8s", guest.uuid, guest.ID, p.xen.Boot)
		if guest.Paused {
			guest.state = v1alpha1.XenDomainPaused
		}
	}
}

func inTransition(domain xl.Domain) bool {
	_, moving := travelling(domain.Name)
	neverRan := domain.Paused && domain.CPUTime == 0
	return moving || neverRan || domain.Shutdown || domain.OnlineVCPUs == 0 || !domain.Configured
}

// memorySlack is how far a guest's allocation may be from its target when the balloon is at rest.
const memorySlack = 4

// sizeOf is what a domain has.
func sizeOf(domain xl.Domain) resources.Size {
	size := resources.Size{CPU: capped(domain, domain.OnlineVCPUs), Memory: domain.Memory}
	if gap := domain.TargetMemory - domain.Memory; -memorySlack <= gap && gap <= memorySlack+domain.VideoMemory {
		size.Memory = domain.TargetMemory
	}
	return size
}

// targetOf is what a domain has once its guest has followed all that was set.
func targetOf(domain xl.Domain) resources.Size {
	return resources.Size{CPU: capped(domain, domain.VCPUs), Memory: domain.TargetMemory}
}

func capped(domain xl.Domain, vcpus int64) int64 {
	if domain.Cap == 0 || !domain.CanCap() {
		return vcpus * core
	}
	return min(vcpus*core, domain.Cap*protocol.CapStep)
}
