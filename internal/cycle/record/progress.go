package record

import (
	"time"

	"cotuner.io/cotuner/internal/resources"
)

// Step is a decision that is being applied.
type Step struct {
	Started  time.Time `json:"started"`
	Deadline time.Time `json:"deadline"`
	// MayRestart is set if the decision was made with leave to restart.
	MayRestart bool `json:"mayRestart,omitempty"`
	// VMs holds the new sizes, by entry.
	VMs map[string]Resize `json:"vms,omitempty"`
	// Replicas holds the new numbers of replicas, by entry.
	Replicas map[string]Rescale `json:"replicas,omitempty"`
	// Trials names applications whose last change has yet to be judged.
	Trials []string `json:"trials,omitempty"`
	// Failed is set once a resize has been given up.
	Failed bool `json:"failed,omitempty"`
	// Parameters holds the changes by application/parameter.
	Parameters map[string]Change `json:"parameters,omitempty"`
	// Requests holds what each machine was last asked for, by entry/machine.
	Requests map[string]Request `json:"requests,omitempty"`
	// Restart is the one restart that is under way.
	Restart *Restart `json:"restart,omitempty"`
}

// Resize is a VM's change of size.
type Resize struct {
	From resources.Size `json:"from"`
	To   resources.Size `json:"to"`
}

// Rescale is a change in the number of replicas.
type Rescale struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// Change is a parameter's way to its Tuned value.
type Change struct {
	From int64 `json:"from"`
	// Returns marks a return to the former value, which stands even if it cannot be confirmed.
	Returns bool `json:"returns,omitempty"`
}

// Request is a size that a machine was asked for.
type Request struct {
	Size      resources.Size `json:"size"`
	At        time.Time      `json:"at"`
	Restarted bool           `json:"restarted,omitempty"`
	// ForParameters marks a restart that was made with the new parameters already stored.
	ForParameters bool `json:"forParameters,omitempty"`
}

// Restart is saved before the platform is asked, so that a new leader neither repeats nor overlaps it.
type Restart struct {
	VM      string `json:"vm"`
	Machine string `json:"machine"`
	// Boot is the one to end.
	Boot string `json:"boot"`
	// Back is when the machine and its servers answered again.
	Back time.Time `json:"back,omitzero"`
}

// Window is an interval that is being measured.
type Window struct {
	Start time.Time `json:"start"`
	// VMs and Apps hold the verified configuration at the start. A sample counts if the end has the same.
	VMs  map[string]string `json:"vms,omitempty"`
	Apps map[string]string `json:"apps,omitempty"`
	// Boots holds each entry's boots at the start.
	Boots map[string]string `json:"boots,omitempty"`
	// Trials names the applications whose last step has yet to be judged.
	Trials []string `json:"trials,omitempty"`
	// Spoilt means that a machine has moved or joined since the start.
	Spoilt bool `json:"spoilt,omitempty"`
	// AfterRestart is set if that step restarted a machine, and Warm once an interval has passed since.
	AfterRestart bool `json:"afterRestart,omitempty"`
	Warm         bool `json:"warm,omitempty"`
}
