package record

import (
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/tuner"
)

// Request is an approval or a revert that the operator has seen. One that has ended keeps only its status.
type Request struct {
	v1alpha1.RequestStatus

	// VMs are those that only this request may change while it lasts.
	VMs     []string  `json:"vms,omitempty"`
	Changes []*Change `json:"changes,omitempty"`
	// Omitted says what a revert cannot put back.
	Omitted []string  `json:"omitted,omitempty"`
	Expires time.Time `json:"expires,omitzero"`

	// Due means that the next step does not wait for a decision.
	Due bool `json:"due,omitempty"`
	// Revision is the group's when the last step was planned, and Before has its applications' readings then.
	Revision string                  `json:"revision,omitempty"`
	Before   map[string]tuner.Sample `json:"before,omitempty"`
	// Unproven means that a step has begun, and no healthy interval has followed. Blind counts those without metrics.
	Unproven bool `json:"unproven,omitempty"`
	Blind    int  `json:"blind,omitempty"`
	// Failure is one that has yet to be dealt with. Undoing is the one that the request goes back for.
	Failure string `json:"failure,omitempty"`
	Undoing string `json:"undoing,omitempty"`
}

// Change is what a request does to one size (of kind Resize), parameter or number of replicas, in any number of steps.
type Change struct {
	Kind   Kind   `json:"kind"`
	Target Target `json:"target"`
	From   Value  `json:"from"`
	To     Value  `json:"to"`
	// Live means that a size was approved as one that needs no restart.
	Live bool `json:"live,omitempty"`
}

// Begun reports whether something has been changed, while the request lasts.
func (r *Request) Begun() bool { return r.State == v1alpha1.RequestApplying }

// Restores reports whether the request leads to what there once was, rather than to advice.
func (r *Request) Restores() bool { return r.Action == v1alpha1.RequestRevert || r.Undoing != "" }

// RequestOn returns the request that a VM is under, or nil.
func (r *Record) RequestOn(vm string) *Request {
	for _, request := range r.Requests {
		if slices.Contains(request.VMs, vm) {
			return request
		}
	}
	return nil
}
