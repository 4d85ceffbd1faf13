// Package calendar writes times for people.
package calendar

import "time"

// Format writes a time in its own zone, as in "Mon 4 Mar 03:00 CET".
func Format(at time.Time) string { return at.Format("Mon 2 Jan 15:04 MST") }

// WithYear is Format for a time that may be far off, as in "Mon 4 Mar 2030 03:00 CET".
func WithYear(at time.Time) string { return at.Format("Mon 2 Jan 2006 15:04 MST") }
