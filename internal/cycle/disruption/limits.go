package disruption

import (
	"slices"

	"cotuner.io/cotuner/internal/fault"
)

// Limits bound what may be under way at once, over all VMClusters and shards.
type Limits struct {
	RestartsPerNamespace, Restarts int
	// Migrations includes the Moves.
	Migrations, Moves int
}

// DefaultLimits returns the limits that hold unless an administrator sets others.
func DefaultLimits() Limits {
	return Limits{RestartsPerNamespace: 1, Restarts: 3, Migrations: 4, Moves: 2}
}

// reasonLimit is the reason of a request that waits for a limit, or for its turn at one.
const reasonLimit = "DisruptionLimit"

// usage counts what is under way.
type usage struct {
	restartsIn                  map[string]int
	restarts, migrations, moves int
}

func usageOf(permits []permit) *usage {
	used := &usage{restartsIn: map[string]int{}}
	for _, p := range permits {
		used.add(p.Machine, p.Kinds...)
	}
	return used
}

func (u *usage) add(machine machineID, kinds ...Kind) {
	if slices.Contains(kinds, Restart) {
		u.restarts++
		u.restartsIn[machine.Namespace]++
	}
	if slices.Contains(kinds, Migration) || slices.Contains(kinds, Move) {
		u.migrations++
	}
	if slices.Contains(kinds, Move) {
		u.moves++
	}
}

// reached returns the limit that one more disruption would break, if there is one.
func (l Limits) reached(used *usage, t ticket) *fault.Fault {
	rescue := t.Rescue && t.Kind != Move
	inNamespace := used.restartsIn[t.Machine.Namespace]
	switch {
	case t.Kind == Restart && inNamespace >= l.RestartsPerNamespace:
		return fault.New(reasonLimit, "other restarts in this namespace go first; the chart's "+
			"disruption.restartsPerNamespace allows %d at a time", l.RestartsPerNamespace)
	case t.Kind == Restart:
		return clusterLimit("restarts", used.restarts, l.Restarts, rescue)
	case t.Kind == Move && used.moves >= l.Moves:
		return fault.New(reasonLimit, "other moves go first; the chart's maxConcurrentMoves allows %d at a time",
			l.Moves)
	}
	return clusterLimit("migrations", used.migrations, l.Migrations, rescue)
}

// clusterLimit keeps the last of several slots for rescues.
func clusterLimit(name string, used, limit int, rescue bool) *fault.Fault {
	const text = "other %[1]s in the cluster go first; the chart's disruption.%[1]s allows %[2]d at a time"
	switch {
	case used >= limit:
		return fault.New(reasonLimit, text, name, limit)
	case !rescue && limit > 1 && used == limit-1:
		return fault.New(reasonLimit, text+", and the last is kept for a VM in need", name, limit)
	}
	return nil
}
