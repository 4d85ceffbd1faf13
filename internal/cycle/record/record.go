// Package record is all that the operator remembers: a Record for each group, and an Index for each VMCluster.
// Losing them may cost learning, never safety.
package record

import (
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/backfill"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// Record holds what was learnt about one group, and its work in progress.
type Record struct {
	// State is all that the tuner remembers.
	engine.State

	VMs  map[string]*VM  `json:"vms,omitempty"`
	Apps map[string]*App `json:"apps,omitempty"`

	// Operations on one machine are made in this order.
	Operations []*Operation `json:"operations,omitempty"`
	Window     *Window      `json:"window,omitempty"`
	// Cadence is that of the group's series, as last seen.
	Cadence prometheus.Cadence `json:"cadence,omitzero"`
	// Pause is set until the admission point has been told of it.
	Pause *Pause `json:"pause,omitempty"`

	// Requests are kept for as long as they could be taken for new ones.
	Requests []*Request `json:"requests,omitempty"`

	Relocation     relocation.State `json:"relocation,omitzero"`
	PlacementFault *fault.Fault     `json:"placementFault,omitempty"`

	// Restored is the revision for which the originals have been put back, or are being.
	Restored string `json:"restored,omitempty"`

	History   History `json:"history,omitempty"`
	Savings   Savings `json:"savings,omitzero"`
	Intervals int64   `json:"intervals,omitempty"`
	// Decisions are the latest, newest first.
	Decisions []v1alpha1.Decision `json:"decisions,omitempty"`
}

// VM is what is remembered of one entry of spec.vms.
type VM struct {
	// Revision is that of the spec which the holds and operations were decided under.
	Revision string `json:"revision,omitempty"`

	// Tuned is the size that all machines are to have. Former is the one before it, until they do.
	Tuned  *resources.Size `json:"tuned,omitempty"`
	Former *resources.Size `json:"former,omitempty"`
	// Sized holds the machines that CoTuner has sized, by name.
	Sized map[string]Sized `json:"sized,omitempty"`
	Hold  Hold             `json:"hold,omitzero"`
	// Permits holds, by machine, until when the admission point has allowed a restart or a migration.
	Permits map[string]time.Time `json:"permits,omitempty"`
	// ResizeTime is how long the last resize took to land.
	ResizeTime time.Duration `json:"resizeTime,omitempty"`

	// Serving names the replicas that have been seen to serve since they started.
	Serving []string `json:"serving,omitempty"`
	Scale   Scaling  `json:"scale,omitzero"`

	// First is the size at first sight, which relative bounds are of.
	First *resources.Size `json:"first,omitempty"`
	// Original is what there was before CoTuner's first change.
	Original *VMPoint `json:"original,omitempty"`
	// OriginalNoted means that the machine had a note of that when it was last seen.
	OriginalNoted bool `json:"originalNoted,omitempty"`
	// Baseline is the size that ran in the first interval, which savings count from.
	Baseline   *resources.Size     `json:"baseline,omitempty"`
	Overcommit platform.Overcommit `json:"overcommit,omitzero"`
	// Coupled is the MiB that parameters last held, which outlives their AppTuning.
	// Beside is what the guests were last measured to use on top of the values in effect.
	Coupled int64  `json:"coupled,omitempty"`
	Beside  *int64 `json:"beside,omitempty"`
	// Cached means that a cache keeps the memory full, and gives way to a parameter.
	Cached bool `json:"cached,omitempty"`

	Usage       tuner.Usage     `json:"usage,omitzero"`
	UsageFault  *fault.Fault    `json:"usageFault,omitempty"`
	Recommended *resources.Size `json:"recommended,omitempty"`
	// Method is what the change to Recommended takes.
	Method v1alpha1.Method `json:"method,omitempty"`
	// Evidence is what Recommended rests on, and Wait what a saving waits for.
	Evidence string `json:"evidence,omitempty"`
	Wait     string `json:"wait,omitempty"`
	// Unraised says why the VM will not have the minimum of a freeze.
	Unraised *fault.Fault `json:"unraised,omitempty"`
	// Unmade means that the last change of size was dropped before it began.
	Unmade bool `json:"unmade,omitempty"`

	Backlog backfill.Backlog `json:"backlog,omitzero"`
}

// Scaling is what is remembered of an entry's number of replicas.
type Scaling struct {
	Added platform.Added `json:"added,omitzero"`
	// Count is what CoTuner last asked for, or zero after an edit. Changed means that it has ever asked.
	Count   int64 `json:"count,omitempty"`
	Changed bool  `json:"changed,omitempty"`
	// Asked is when it asked for replicas that have yet to join, and BootTime how long the last ones took.
	Asked    time.Time     `json:"asked,omitzero"`
	BootTime time.Duration `json:"bootTime,omitempty"`
	Hold     Hold          `json:"hold,omitzero"`

	// Fault and Note say why the number was left alone in the last decision.
	Fault       *fault.Fault `json:"fault,omitempty"`
	Note        string       `json:"note,omitempty"`
	Recommended int64        `json:"recommended,omitempty"`
}

// Sized is the size that one boot of a machine was left with. It is zero after a failure, which leaves
// that open.
type Sized struct {
	Boot string         `json:"boot"`
	Size resources.Size `json:"size"`
}

// App is what is remembered of one AppTuning.
type App struct {
	// Revision is that of the spec which the holds and operations were decided under.
	Revision string `json:"revision,omitempty"`
	Trial    *Trial `json:"trial,omitempty"`

	Parameters map[string]*Parameter `json:"parameters,omitempty"`
	Logins

	// Measured is when the last window ended. Reading is what it showed, and Sample what the tuner could use of it.
	Measured    time.Time       `json:"measured,omitzero"`
	Reading     *tuner.Sample   `json:"reading,omitempty"`
	Sample      *tuner.Sample   `json:"sample,omitempty"`
	SampleFault *fault.Fault    `json:"sampleFault,omitempty"`
	Report      tuner.AppReport `json:"report,omitzero"`

	Backlog backfill.Backlog `json:"backlog,omitzero"`
}

// Logins is what is remembered of the logins that an application's servers refused.
type Logins struct {
	// Lockouts holds, for each, what must change before it is tried again.
	Lockouts map[string]string `json:"lockouts,omitempty"`
	// LockedAt is the revision that they were refused under. An edit ends them all.
	LockedAt string `json:"lockedAt,omitempty"`
}

// Parameter is what is remembered of one parameter.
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
	// Noted is the MiB that the machines' notes last gave for BootValue.
	Noted int64 `json:"noted,omitempty"`
	// Started holds what the file said when each machine started, for a parameter that cannot be read back.
	Started map[string]Started `json:"started,omitempty"`
	// TooLow and TooHigh are the nearest values that the server rejected.
	TooLow  *int64 `json:"tooLow,omitempty"`
	TooHigh *int64 `json:"tooHigh,omitempty"`
	Hold    Hold   `json:"hold,omitzero"`

	Recommended *int64 `json:"recommended,omitempty"`
	// Unmade means that the last change was dropped before it began.
	Unmade bool `json:"unmade,omitempty"`
}

// Started is the stored value that one boot of a machine read.
type Started struct {
	Boot  string `json:"boot"`
	Value int64  `json:"value"`
}
