package schedule

import "time"

const day = 24 * time.Hour

// period is a stretch of time in which a zone's clocks are not shifted.
type period struct {
	// start is zero if the clocks have never been shifted, and end if they never will be.
	start, end time.Time
	offset     time.Duration
}

func periodAt(at time.Time, zone *time.Location) period {
	local := at.In(zone)
	start, end := local.ZoneBounds()
	// For the last day of a leap year that a zone's rule covers, Go reports an end that has passed.
	if !end.IsZero() && !end.After(at) {
		end = end.Add(day)
	}
	_, seconds := local.Zone()
	return period{start: start, end: end, offset: time.Duration(seconds) * time.Second}
}

// reading is what the zone's clocks show at an instant, as a time in UTC.
func (p period) reading(at time.Time) time.Time { return at.UTC().Add(p.offset) }

// instant is the inverse of reading, but never before the period's start.
func (p period) instant(reading time.Time) time.Time { return later(reading.Add(-p.offset), p.start) }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
