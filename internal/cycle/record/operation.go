package record

import (
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Operation is one change on its way. Package operation has the state machine that takes it there.
type Operation struct {
	Kind   Kind   `json:"kind"`
	Target Target `json:"target"`
	From   Value  `json:"from"`
	To     Value  `json:"to"`

	Phase Phase `json:"phase"`
	// Since is when the phase began, and Deadline when it counts as failed.
	Since    time.Time `json:"since"`
	Deadline time.Time `json:"deadline"`

	// Reason is logged when the operation begins, unless it is empty.
	Reason string `json:"reason,omitempty"`
	Logged bool   `json:"logged,omitempty"`
	// Undo marks a return to what is known to work. It stands even if it cannot be confirmed.
	// On a Move it means that the move has been called off.
	Undo bool `json:"undo,omitempty"`
	// Requested marks what is done for a user's request, or follows from that. It needs no mode Auto.
	Requested bool `json:"requested,omitempty"`

	// Asked is the size that a Resize has asked for, which may be only the part of To that needs no room.
	Asked resources.Size `json:"asked,omitzero"`
	// Boot is the one that a Restart ends. ForParameters means that it waits for new values to be stored.
	Boot          string `json:"boot,omitempty"`
	ForParameters bool   `json:"forParameters,omitempty"`
	// Before has each application's last reading before a Restart.
	Before map[string]tuner.Sample `json:"before,omitempty"`
}

// Kind says what an operation changes, and how.
type Kind string

// The kinds.
const (
	Resize       Kind = "Resize"
	Restart      Kind = "Restart"
	SetParameter Kind = "Parameter"
	Scale        Kind = "Scale"
	Move         Kind = "Move"
)

// Target is a VM, one of its machines, or one of its parameters.
type Target struct {
	VM        string `json:"vm"`
	Machine   string `json:"machine,omitempty"`
	App       string `json:"app,omitempty"`
	Parameter string `json:"parameter,omitempty"`
}

// Value has the fields that the operation's kind changes.
type Value struct {
	Size      resources.Size `json:"size,omitzero"`
	Parameter int64          `json:"parameter,omitempty"`
	Replicas  int64          `json:"replicas,omitempty"`
	Host      string         `json:"host,omitempty"`
}

// Phase is how far an operation has come.
type Phase string

// The phases, in their order.
const (
	// Planned operations wait for memory, room or a permit. Nothing has been asked of anyone.
	Planned Phase = "Planned"
	// Admitted operations may start.
	Admitted Phase = "Admitted"
	// Running operations have been asked for, and have not landed.
	Running Phase = "Running"
	// Verifying operations have landed, and wait for the applications to prove healthy.
	Verifying Phase = "Verifying"
	// Cancelled operations were running when they ceased to be wanted.
	Cancelled Phase = "Cancelled"
)

// Begun reports whether the change is known to have been asked for. operation.Resume finds those that are not.
func (o *Operation) Begun() bool { return o.Phase != Planned && o.Phase != Admitted }

// UnderWay reports whether the target is between From and To.
func (o *Operation) UnderWay() bool { return o.Phase == Running || o.Phase == Cancelled }

// Sizes reports whether the operation gives a machine a size.
func (o *Operation) Sizes() bool { return o.Kind == Resize || o.Kind == Restart }

// KeepsSize reports whether the operation is a restart for parameters alone that has yet to be admitted.
// The machine can be resized meanwhile.
func (o *Operation) KeepsSize() bool { return o.ForParameters && o.Phase == Planned && o.From == o.To }

// Grows reports whether the operation gives a machine more of something.
func (o *Operation) Grows() bool { return o.From.Size.Max(o.To.Size) != o.From.Size }

// Shrinks reports whether the operation takes some of a resource from a machine.
func (o *Operation) Shrinks() bool { return o.From.Size.Min(o.To.Size) != o.From.Size }

// Pause stops a namespace's restarts for savings, after one has failed.
type Pause struct {
	Until time.Time `json:"until"`
	Why   string    `json:"why"`
}
