package kubevirt

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"cotuner.io/cotuner/internal/platform"
)

var _ platform.Booker = (*Platform)(nil)

// Book implements platform.Booker. The scheduler chooses the node and knows of no booking. So the next pod needs
// one node that holds it whichever of the others' pods land there, and must itself be unable to land in their room.
func (p *Platform) Book(
	ctx context.Context, disruption platform.Disruption, others platform.Bookings,
) (platform.Booking, bool, error) {
	s, err := p.load(ctx, p.cached, disruption.Machine.NamespacedName, disruption.Machine.Target)
	if err != nil || s.vmi == nil {
		return platform.Booking{}, false, explain(err)
	}
	launcher := s.pods.launcher(s.vmi)
	by := live
	if disruption.Restart {
		by = restart
	}
	need := s.footprint(launcher, by).at(disruption.Size)
	nodes := s.destinations(disruption, launcher)
	followed := s.pods.follow(others)
	booking := platform.Booking{Anywhere: len(nodes) > 1, Amounts: need.byName(), Replaces: launcher.Name}
	// A VM that cannot migrate may be tied to its node by a local disk.
	tied := disruption.Restart && launcher.node != "" && !s.vmi.IsMigratable()

	var awaited string
	var mostLeft int64
	for _, node := range nodes {
		free := s.freeOn(node)
		if node.Name == launcher.node {
			free = free.plus(1, launcher.takes)
		}
		room := roomOn(node.Name, free, followed)
		switch fits := room.unbooked.covers(need); {
		case !room.vacated.covers(need):
		case !fits && room.booked:
			booking.Host = node.Name
			return booking, true, nil
		case tied && node.Name != launcher.node:
		case !fits:
			awaited = node.Name
		case room.unbooked[memoryRequest] > mostLeft:
			booking.Host, mostLeft = node.Name, room.unbooked[memoryRequest]
		}
	}
	if booking.Host != "" {
		return booking, false, nil
	}
	booking.Host = awaited
	return booking, awaited != "", nil
}

// destinations returns the nodes that the VM's next pod could be put on, however full they are.
func (s *state) destinations(disruption platform.Disruption, launcher *pod) []*corev1.Node {
	admits := s.admission(launcher)
	repelled, repelledByItself := s.antiAffinity()
	var nodes []*corev1.Node
	for i := range s.nodes {
		node := &s.nodes[i]
		open := admits(node) && !repelled.covers(node)
		chosen := disruption.Host == "" || disruption.Host == node.Name
		apart := node.Name != s.vmi.Status.NodeName && !repelledByItself.covers(node)
		if open && (disruption.Restart || chosen && apart) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// otherBooking is another VM's booking, with how far that VM has come.
type otherBooking struct {
	platform.Booking

	need amounts
	// leaving is the pod that it replaces, and arrived the one that follows. Either may be empty.
	leaving, arrived *pod
}

func (x *podIndex) follow(bookings platform.Bookings) []otherBooking {
	followed := make([]otherBooking, 0, len(bookings))
	for vm, booking := range bookings {
		other := otherBooking{Booking: booking, leaving: &pod{}, arrived: &pod{}}
		for kind, name := range requestNames {
			other.need[kind] = booking.Amounts[string(name)]
		}
		for _, launcher := range x.launchersIn(vm.Namespace) {
			switch {
			case launcher.vm != vm.Name:
			case launcher.Name == booking.Replaces:
				other.leaving = launcher
			default:
				other.arrived = launcher
			}
		}
		// A VM that has shrunk keeps its old room where it has arrived, in case it must go back.
		if other.arrived.node != "" {
			other.Host, other.Anywhere = other.arrived.node, false
		}
		followed = append(followed, other)
	}
	return followed
}

// nodeRoom is what a node has free in view of the bookings of others.
type nodeRoom struct {
	// unbooked is what stays free if every pod that can land there does.
	unbooked amounts
	// vacated is what is free if the pods that are being replaced leave and no others come.
	vacated amounts
	// booked means that another VM counts on this very node for room that it has not taken.
	booked bool
}

func roomOn(node string, free amounts, followed []otherBooking) nodeRoom {
	room := nodeRoom{unbooked: free, vacated: free}
	for _, other := range followed {
		room.vacated = room.vacated.plus(1, other.leaving.takesOn(node))
	}
	for _, other := range followed {
		if other.Host != node && (!other.Anywhere || !room.vacated.covers(other.need)) {
			continue
		}
		held := other.leaving.takesOn(node).plus(1, other.arrived.takesOn(node))
		for kind := range other.need {
			room.unbooked[kind] -= max(other.need[kind]-held[kind], 0)
		}
		room.booked = room.booked || other.Host == node && !other.arrived.takesOn(node).covers(other.need)
	}
	return room
}

func (p *pod) takesOn(node string) amounts {
	if p.node != node {
		return amounts{}
	}
	return p.takes
}

// byName returns the amounts that a pod takes from its node.
func (a amounts) byName() map[string]int64 {
	named := map[string]int64{}
	for kind, name := range requestNames {
		if a[kind] > 0 {
			named[string(name)] = a[kind]
		}
	}
	return named
}
