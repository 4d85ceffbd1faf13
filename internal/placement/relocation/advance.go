package relocation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// Outcome is what has become of a move.
type Outcome string

// The outcomes.
const (
	Started Outcome = "Started"
	// Dropped moves were never begun, as they no longer held.
	Dropped   Outcome = "Dropped"
	Arrived           = Outcome(platform.Arrived)
	Elsewhere         = Outcome(platform.Elsewhere)
	Failed            = Outcome(platform.Failed)
)

// Event is something to tell the user, once.
type Event struct {
	Move

	Outcome Outcome
	Detail  string
}

// Report is the result of one call to Advance.
type Report struct {
	// Busy asks for another call soon, and Waiting says what for.
	Busy    bool
	Waiting string
	Events  []Event
}

const (
	// abortGrace is how long a move that was called off is followed further.
	abortGrace = 2 * time.Minute
	// vacateGrace is how long the room that a move has left may take to show as free.
	vacateGrace = time.Minute
)

// Advance follows the move that is under way, or else begins the next one. It never waits, and never changes a size.
// If its change to the state is lost, the next call finds the move on the platform and goes on with it.
func (r *Relocator) Advance(ctx context.Context, c Cluster) (Report, error) {
	state := c.State
	if state.Moving != nil {
		return r.follow(ctx, c)
	}
	next := state.next()
	if next < 0 {
		return Report{}, nil
	}
	move := state.Plan[next]
	i := slices.IndexFunc(c.Machines, func(m Machine) bool { return keyOf(m.Machine) == move.key() })
	if i < 0 {
		return state.drop(move, "the VM no longer runs"), nil
	}
	waiting, err := r.begin(ctx, c, next, c.Machines[i].Machine)
	if refusal, refused := errors.AsType[*platform.Refusal](err); refused {
		if refusal.Reason != fault.NoRoom || !state.justMoved(r.Clock.Now()) {
			return state.drop(move, refusal.Message), nil
		}
		waiting, err = "the room that the last move left is not free yet", nil
	}
	if err != nil || waiting != "" {
		return Report{Busy: true, Waiting: waiting}, err
	}
	return Report{Busy: true, Waiting: move.Machine + " is moving to " + move.To, Events: []Event{{Move: move, Outcome: Started}}}, nil
}

// Resize gives a machine a size in the same migration as its planned move, if it has one that can begin now.
// If it reports false, nothing was done, and the caller resizes the machine as usual.
func (r *Relocator) Resize(ctx context.Context, c Cluster, machine platform.Machine, size resources.Size) (shared bool, err error) {
	state := c.State
	i := slices.IndexFunc(state.Plan, func(move Move) bool { return move.key() == keyOf(machine) && move.From == machine.Host && !move.Xen })
	if i < 0 {
		return false, nil
	}
	if state.Moving == nil {
		state.Plan[i].Size, state.Plan[i].WithResize = size, true
		waiting, err := r.begin(ctx, c, i, machine)
		if _, refused := errors.AsType[*platform.Refusal](err); !refused && waiting == "" {
			return err == nil, err
		}
	}
	// A resize does not queue behind moves. It lands where the scheduler likes, which the rest of the plan did not foresee.
	state.dropPlan()
	return false, nil
}

// Cancel drops the plan, and calls off the move that is under way.
func (r *Relocator) Cancel(ctx context.Context, c Cluster) error {
	state := c.State
	// If placement comes back, it starts with a search.
	state.Plan, state.Hot, state.Note, state.Unfinished = nil, nil, "", len(state.Machines) > 0
	if moving := state.Moving; moving != nil {
		if err := r.mover(moving.Xen).Abort(ctx, moving.name()); err != nil {
			return err
		}
		state.Moving = nil
	}
	return nil
}

// next is the index of the first move that does not wait for a resize.
func (s *State) next() int {
	return slices.IndexFunc(s.Plan, func(move Move) bool { return !move.WithResize })
}

func (s *State) drop(move Move, why string) Report {
	s.dropPlan()
	return Report{Events: []Event{{Move: move, Outcome: Dropped, Detail: why}}}
}

func (s *State) justMoved(now time.Time) bool {
	for _, rest := range s.Machines {
		if now.Sub(rest.Since) < vacateGrace {
			return true
		}
	}
	return false
}

// begin starts one of the plan's moves, or says what it waits for. A *Refusal means that the move no longer holds.
func (r *Relocator) begin(ctx context.Context, c Cluster, index int, machine platform.Machine) (waiting string, err error) {
	r.starting.Lock()
	defer r.starting.Unlock()
	state, move, now := c.State, c.State.Plan[index], r.Clock.Now()
	here, err := r.mover(move.Xen).Migrations(ctx)
	if err != nil {
		return "", err
	}
	begun := machine.Host == move.To || slices.ContainsFunc(here, func(m platform.Migration) bool {
		return m.Machine == move.name() && m.To == move.To && m.Ended.IsZero()
	})
	if !begun {
		if refusal := c.outdated(move, machine, here, now); refusal != nil {
			return "", refusal
		}
		there, err := r.mover(!move.Xen).Migrations(ctx)
		if err != nil {
			return "", err
		}
		if running := underWay(here) + underWay(there); running >= r.MaxMoves {
			return fmt.Sprintf("%d moves are under way, and --max-concurrent-moves is %d", running, r.MaxMoves), nil
		}
		if err := r.mover(move.Xen).Move(ctx, machine, move.To, move.Size); err != nil {
			return "", err
		}
	}
	state.Moving, state.Plan = &Journey{Move: move, Started: now, Deadline: now.Add(move.Patience)}, slices.Delete(state.Plan, index, index+1)
	state.rest(move.key(), Rest{Since: now, Failures: state.Machines[move.key()].Failures})
	return "", nil
}

// outdated refuses a move whose grounds have changed. The platform checks room and rules itself.
func (c Cluster) outdated(move Move, machine platform.Machine, migrations []platform.Migration, now time.Time) *platform.Refusal {
	var why string
	switch {
	case now.Sub(c.State.Planned) > planLife:
		why = "the measurements behind the plan are too old"
	case machine.Host != move.From:
		why = "the VM has moved to " + machine.Host + " meanwhile"
	case !move.Xen && !move.WithResize && machine.Size != move.Size:
		why = "the VM was resized meanwhile"
	case c.contested(migrations, move.To, c.State.Planned.Add(-c.Window)):
		why = "a VM of another VMCluster has gone to " + move.To + " since its load was measured"
	default:
		return nil
	}
	return &platform.Refusal{Reason: "Outdated", Message: why}
}

func underWay(migrations []platform.Migration) (count int) {
	for _, migration := range migrations {
		if migration.Ended.IsZero() {
			count++
		}
	}
	return count
}

// unsettled reports whether this is the move's machine, and the caller does not yet see it at work on its new host.
func (m Move) unsettled(machine Machine) bool {
	return keyOf(machine.Machine) == m.key() && (machine.Host != m.To || machine.Progress == platform.Pending)
}

func (r *Relocator) follow(ctx context.Context, c Cluster) (Report, error) {
	state, moving, now := c.State, c.State.Moving, r.Clock.Now()
	mover := r.mover(moving.Xen)
	outcome, detail, err := mover.Follow(ctx, moving.name(), moving.From, moving.To)
	if err != nil {
		return Report{Busy: true}, err
	}
	if outcome == platform.UnderWay && now.Before(moving.Deadline) {
		return Report{Busy: true, Waiting: moving.Machine + ": " + detail}, nil
	}
	if outcome == platform.Arrived && now.Before(moving.Deadline) && slices.ContainsFunc(c.Machines, moving.unsettled) {
		return Report{Busy: true, Waiting: moving.Machine + " has arrived, and is not ready yet"}, nil
	}
	if outcome != platform.Arrived {
		if err := mover.Abort(ctx, moving.name()); err != nil {
			return Report{Busy: true}, err
		}
	}
	if outcome == platform.UnderWay && !moving.Aborted {
		moving.Aborted, moving.Deadline = true, now.Add(abortGrace)
		return Report{Busy: true, Waiting: moving.Machine + ": the move is overdue, and is being called off"}, nil
	}
	if outcome == platform.UnderWay || outcome == platform.Failed && moving.Aborted {
		outcome, detail = platform.Failed, fmt.Sprintf("it did not arrive within %s, and was called off", moving.Patience)
	}

	rest := Rest{Since: now}
	if outcome != platform.Arrived {
		// The later moves counted on this one.
		rest.Failures, state.Unfinished = state.Machines[moving.key()].Failures+1, true
		state.dropPlan()
	}
	state.rest(moving.key(), rest)
	// The hosts' heat was measured before the move.
	state.Moving, state.Hot = nil, nil
	return Report{Busy: state.next() >= 0, Events: []Event{{Move: moving.Move, Outcome: Outcome(outcome), Detail: detail}}}, nil
}
