// Package record is all that the operator remembers about one VMCluster. Nothing else outlives a reconcile,
// so a restart of the operator changes nothing and forgets nothing.
package record

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/relocation"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// Record holds the learned state and the work in progress. At most one of Step and Window is set.
type Record struct {
	// Owner is the UID of the VMCluster that the record was last used for.
	Owner types.UID `json:"owner,omitempty"`
	// Revision identifies the specs that Step and the holds were decided under.
	Revision string       `json:"revision,omitempty"`
	Engine   engine.State `json:"engine"`

	VMs  map[string]*VM  `json:"vms,omitempty"`
	Apps map[string]*App `json:"apps,omitempty"`

	Relocation     relocation.State `json:"relocation,omitzero"`
	PlacementFault *fault.Fault     `json:"placementFault,omitempty"`

	Step   *Step   `json:"step,omitempty"`
	Window *Window `json:"window,omitempty"`

	// Restored is the revision for which the originals have been put back, or are being.
	Restored string `json:"restored,omitempty"`

	History   History `json:"history,omitempty"`
	Savings   Savings `json:"savings,omitzero"`
	Intervals int64   `json:"intervals,omitempty"`
	// ResizeTime is how long the last resize took to land.
	ResizeTime time.Duration `json:"resizeTime,omitempty"`
	// Decisions are the latest, newest first.
	Decisions []v1alpha1.Decision `json:"decisions,omitempty"`
}

// VM is what is remembered of one entry of spec.vms.
type VM struct {
	// Sized holds the machines that CoTuner has sized, by name.
	Sized map[string]Sized `json:"sized,omitempty"`
	Hold  Hold             `json:"hold,omitzero"`

	// Original is what there was before CoTuner's first change.
	Original *VMPoint `json:"original,omitempty"`
	// Coupled is the MiB that parameters last held, which outlives their AppTuning.
	// Beside is what the guests were last measured to use on top of that.
	Coupled int64  `json:"coupled,omitempty"`
	Beside  *int64 `json:"beside,omitempty"`

	Usage       tuner.Usage  `json:"usage,omitzero"`
	UsageFault  *fault.Fault `json:"usageFault,omitempty"`
	Recommended *tuner.Size  `json:"recommended,omitempty"`
}

// Sized is the size that one boot of a machine was left with.
type Sized struct {
	Boot string     `json:"boot"`
	Size tuner.Size `json:"size"`
}

// Hold keeps the tuner away from a VM or parameter that could not be changed.
type Hold struct {
	Fault *fault.Fault `json:"fault,omitempty"`
	// Until is zero for a hold that only an edit of the specs ends.
	Until time.Time `json:"until,omitzero"`
	// Failures counts failed changes in a row.
	Failures int `json:"failures,omitempty"`
}

// Active returns the hold's fault while it lasts.
func (h Hold) Active(now time.Time) *fault.Fault {
	if h.Until.IsZero() || now.Before(h.Until) {
		return h.Fault
	}
	return nil
}

// App is what is remembered of one AppTuning.
type App struct {
	Parameters map[string]*Parameter `json:"parameters,omitempty"`
	// Lockouts holds, for each login that a server refused, what must change before it is tried again.
	Lockouts map[string]string `json:"lockouts,omitempty"`

	// Measured is when the last window ended. Sample and Report are of that window.
	Measured    time.Time       `json:"measured,omitzero"`
	Sample      *tuner.Sample   `json:"sample,omitempty"`
	SampleFault *fault.Fault    `json:"sampleFault,omitempty"`
	Report      tuner.AppReport `json:"report,omitzero"`
}

// Parameter is what is remembered of one setting.
type Parameter struct {
	// Identity covers what gives the values below their meaning.
	Identity string `json:"identity"`
	// Tuned is the value that the file and the servers should have. It is nil until CoTuner sets one.
	Tuned *int64 `json:"tuned,omitempty"`
	// Original is the value before CoTuner's first change.
	Original *int64 `json:"original,omitempty"`
	// Former is the value before Tuned.
	Former *int64 `json:"former,omitempty"`
	// Stored and Running are the values last seen in the file and in effect.
	Stored  *int64 `json:"stored,omitempty"`
	Running *int64 `json:"running,omitempty"`
	// BootValue is the highest value that a server was seen to have of its own accord.
	BootValue int64 `json:"bootValue,omitempty"`
	// Started holds what the file said when each machine started, for a setting that cannot be read back.
	Started map[string]Started `json:"started,omitempty"`
	// TooLow and TooHigh are the nearest values that the server rejected.
	TooLow  *int64 `json:"tooLow,omitempty"`
	TooHigh *int64 `json:"tooHigh,omitempty"`
	Hold    Hold   `json:"hold,omitzero"`

	Recommended *int64 `json:"recommended,omitempty"`
}

// Started is the stored value that one boot of a machine read.
type Started struct {
	Boot  string `json:"boot"`
	Value int64  `json:"value"`
}

// Step is a decision that is being applied.
type Step struct {
	Started  time.Time `json:"started"`
	Deadline time.Time `json:"deadline"`
	// MayRestart is set if the decision was made with leave to restart.
	MayRestart bool `json:"mayRestart,omitempty"`
	// VMs holds the new sizes, by entry.
	VMs map[string]Resize `json:"vms,omitempty"`
	// Parameters holds the changes by application/parameter.
	Parameters map[string]Change `json:"parameters,omitempty"`
	// Requests holds what each machine was last asked for, by entry/machine.
	Requests map[string]Request `json:"requests,omitempty"`
	// Restart is the one restart that is under way.
	Restart *Restart `json:"restart,omitempty"`
}

// Resize is a VM's change of size.
type Resize struct {
	From tuner.Size `json:"from"`
	To   tuner.Size `json:"to"`
}

// Change is a parameter's way to its Tuned value.
type Change struct {
	From int64 `json:"from"`
	// Returns marks a return to the former value, which stands even if it cannot be confirmed.
	Returns bool `json:"returns,omitempty"`
}

// Request is a size that a machine was asked for.
type Request struct {
	Size      tuner.Size `json:"size"`
	At        time.Time  `json:"at"`
	Restarted bool       `json:"restarted,omitempty"`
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
	// Trials names the applications that the step before changed.
	Trials []string `json:"trials,omitempty"`
	// Spoilt means that a machine has moved or joined since the start.
	Spoilt bool `json:"spoilt,omitempty"`
	// AfterRestart is set if the step before restarted a machine.
	AfterRestart bool `json:"afterRestart,omitempty"`
}
