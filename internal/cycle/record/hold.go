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
	// MayGrow marks the hold of a VM that failed to shrink.
	MayGrow bool `json:"mayGrow,omitempty"`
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

// BackOff holds for twice as many intervals after each failure, and for at least some time.
func (h *Hold) BackOff(why *fault.Fault, now time.Time, interval, least time.Duration) {
	const mostDoublings = 6
	if h.Lasting() {
		return
	}
	h.Failures++
	h.Fault = why
	if until := now.Add(max(interval<<min(h.Failures, mostDoublings), least)); until.After(h.Until) {
		h.Until = until
	}
}

// Succeed ends a run of failures, but not a hold that still lasts.
func (h *Hold) Succeed(now time.Time) {
	if h.Active(now) == nil {
		*h = Hold{}
	}
}
