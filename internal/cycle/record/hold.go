package record

import (
	"time"

	"cotuner.io/cotuner/internal/fault"
)

// Hold keeps the tuner away from a VM or parameter that could not be changed.
type Hold struct {
	Fault *fault.Fault `json:"fault,omitempty"`
	// Until is zero for a hold that only an edit of the specs ends.
	Until time.Time `json:"until,omitzero"`
	// Failures counts failed changes in a row.
	Failures int `json:"failures,omitempty"`
	// MayGrow marks the hold of a VM that failed to shrink. If growth has failed since, that waits until GrowAt.
	MayGrow bool      `json:"mayGrow,omitempty"`
	GrowAt  time.Time `json:"growAt,omitzero"`
}

// Lasting reports whether only an edit of the specs ends the hold.
func (h *Hold) Lasting() bool { return h.Fault != nil && h.Until.IsZero() }

// Active returns the hold's fault while it lasts.
func (h *Hold) Active(now time.Time) *fault.Fault {
	if h.Until.IsZero() || now.Before(h.Until) {
		return h.Fault
	}
	return nil
}

// BarsGrowth returns the hold's fault while a VM may not even grow.
func (h *Hold) BarsGrowth(now time.Time) *fault.Fault {
	if h.MayGrow && !now.Before(h.GrowAt) {
		return nil
	}
	return h.Active(now)
}

// BackOff holds for twice as many intervals after each failure, and for at least some time.
// It never shortens a hold, and returns when this failure's own ends.
func (h *Hold) BackOff(why *fault.Fault, now time.Time, interval, least time.Duration) time.Time {
	const mostDoublings = 6
	if h.Lasting() {
		return now
	}
	h.Failures++
	until := now.Add(max(interval<<min(h.Failures, mostDoublings), least))
	if until.After(h.Until) {
		h.Fault, h.Until = why, until
	}
	return until
}

// BackOffResize is BackOff for a VM, which may still grow unless that is what failed.
func (h *Hold) BackOffResize(why *fault.Fault, now time.Time, interval, least time.Duration, grew bool) {
	if h.Lasting() {
		return
	}
	until := h.BackOff(why, now, interval, least)
	h.MayGrow = true
	if grew {
		h.GrowAt = until
	}
}

// Succeed ends a run of failures, but not a hold that still lasts.
func (h *Hold) Succeed(now time.Time) {
	if h.Active(now) == nil {
		*h = Hold{}
	}
}
