package xen

import (
	"context"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
)

var _ platform.Booker = (*Platform)(nil)

// The amounts of a booking, in millicores and MiB.
const (
	bookedCPU    = "cpu"
	bookedMemory = "memory"
)

// Book implements platform.Booker. An agent keeps count of its own host, but learns of a domain from another host
// only as it arrives. A booking counts in full until it ends, even once the host's report shows it too.
func (p *Platform) Book(
	ctx context.Context, disruption platform.Disruption, others platform.Bookings,
) (platform.Booking, bool, error) {
	found, err := p.read(ctx, p.Client, disruption.Machine.NamespacedName)
	if err != nil {
		return platform.Booking{}, false, err
	}
	// The cache could miss a domain whose booking has just ended.
	up, err := p.hostsUp(ctx, p.Reader)
	if err != nil {
		return platform.Booking{}, false, err
	}
	host := found.domain.Status.Host
	need := disruption.Size.Minus(promised(found.domain.Status))
	if disruption.Host != "" && disruption.Host != host {
		host = disruption.Host
		need = found.prospect(platform.Wish{Machine: disruption.Machine, Size: disruption.Size}, up).Needs
	}
	if up[host] == nil {
		return platform.Booking{}, false, nil
	}
	spare := protocol.Size(up[host].Status.Spare)
	unbooked := spare
	for _, other := range others {
		if other.Host == host {
			unbooked.CPU -= other.Amounts[bookedCPU]
			unbooked.Memory -= other.Amounts[bookedMemory]
		}
	}
	amounts := map[string]int64{bookedCPU: max(need.CPU, 0), bookedMemory: max(need.Memory, 0)}
	contested := protocol.Room(host, need, spare) == nil && protocol.Room(host, need, unbooked) != nil
	return platform.Booking{Host: host, Amounts: amounts}, contested, nil
}
