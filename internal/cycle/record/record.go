// Package record is all that the operator remembers about one VMCluster. Nothing else outlives a reconcile,
// so a restart of the operator changes nothing and forgets nothing.
package record

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/backfill"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// Record holds the learned state and the work in progress. At most one of Step and Window is set.
type Record struct {
	// Owner is the UID of the VMCluster that the record was last used for.
	Owner types.UID `json:"owner,omitempty"`
	// Revision identifies the specs that Step and the holds were decided under.
	Revision string `json:"revision,omitempty"`

	// State is all that the tuner remembers.
	engine.State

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

	// Serving names the replicas that have been seen to serve since they started.
	Serving []string `json:"serving,omitempty"`
	Scale   Scale    `json:"scale,omitzero"`

	// Original is what there was before CoTuner's first change.
	Original *VMPoint `json:"original,omitempty"`
	// Coupled is the MiB that parameters last held, which outlives their AppTuning.
	// Beside is what the guests were last measured to use on top of that.
	Coupled int64  `json:"coupled,omitempty"`
	Beside  *int64 `json:"beside,omitempty"`

	Usage       tuner.Usage     `json:"usage,omitzero"`
	UsageFault  *fault.Fault    `json:"usageFault,omitempty"`
	Recommended *resources.Size `json:"recommended,omitempty"`
	// Evidence is what Recommended rests on, and Wait what a saving waits for.
	Evidence string `json:"evidence,omitempty"`
	Wait     string `json:"wait,omitempty"`

	Backlog backfill.Backlog `json:"backlog,omitzero"`
}

// Scale is what is remembered of an entry's number of replicas.
type Scale struct {
	Added platform.Added `json:"added,omitzero"`
	// Count is what CoTuner last asked for, or zero.
	Count int64 `json:"count,omitempty"`
	// Asked is when it asked for replicas that have yet to join, and BootTime how long the last ones took.
	Asked    time.Time     `json:"asked,omitzero"`
	BootTime time.Duration `json:"bootTime,omitempty"`
	Hold     Hold          `json:"hold,omitzero"`

	// Fault and Note say why the number was left alone in the last decision.
	Fault       *fault.Fault `json:"fault,omitempty"`
	Note        string       `json:"note,omitempty"`
	Recommended int64        `json:"recommended,omitempty"`
}

// Sized is the size that one boot of a machine was left with.
type Sized struct {
	Boot string         `json:"boot"`
	Size resources.Size `json:"size"`
}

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
func (h Hold) Lasting() bool { return h.Fault != nil && h.Until.IsZero() }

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

	Backlog backfill.Backlog `json:"backlog,omitzero"`
}

// Parameter is what is remembered of one setting.
type Parameter struct {
	// Identity covers what gives the values below their meaning.
	Identity string `json:"identity"`
	// Meaning is the part of that which BootValue depends on.
	Meaning string `json:"meaning,omitempty"`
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
