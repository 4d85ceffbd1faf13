package platform

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform/gitops"
	"cotuner.io/cotuner/internal/resources"
)

// Scaler starts and stops the machines behind an entry that has replicas. No method waits for a machine.
// Both read fresh state, give a *Refusal if the entry cannot be scaled, and keep added up to date.
type Scaler interface {
	// Fleet says how many machines there are and could be. It writes nothing.
	Fleet(ctx context.Context, namespace string, vm v1alpha1.VM, added *Added) (Fleet, error)

	// Scale asks for count machines to run, from 1 to Fleet.Most. Asking twice is harmless.
	Scale(ctx context.Context, namespace string, vm v1alpha1.VM, count int64, added *Added) error
}

// Fleet is the machines of an entry, counted.
type Fleet struct {
	// Wanted counts those that run or have been asked to, and Most adds those that could be started.
	Wanted, Most int64
	// Starting names the wanted ones that do not serve yet.
	Starting []string
	// NewSize is what the next machine starts with. It is zero if there is none, or if it has never been seen.
	NewSize resources.Size
	// BootDeadline is how long a start may take before it counts as failed.
	BootDeadline time.Duration
	// Refused says why an earlier start or stop came to nothing, if the platform knows.
	Refused *Refusal
	// Shared says who else manages the fields that scaling writes, for each object that has any.
	Shared []gitops.Shared
}

// Added records the pool members that CoTuner created, which are the only ones that it lets a pool delete.
// The caller stores it. If it is lost, they are halted instead.
type Added struct {
	// Members has an empty UID for a member that has not appeared yet.
	Members map[string]types.UID `json:"members,omitempty"`
	// Generation is the pool's after CoTuner last scaled it. Past it, a new member may be someone else's.
	Generation int64 `json:"generation,omitempty"`
}

// Replica is a machine as scaling sees it.
type Replica struct {
	Name string
	// On means that it runs or has been asked to, and Serving that it is also ready.
	On, Serving bool
	// Switchable means that CoTuner may start it if it is off, or stop it if it is on.
	Switchable bool
	// Size is what it would start with.
	Size resources.Size
}

// Lineup is an entry's machines in the order in which they are started.
type Lineup []Replica

// Fleet counts the machines.
func (l Lineup) Fleet(bootDeadline time.Duration) Fleet {
	fleet := Fleet{BootDeadline: bootDeadline}
	for _, r := range l {
		switch {
		case r.On:
			fleet.Wanted++
			if !r.Serving {
				fleet.Starting = append(fleet.Starting, r.Name)
			}
		case r.Switchable:
			fleet.Most++
			if fleet.Most == 1 {
				fleet.NewSize = r.Size
			}
		}
	}
	fleet.Most += fleet.Wanted
	return fleet
}

// Toward returns the indexes of the machines to start or stop, to come as near to count as they allow.
// The first to stop are those that do not serve, and then the last in line, down to count that serve.
func (l Lineup) Toward(count int64) (start, stop []int) {
	fleet := l.Fleet(0)
	surplus, serving := int(fleet.Wanted-count), int(fleet.Wanted)-len(fleet.Starting)
	for i, r := range l {
		if !r.On && r.Switchable && len(start) < -surplus {
			start = append(start, i)
		}
	}
	for i, r := range slices.Backward(l) {
		if r.On && r.Switchable && !r.Serving && len(stop) < surplus {
			stop = append(stop, i)
		}
	}
	for i, r := range slices.Backward(l) {
		if r.On && r.Switchable && r.Serving && serving > int(count) {
			stop = append(stop, i)
			serving--
		}
	}
	return start, stop
}

// Check refuses a count that the fleet cannot have.
func (f Fleet) Check(count int64) error {
	if count < 1 || count > f.Most {
		return fault.New("CountOutOfReach", "%d machines were asked for, and from 1 to %d can run; "+
			"add standby machines, or mend those that cannot start", count, f.Most)
	}
	return nil
}

// Listed names the machines of an entry that is not a pool: its own, and then its standbys.
func Listed(vm v1alpha1.VM) []string {
	names := []string{vm.Target().Machine}
	if vm.Replicas != nil {
		names = append(names, vm.Replicas.Standby...)
	}
	return names
}

// MemberName is the name that a pool gives its member with an index.
func MemberName(pool string, index int) string { return fmt.Sprintf("%s-%d", pool, index) }
