package disruption

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

const (
	// These keep the ledger within the 256 KiB that an object's annotations may have, whatever the names.
	maxPermits  = 80
	maxWaiters  = 200
	maxPauses   = 48
	maxWhyBytes = 200

	// These bound what a caller with a wrong clock can block.
	longestPermit = 3 * time.Hour
	longestPause  = 24 * time.Hour
	// clockSkew is how far the clocks of shards may differ without one being taken to have jumped.
	clockSkew = 5 * time.Minute

	// everywhere stands for all namespaces in a pause.
	everywhere = "*"
)

// ledger is all that the gates of a cluster share.
type ledger struct {
	Permits []permit `json:"permits,omitempty"`
	// Line holds those that wait, in the order in which they are served.
	Line   []waiter `json:"line,omitempty"`
	Pauses []pause  `json:"pauses,omitempty"`
}

// machineID tells machines apart, as two platforms may use one name.
type machineID struct {
	Platform  string `json:"platform"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func idOf(machine platform.Machine) machineID {
	return machineID{Platform: machine.Target.Target().Platform, Namespace: machine.Namespace, Name: machine.Name}
}

// term is when an entry was written, and when it lapses.
type term struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

func newTerm(now time.Time, length time.Duration) term {
	return term{From: now.UTC(), Until: now.Add(length).UTC()}
}

// rewind starts a term afresh if the clock has since jumped back, so that it lasts no longer than was meant.
func (t *term) rewind(now time.Time) {
	if t.From.After(now.Add(clockSkew)) {
		*t = newTerm(now, t.Until.Sub(t.From))
	}
}

func (t term) lapsed(now time.Time) bool { return !now.Before(t.Until) }

// permit lets one machine be disturbed.
type permit struct {
	Machine machineID `json:"machine"`
	// Kinds has two only for a restart that is being undone by a migration.
	Kinds []Kind `json:"kinds"`
	term
	// Reprieved means that its term is the one that reprieve gave it.
	Reprieved bool `json:"reprieved,omitempty"`
	Goal      goal `json:"goal"`
	// Boot is the machine's when its room was booked.
	Boot    string           `json:"boot,omitempty"`
	Booking platform.Booking `json:"booking,omitzero"`
}

// reprieve gives a permit a little more time, once, if it is found long after it lapsed. Then the clock has jumped or
// the operator was away, so its holder has had no chance to renew it.
func (p *permit) reprieve(now time.Time) {
	if !p.Reprieved && now.Sub(p.Until) > clockSkew {
		p.term, p.Reprieved = newTerm(now, clockSkew), true
	}
}

// goal is what a permit's room was booked for.
type goal struct {
	Kind Kind           `json:"kind"`
	Size resources.Size `json:"size"`
	Host string         `json:"host,omitempty"`
}

func goalOf(request Request) goal {
	return goal{Kind: request.Kind, Size: request.Size, Host: request.Host}
}

func (p permit) covers(kind Kind) bool { return slices.Contains(p.Kinds, kind) }

// pause holds back the restarts of a namespace that are not rescues.
type pause struct {
	Namespace string `json:"namespace"`
	term
	Why string `json:"why"`
}

// expire drops what has lapsed.
func (l *ledger) expire(now time.Time) {
	for i := range l.Permits {
		l.Permits[i].rewind(now)
		l.Permits[i].reprieve(now)
	}
	for i := range l.Line {
		l.Line[i].rewind(now)
	}
	for i := range l.Pauses {
		l.Pauses[i].rewind(now)
	}
	l.Permits = slices.DeleteFunc(l.Permits, func(p permit) bool { return p.lapsed(now) })
	l.Line = slices.DeleteFunc(l.Line, func(w waiter) bool { return now.Sub(w.From) > placeKept })
	l.Pauses = slices.DeleteFunc(l.Pauses, func(p pause) bool { return p.lapsed(now) })
}

// permitOf returns an empty permit for a machine that has none.
func (l *ledger) permitOf(machine machineID) permit {
	for _, p := range l.Permits {
		if p.Machine == machine {
			return p
		}
	}
	return permit{}
}

// grant gives or renews a permit. A full ledger admits nothing, so a permit that it cannot hold need not be counted.
func (l *ledger) grant(given permit) {
	i := slices.IndexFunc(l.Permits, func(p permit) bool { return p.Machine == given.Machine })
	switch {
	case i >= 0:
		l.Permits[i] = given
	case len(l.Permits) < maxPermits:
		l.Permits = append(l.Permits, given)
	}
}

// release takes a machine's permit and its places in the line.
func (l *ledger) release(machine machineID) {
	l.Permits = slices.DeleteFunc(l.Permits, func(p permit) bool { return p.Machine == machine })
	l.Line = slices.DeleteFunc(l.Line, func(w waiter) bool { return w.Machine == machine })
}

// bookingsBeside returns the bookings of the other machines of a platform.
func (l *ledger) bookingsBeside(machine machineID) platform.Bookings {
	bookings := platform.Bookings{}
	for _, p := range l.Permits {
		if p.Machine != machine && p.Machine.Platform == machine.Platform {
			bookings[types.NamespacedName{Namespace: p.Machine.Namespace, Name: p.Machine.Name}] = p.Booking
		}
	}
	return bookings
}

// restartingBeside names the machines of the same platform and namespace that may restart.
func (l *ledger) restartingBeside(machine machineID) []string {
	var names []string
	for _, p := range l.Permits {
		if p.covers(Restart) && p.Machine.Platform == machine.Platform && p.Machine.Namespace == machine.Namespace {
			names = append(names, p.Machine.Name)
		}
	}
	return names
}

// pause never shortens one that stands. With too many to list, all namespaces pause, which is the safe side.
func (l *ledger) pause(added pause) {
	same := func(p pause) bool { return p.Namespace == added.Namespace }
	if len(l.Pauses) >= maxPauses && !slices.ContainsFunc(l.Pauses, same) {
		added.Namespace, added.Why = everywhere, "restarts have gone wrong in many namespaces"
	}
	added.Why = shortened(added.Why)
	switch i := slices.IndexFunc(l.Pauses, same); {
	case i < 0:
		l.Pauses = append(l.Pauses, added)
	case added.Until.After(l.Pauses[i].Until):
		l.Pauses[i] = added
	}
}

func (l *ledger) pauseOf(namespace string) (pause, bool) {
	for _, p := range l.Pauses {
		if p.Namespace == namespace || p.Namespace == everywhere {
			return p, true
		}
	}
	return pause{}, false
}

// shortened bounds a text as JSON, which spends six bytes on a character that cannot be printed.
func shortened(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
	return strings.ToValidUTF8(text[:min(len(text), maxWhyBytes)], "")
}
