package fault

// Reason names a kind of fault in CamelCase, as a condition shows it. Reasons that code tells apart have a constant
// here; those that are only shown are written where they arise.
type Reason string

// The reasons of a policy that is not served.
const (
	InvalidSpec Reason = "InvalidSpec"
	// Conflict means that an older object claims the same VM or setting.
	Conflict  Reason = "Conflict"
	Suspended Reason = "Suspended"
	Forbidden Reason = "Forbidden"
	// NotServed means that the operator runs, but that a group's passes are late or fail.
	NotServed Reason = "NotServed"
	// OperatorSilent means that no operator has reported on the policy lately.
	OperatorSilent Reason = "OperatorSilent"
)

// The reasons of a VM or parameter that is not changed.
const (
	VMNotFound Reason = "VMNotFound"
	// VMStopped means that its owner has stopped the VM.
	VMStopped Reason = "VMStopped"
	// NotCovered means that no working AppTuning lists the VM.
	NotCovered      Reason = "NotCovered"
	NoRoom          Reason = "NoRoom"
	ManagedByGitOps Reason = "ManagedByGitOps"
	ChangedByOthers Reason = "ChangedByOthers"
	TimedOut        Reason = "TimedOut"
	ResizeRefused   Reason = "ResizeRefused"
	// OptedOut means that the machine's owner has ruled the change out.
	OptedOut Reason = "OptedOut"
	// Unhealthy means that a machine or its application did not recover from a restart.
	Unhealthy Reason = "Unhealthy"
	// Searching means that the tuner has not come to rest.
	Searching Reason = "Searching"
)

// The reasons of an application's server.
const (
	ServerUnreachable Reason = "ServerUnreachable"
	Unauthorized      Reason = "Unauthorized"
	ValueRejected     Reason = "ValueRejected"
	// SettingConflict means that another setting, in a file or on the server, rules out a change.
	SettingConflict Reason = "SettingConflict"
	// Applying means that a change was accepted and is not yet in effect.
	Applying              Reason = "Applying"
	EffectiveValueUnknown Reason = "EffectiveValueUnknown"
)

// The reasons of a measurement that is unknown.
const (
	// ConfigurationUnverified marks a window that was not measured, as opposed to a query that failed.
	ConfigurationUnverified Reason = "ConfigurationUnverified"
	// Unreachable is about Prometheus; ServerUnreachable is about an application.
	Unreachable Reason = "Unreachable"
	BadQuery    Reason = "BadQuery"
	Empty       Reason = "Empty"
	NotANumber  Reason = "NotANumber"
	Infinite    Reason = "Infinite"
	Stale       Reason = "Stale"
	Partial     Reason = "Partial"
	ManySeries  Reason = "ManySeries"
	// TooFewSamples is about Prometheus, so unlike Empty and Stale it is no sign of a dead application.
	TooFewSamples Reason = "TooFewSamples"
	// TooLarge and TooSlow are faults of a range query, which fewer steps may avoid.
	TooLarge Reason = "TooLarge"
	TooSlow  Reason = "TooSlow"
	// HistoryUnreadable means that Prometheus does not give the past.
	HistoryUnreadable Reason = "HistoryUnreadable"
)

// The reasons that pass between the Xen agent and the operator.
const (
	AgentUnreachable Reason = "AgentUnreachable"
	NotGranted       Reason = "NotGranted"
	XLFailed         Reason = "XLFailed"
	BootEnded        Reason = "BootEnded"
	NoGuestReport    Reason = "NoGuestReport"
	NotRunning       Reason = "NotRunning"
)
