package platform

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
)

// Mover migrates running VMs between hosts. No method waits for a migration to end.
type Mover interface {
	// Hosts returns the hosts that are known to be up, sorted by name. At rest it makes no API call.
	Hosts(ctx context.Context) ([]Host, error)

	// Prospects says where each machine may go, in the same order. Rules among these machines come back
	// as bonds, as both ends may move; rules that involve any other workload narrow the targets.
	Prospects(ctx context.Context, wishes []Wish) ([]Prospect, error)

	// Move migrates a machine to a host that has room for it at size. Where a resize is a migration,
	// the machine arrives at that size; elsewhere it keeps its own. Move checks fresh state first, and gives
	// a *Refusal, having written nothing, if the move cannot be made. Asking twice moves once.
	Move(ctx context.Context, machine Machine, host string, size resources.Size) error

	// Follow tells from fresh state how a move from one host to another stands, with a detail for users.
	Follow(ctx context.Context, machine types.NamespacedName, from, to string) (Outcome, string, error)

	// Abort ends a machine's move as far as that is safe, and clears what a failed one left behind.
	// It leaves alone a migration that someone else asked for.
	Abort(ctx context.Context, machine types.NamespacedName) error

	// Migrations lists from fresh state the moves that CoTuner asked for in any namespace:
	// all that are under way, and those that have arrived as far as the platform remembers them.
	Migrations(ctx context.Context) ([]Migration, error)
}

// Host is a physical machine.
type Host struct {
	Name string
	// Capacity is the hardware that workloads can use.
	Capacity resources.Size
	// Room is what may be reserved in all, and Free what is left of it. CPU is reserved in the platform's
	// own terms, which overcommit it.
	Room, Free resources.Size
	// Guests holds what each VM reserves.
	Guests map[types.NamespacedName]resources.Size
	// Usage gives the cores that the Guests use together, with $window left to fill in. It is empty if there are none.
	Usage v1alpha1.WindowedQuery
	// Background is the CPU, in millicores, that all else on the host is taken to use.
	Background int64
}

// Wish is a machine and the size that it should have room for.
type Wish struct {
	Machine Machine
	Size    resources.Size
}

// Prospect is what bears on moving one machine.
type Prospect struct {
	// Size is as much of the wish as room alone could grant, and never less than the present size.
	Size resources.Size
	// Holds is what the machine reserves where it is, and Needs what it would on another host, at Size.
	// If it grows in place, Holds is at Size too.
	Holds, Needs resources.Size
	// GrowsByMoving means that a resize is a migration.
	GrowsByMoving bool
	// Targets are the other hosts that are open to it, however full they are.
	Targets []string
	Bonds   []Bond
	// Pinned, if not nil, says why the machine cannot move at all.
	Pinned *Refusal
	// Deadline is how long a move may take.
	Deadline time.Duration
}

// Bond keeps a machine away from another.
type Bond struct {
	Other types.NamespacedName
	// Topology is a way to group hosts, such as by zone, and Domains names each host's group.
	// A host that it lacks is in a group of its own.
	Topology string
	Domains  map[string]string
}

// Outcome is how a move stands.
type Outcome string

// The outcomes.
const (
	UnderWay Outcome = "UnderWay"
	Arrived  Outcome = "Arrived"
	// Elsewhere machines have moved, but not to the host that was asked for.
	Elsewhere Outcome = "Elsewhere"
	// Failed moves have ended with the machine where it was, or no longer running.
	Failed Outcome = "Failed"
)

// Migration is a move as the platform's own objects record it.
type Migration struct {
	Machine types.NamespacedName
	To      string
	// Ended is zero while it is under way.
	Ended time.Time
}
