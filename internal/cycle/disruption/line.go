package disruption

import (
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/fault"
)

const (
	// askNoted is how old the record of a waiter's last request must be for a new one to be worth a write.
	askNoted = time.Minute
	// Others wait for a waiter for twice the time between its requests, within these bounds.
	// A rescue never waits for more than the least.
	leastPatience = 3 * time.Minute
	mostPatience  = 30 * time.Minute
	// placeKept is how long a waiter that has stopped asking can come back to its place.
	placeKept = 2 * time.Hour
)

// ticket is what decides a request's turn.
type ticket struct {
	Machine machineID `json:"machine"`
	Kind    Kind      `json:"kind"`
	Rescue  bool      `json:"rescue,omitempty"`
}

// sameLimit reports whether two requests count against one cluster-wide limit.
func (t ticket) sameLimit(other ticket) bool { return (t.Kind == Restart) == (other.Kind == Restart) }

// waiter is a request that was refused. Others wait for it only during its term.
type waiter struct {
	ticket
	term
	// Aside marks one that no limit holds back, so that it takes no slot from those behind it.
	Aside bool `json:"aside,omitempty"`
	// Awaits is the host or budget that it last lacked, where it still goes first.
	Awaits resourceID `json:"awaits,omitempty"`
}

// resourceID stands for a host or a budget in a few bytes. Two that collide only share a line.
type resourceID string

func hostID(machine machineID, host string) resourceID {
	return checksum("host", machine.Platform, host)
}

func budgetID(machine machineID, name string) resourceID {
	return checksum("budget", machine.Platform, machine.Namespace, name)
}

func checksum(parts ...string) resourceID {
	return resourceID(fmt.Sprintf("%08x", crc32.ChecksumIEEE(fmt.Append(nil, parts))))
}

// place is a request's index in the line, or -1.
func (l *ledger) place(t ticket) int {
	return slices.IndexFunc(l.Line, func(w waiter) bool { return w.ticket == t })
}

// ahead returns the waiters that go before a request: rescues before savings, and otherwise by their places.
func (l *ledger) ahead(t ticket, now time.Time) []waiter {
	var ahead []waiter
	place := l.place(t)
	for i, w := range l.Line {
		earlier := place < 0 || i < place
		before := w.Rescue && !t.Rescue || w.Rescue == t.Rescue && earlier
		gone := w.lapsed(now) || t.Rescue && now.Sub(w.From) >= leastPatience
		if before && !gone && w.Machine != t.Machine {
			ahead = append(ahead, w)
		}
	}
	return ahead
}

// turn says which limit a request waits for, once those ahead of it have been given the slots that they can use.
func (l *ledger) turn(t ticket, limits Limits, now time.Time) *fault.Fault {
	if len(l.Permits) >= maxPermits {
		return fault.New(reasonLimit, "%d restarts and migrations are under way, the most that CoTuner runs",
			maxPermits)
	}
	used := usageOf(l.Permits)
	if reached := limits.reached(used, t); reached != nil {
		return reached
	}
	for _, w := range l.ahead(t, now) {
		switch {
		case w.Aside || !w.sameLimit(t):
		case w.Kind == Restart && used.restartsIn[w.Machine.Namespace] >= limits.RestartsPerNamespace:
			// It waits for its own namespace, which no slot here would change.
		case w.Rescue && !t.Rescue:
			value := "migrations"
			if t.Kind == Restart {
				value = "restarts"
			}
			return fault.New(reasonLimit, "a VM in need goes first at the chart's disruption.%s", value)
		case limits.reached(used, w.ticket) == nil:
			used.add(w.Machine, w.Kind)
		}
	}
	return limits.reached(used, t)
}

// awaited reports whether a waiter that goes before a request lacks a host or a budget.
func (l *ledger) awaited(t ticket, id resourceID, now time.Time) bool {
	return slices.ContainsFunc(l.ahead(t, now), func(w waiter) bool { return w.Awaits == id })
}

// wait gives a request a place or keeps the one that it has. With no resource to await, it waits for a limit.
func (l *ledger) wait(t ticket, awaits resourceID, now time.Time) {
	if l.place(t) < 0 && !l.join(t, now) {
		return
	}
	w := &l.Line[l.place(t)]
	if gap := now.Sub(w.From); gap >= askNoted {
		w.term = newTerm(now, min(max(2*gap, leastPatience), mostPatience))
	}
	w.Aside = awaits != ""
	if w.Aside {
		w.Awaits = awaits
	}
}

// join adds a request to the end of the line, if a place is free or can be freed.
func (l *ledger) join(t ticket, now time.Time) bool {
	l.leave(t)
	if len(l.Line) >= maxWaiters {
		i := l.leastEntitled(t, now)
		if i < 0 {
			return false
		}
		l.Line = slices.Delete(l.Line, i, i+1)
	}
	l.Line = append(l.Line, waiter{ticket: t, term: newTerm(now, leastPatience)})
	return true
}

// leastEntitled returns the place in a full line that a newcomer may take, or -1. That is the place of a waiter that
// has stopped asking, or else the last of the namespace that has the most, and for a rescue that of any saving.
func (l *ledger) leastEntitled(newcomer ticket, now time.Time) int {
	counts := map[string]int{}
	for i, w := range l.Line {
		if w.lapsed(now) {
			return i
		}
		counts[w.Machine.Namespace]++
	}
	weight := func(t ticket) int {
		if t.Rescue {
			return counts[t.Machine.Namespace]
		}
		return counts[t.Machine.Namespace] + maxWaiters
	}
	// Two namespaces with nearly equal shares must not take one place from each other in turn.
	found, most := -1, weight(newcomer)+1
	for i, w := range slices.Backward(l.Line) {
		if weight(w.ticket) > most {
			found, most = i, weight(w.ticket)
		}
	}
	return found
}

// leave takes a machine's request of one kind out of the line.
func (l *ledger) leave(t ticket) {
	l.Line = slices.DeleteFunc(l.Line, func(w waiter) bool { return w.Machine == t.Machine && w.Kind == t.Kind })
}

// serve takes a machine out of the line. Like requests of its namespace go to the end, so that namespaces take turns.
func (l *ledger) serve(t ticket) {
	place := l.place(t)
	var front, end []waiter
	for i, w := range l.Line {
		like := w.Machine.Namespace == t.Machine.Namespace && w.Kind == t.Kind && w.Rescue == t.Rescue
		switch {
		case w.Machine == t.Machine:
		case like && place >= 0 && i > place:
			end = append(end, w)
		default:
			front = append(front, w)
		}
	}
	l.Line = slices.Concat(front, end)
}
