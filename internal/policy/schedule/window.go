// Package schedule says whether a recurring window is open.
package schedule

import (
	"fmt"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/robfig/cron/v3"

	"cotuner.io/cotuner/api/v1alpha1"
)

// Window is a recurring period. The zero Window never opens.
type Window struct {
	starts *cron.SpecSchedule
	zone   *time.Location
	Length time.Duration
}

// Parse checks a restart window, which may be nil.
func Parse(spec *v1alpha1.RestartWindow) (Window, error) {
	if spec == nil {
		return Window{}, nil
	}
	zone, err := time.LoadLocation(spec.TimeZone)
	if err != nil || zone == time.Local {
		return Window{}, fmt.Errorf("timeZone %q is unknown; use an IANA name such as Europe/Berlin", spec.TimeZone)
	}
	starts, err := parseCron(spec.Schedule)
	if err != nil {
		return Window{}, err
	}
	return Window{starts: starts, zone: zone, Length: spec.Duration.Duration}, nil
}

// Exists reports whether the window ever opens.
func (w Window) Exists() bool { return w.starts != nil }

// Open reports whether now is inside the window.
func (w Window) Open(now time.Time) bool {
	return !w.Opened(now).IsZero()
}

// Opened is the earliest opening that still covers now, or zero if the window is shut.
func (w Window) Opened(now time.Time) time.Time {
	if !w.Exists() {
		return time.Time{}
	}
	if opening := w.Next(now.Add(-w.Length)); !opening.After(now) {
		return opening
	}
	return time.Time{}
}

// Closes is when the window next shuts, or zero if it is shut. Openings that overlap or adjoin count as one. They are
// followed for a day, as some windows never shut.
func (w Window) Closes(now time.Time) time.Time {
	opening := w.Opened(now)
	if opening.IsZero() {
		return time.Time{}
	}
	end := opening.Add(w.Length)
	for end.Sub(now) <= day {
		opening = w.Opened(end)
		if opening.IsZero() {
			break
		}
		end = opening.Add(w.Length)
	}
	return end
}

// Zone is the schedule's time zone, or nil if the window does not exist.
func (w Window) Zone() *time.Location { return w.zone }

// Next is the first opening after now of a window that exists.
//
// On a day when the clocks shift, each time that the schedule names opens once: at the shift if it is skipped, and the
// first time round if it is repeated. A schedule that names every hour keeps its rhythm instead.
func (w Window) Next(now time.Time) time.Time {
	hourly := namesEveryHour(w.starts)
	current := periodAt(now, w.zone)
	// passed is the latest reading of the clocks that can no longer open the window.
	passed := current.reading(now)
	if !hourly && !current.start.IsZero() {
		beforeShift := current.start.Add(-time.Nanosecond)
		passed = later(passed, periodAt(beforeShift, w.zone).reading(beforeShift))
	}
	for {
		reading := w.starts.Next(passed)
		if reading.IsZero() {
			return time.Time{}
		}
		if opening := current.instant(reading); current.end.IsZero() || opening.Before(current.end) {
			return opening.In(w.zone)
		}
		shift := current.end
		current = periodAt(shift, w.zone)
		if hourly {
			passed = current.reading(shift.Add(-time.Nanosecond))
		}
	}
}

// Last is the latest opening in the five weeks up to a time, or zero.
func (w Window) Last(until time.Time) (last time.Time) {
	if !w.Exists() {
		return last
	}
	// Looking back ever further spares a window that opens every minute a walk through all five weeks.
	for back := 35 * day >> 10; back <= 35*day && last.IsZero(); back *= 2 {
		for next := w.Next(until.Add(-back)); !next.IsZero() && !next.After(until); next = w.Next(next) {
			last = next
		}
	}
	return last
}
