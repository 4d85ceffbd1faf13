// Package backfill fills the tuner's history from Prometheus: at first sight, and after a gap.
//
// It reads oldest first, a stretch at a time. Where it stands is in a Backlog, so the work can be spread over
// many passes and goes on after a restart.
package backfill

import (
	"cmp"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/tuner/history"
)

const (
	// longestStretch has 6,720 steps at most, where Prometheus allows 11,000, and one series of them is under 300 KiB.
	longestStretch = 7 * 24 * time.Hour
	// shortestStretch is a row of the history, which must be filled at once for its means to be right.
	shortestStretch = time.Hour
	longestBackOff  = 15 * time.Minute
)

// Backlog is what is left to read of one VM's or application's past.
type Backlog struct {
	// Meaning is a checksum of the target and the queries that the history is of. Source names their Prometheus.
	Meaning uint32 `json:"meaning,omitempty"`
	Source  string `json:"source,omitempty"`

	// From and Until bound what is unread. Both are zero if nothing is.
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// Stretch is how much is asked for at once, if longestStretch has proved too much.
	Stretch time.Duration `json:"stretch,omitempty"`

	// Failures counts failed attempts in a row. Fault is the last one's, and Retry is when the next may be made.
	Failures int          `json:"failures,omitempty"`
	Fault    *fault.Fault `json:"fault,omitempty"`
	Retry    time.Time    `json:"retry,omitzero"`
}

// Pending reports whether anything is unread.
func (b *Backlog) Pending() bool { return !b.Until.IsZero() }

// Covers reports whether some of the time since the given one is unread.
func (b *Backlog) Covers(since time.Time) bool { return b.Until.After(since) }

// Due is when a pending backlog may next be read. A clock that was set back does not put that off.
func (b *Backlog) Due(now time.Time) time.Time {
	if b.Retry.Before(now) || b.Retry.Sub(now) > longestBackOff {
		return now
	}
	return b.Retry
}

// add extends the unread time so that it covers the span between from and now.
func (b *Backlog) add(from, now time.Time) {
	if !b.Pending() || from.Before(b.From) {
		b.From = from
	}
	b.Until = now
}

// next is the stretch to read now. Unless it is the last, it ends on the hour.
func (b *Backlog) next(now time.Time) (from, to time.Time) {
	from = later(b.From, now.Add(-history.Kept))
	end := from.Add(cmp.Or(b.Stretch, longestStretch)).Truncate(time.Hour)
	return from, earlier(end, earlier(b.Until, now))
}

// done notes that all up to a time has been read.
func (b *Backlog) done(upTo, now time.Time) {
	b.From = upTo
	b.Failures = 0
	b.Fault = nil
	b.Retry = time.Time{}
	if !upTo.Before(earlier(b.Until, now)) {
		*b = Backlog{Meaning: b.Meaning, Source: b.Source}
	}
}

// follow takes over how far another reader came, which was to read up to a time.
func (b *Backlog) follow(other Backlog, upTo, now time.Time) {
	if !other.Pending() {
		b.done(upTo, now)
		return
	}
	b.From, b.Stretch = later(b.From, other.From), other.Stretch
	b.Failures, b.Fault, b.Retry = other.Failures, other.Fault, other.Retry
}

// narrow makes later stretches shorter than the one that failed, and reports whether they can be.
func (b *Backlog) narrow(failed time.Duration) bool {
	const factor = 4
	b.Stretch = max(failed/factor, shortestStretch)
	return failed > shortestStretch
}

// passOver leaves a day or two unknown, so that a lasting fault in them does not hide the weeks after.
func (b *Backlog) passOver(from, to time.Time) {
	const most = 48 * time.Hour
	if to.Sub(from) > most {
		b.narrow(to.Sub(from))
	} else {
		b.From = to
	}
}

// backOff doubles pause for each failure after the first.
func backOff(pause time.Duration, failures int) time.Duration {
	const mostDoublings = 16
	return min(pause<<min(max(failures-1, 0), mostDoublings), longestBackOff)
}

// stepsIn lists the multiples of step after from, up to and including to. Query caches answer only for multiples.
func stepsIn(from, to time.Time, step time.Duration) prometheus.Steps {
	seconds := int64(step / time.Second)
	first, last := from.Unix()/seconds+1, to.Unix()/seconds
	return prometheus.Steps{First: time.Unix(first*seconds, 0).UTC(), Every: step, Count: int(max(last-first+1, 0))}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
