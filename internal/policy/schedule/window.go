// Package schedule says whether a recurring window is open.
package schedule

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/robfig/cron/v3"

	"cotuner.io/cotuner/api/v1alpha1"
)

// Window is a recurring period. The zero Window never opens.
type Window struct {
	starts cron.Schedule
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
	// @every has no fixed start, and a TZ= prefix would hide timeZone.
	if strings.Contains(spec.Schedule, "@every") || strings.Contains(spec.Schedule, "TZ=") {
		return Window{}, fmt.Errorf("schedule %q must be five cron fields, such as \"0 3 * * *\"; the zone goes in timeZone", spec.Schedule)
	}
	starts, err := cron.ParseStandard(strings.TrimSpace(spec.Schedule))
	if err != nil {
		return Window{}, fmt.Errorf("schedule %q is not five cron fields, such as \"0 3 * * *\": %w", spec.Schedule, err)
	}
	if starts.Next(time.Date(2000, time.January, 1, 0, 0, 0, 0, zone)).IsZero() {
		return Window{}, fmt.Errorf("schedule %q names a day that never comes", spec.Schedule)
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

// Zone is the schedule's time zone, or nil if the window does not exist.
func (w Window) Zone() *time.Location { return w.zone }

// Next is the first opening after now of a window that exists.
func (w Window) Next(now time.Time) time.Time { return w.starts.Next(now.In(w.zone)) }
