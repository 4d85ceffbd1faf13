package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// VMClusterStatus reports what runs, what CoTuner advises, and why it acted.
type VMClusterStatus struct {
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Allocated is the sum of the sizes of all running machines.
	// +optional
	Allocated *Size `json:"allocated,omitempty"`

	// Recommended is what Allocated would be if all advice were followed.
	// +optional
	Recommended *Size `json:"recommended,omitempty"`

	// Machines counts the running machines of all VMs.
	// +optional
	Machines int32 `json:"machines,omitempty"`

	// VMCount is how many VMs the entries cover.
	// +optional
	VMCount int32 `json:"vmCount,omitempty"`

	// VMs has each VM. Of more than 128 it has those in trouble, and then those furthest from their advice.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=128
	// +optional
	VMs []VMStatus `json:"vms,omitempty"`

	// Saved adds up what the VMs had at first, less what they have had since. A shrink counts whoever made it.
	// +optional
	Saved *Savings `json:"saved,omitempty"`

	// Monthly is the cost and the savings of a month at the present sizes.
	// +optional
	Monthly *Monthly `json:"monthly,omitempty"`

	// Prices are those of every amount of money in this status.
	// +optional
	Prices *Prices `json:"prices,omitempty"`

	// Moves are the planned migrations, in order.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Moves []Move `json:"moves,omitempty"`

	// Requests reports on the approvals and reverts that are annotations of this VMCluster, oldest first.
	// +listType=map
	// +listMapKey=id
	// +kubebuilder:validation:MaxItems=128
	// +optional
	Requests []RequestStatus `json:"requests,omitempty"`

	// EffectiveInterval is spec.interval, or the longest that slow scrapes have made of it for any VM.
	// +optional
	EffectiveInterval *metav1.Duration `json:"effectiveInterval,omitempty"`

	// Intervals counts the intervals measured so far.
	// +optional
	Intervals int64 `json:"intervals,omitempty"`

	// Decisions are the latest decisions, newest first.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Decisions []Decision `json:"decisions,omitempty"`
}

// Size is an amount of CPU and memory.
type Size struct {
	CPU    resource.Quantity `json:"cpu"`
	Memory resource.Quantity `json:"memory"`
}

// Savings are decimal numbers, which are negative if the VMs have grown.
type Savings struct {
	CoreHours string `json:"coreHours"`
	GiBHours  string `json:"gibHours"`

	// Amount is their worth in money.
	// +optional
	Amount string `json:"amount,omitempty"`
}

// Monthly has amounts of money as decimal numbers.
type Monthly struct {
	// Cost is that of Allocated.
	Cost string `json:"cost"`
	// Saved is against the sizes that the VMs had at first.
	Saved MonthlySaving `json:"saved"`
	// Possible is what following all advice would save on top.
	Possible MonthlySaving `json:"possible"`
}

// MonthlySaving is negative for growth.
type MonthlySaving struct {
	// Amount is the worth of what the guests give up.
	Amount string `json:"amount"`
	// Scheduler is the worth of what the scheduler gets back. The rest was overcommitted, or stays requested.
	Scheduler string `json:"scheduler"`
}

// Prices are set on the manager, for a month of 730 hours.
type Prices struct {
	Core     string `json:"core"`
	GiB      string `json:"gib"`
	Currency string `json:"currency"`
	// Note states them in words, and says which are defaults.
	Note string `json:"note"`
}

// VMStatus reports one entry of spec.vms.
type VMStatus struct {
	Name string `json:"name"`

	// Replicas counts the VM's running machines.
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// RecommendedReplicas is set for a VM with replicas.
	// +optional
	RecommendedReplicas int32 `json:"recommendedReplicas,omitempty"`

	// +optional
	Current *Size `json:"current,omitempty"`

	// Original is the size before CoTuner first changed it.
	// +optional
	Original *Size `json:"original,omitempty"`

	// Recommended is the size that CoTuner would choose if it were free to restart the VM.
	// +optional
	Recommended *Size `json:"recommended,omitempty"`

	// Method is what the change to the recommended size takes.
	// +optional
	Method Method `json:"method,omitempty"`

	// Evidence is what the recommended size rests on.
	// +optional
	Evidence string `json:"evidence,omitempty"`

	// CPUPercent is the utilisation in the last window.
	// +optional
	CPUPercent *int32 `json:"cpuPercent,omitempty"`

	// MemoryPercent is the utilisation in the last window.
	// +optional
	MemoryPercent *int32 `json:"memoryPercent,omitempty"`

	// Message says why the VM is not at its recommended size, or what a saving waits for.
	// +optional
	Message string `json:"message,omitempty"`
}

// Action says what came of a decision.
// +kubebuilder:validation:Enum=Change;Recommend;Hold;Abandon
type Action string

// The actions.
const (
	ActionChange    Action = "Change"
	ActionRecommend Action = "Recommend"
	ActionHold      Action = "Hold"
	ActionAbandon   Action = "Abandon"
)

// Method says how a change is made.
// +kubebuilder:validation:Enum=Live;Migration;Restart;Stored;Scale
type Method string

// The methods.
const (
	// MethodLive leaves the machine running where it is.
	MethodLive      Method = "Live"
	MethodMigration Method = "Migration"
	MethodRestart   Method = "Restart"
	// MethodStored writes a parameter's value for the next start. Each restart is a decision of its own.
	MethodStored Method = "Stored"
	// MethodScale starts or stops machines.
	MethodScale Method = "Scale"
)

// Decision is one thing that CoTuner did, advised or chose not to do.
type Decision struct {
	Time   metav1.Time `json:"time"`
	Action Action      `json:"action"`

	// Method says how a change is made, or was to be. Stored is a value that the next restart puts into effect.
	// +optional
	Method Method `json:"method,omitempty"`
	// Machine is the one that restarts or migrates, unless it has the target's name.
	// +optional
	Machine string `json:"machine,omitempty"`

	// Target is a VM's name, or application/parameter.
	// +optional
	Target string `json:"target,omitempty"`
	// +optional
	From string `json:"from,omitempty"`
	// +optional
	To string `json:"to,omitempty"`

	Reason string `json:"reason"`
}

// Subject names what a decision is about, as in "db-0 (db)" for one machine of a pool.
func (d Decision) Subject() string {
	if d.Machine == "" {
		return d.Target
	}
	return d.Machine + " (" + d.Target + ")"
}
