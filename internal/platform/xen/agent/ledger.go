package agent

import (
	"maps"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/platform/xen/xl"
	"cotuner.io/cotuner/internal/resources"
)

// returnGrace is how long a domain that vanished is expected back. A reboot destroys a domain
// before it builds the next, and for that moment its memory looks free.
const returnGrace = 30 * time.Second

// ledger holds what each domain on the host, granted or not, has been promised, by UUID.
type ledger map[string]promise

type promise struct {
	size resources.Size
	seen time.Time
}

func (l *ledger) update(domains []xl.Domain, now time.Time) {
	if *l == nil {
		*l = ledger{}
	}
	for _, domain := range domains {
		earlier, known := (*l)[domain.UUID]
		switch {
		case domain.Dying:
		case domain.Configured, domain.Stub:
			(*l)[domain.UUID] = promise{size: sizeOf(domain).Max(targetOf(domain)), seen: now}
		case known && domain.CPUTime > 0:
			// It runs, but xl cannot read its target, as when an HVM guest's QEMU hangs.
			(*l)[domain.UUID] = promise{size: sizeOf(domain).Max(earlier.size), seen: now}
		}
	}
	maps.DeleteFunc(*l, func(_ string, p promise) bool { return now.Sub(p.seen) > returnGrace })
}

func (l ledger) expects(uuid string) bool {
	_, ok := l[uuid]
	return ok
}

// spare is what the host has left once it has kept its reserve and every promise. It can be negative.
func (l ledger) spare(snapshot xl.Snapshot, spec v1alpha1.XenHostSpec) resources.Size {
	spare := resources.Size{
		CPU:    (snapshot.Host.CPUs*core - spec.Reserve.CPU.MilliValue()) * int64(spec.CPUOvercommit),
		Memory: snapshot.Host.FreeMemory - protocol.MiB(*spec.Reserve.Memory),
	}
	held := map[string]int64{}
	unknown := false
	for _, domain := range snapshot.Domains {
		held[domain.UUID] += sizeOf(domain).Memory
		unknown = unknown || !domain.Dying && !l.expects(domain.UUID)
	}
	for uuid, promise := range l {
		spare.CPU -= promise.size.CPU
		spare.Memory -= max(0, promise.size.Memory-held[uuid])
	}
	if unknown {
		// A domain that is being built, and whose target xl cannot show yet, may need all the rest.
		spare.Memory = min(spare.Memory, 0)
	}
	return spare
}
