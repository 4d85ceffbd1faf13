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

	// VMCount is how many VMs the entries cover.
	// +optional
	VMCount int32 `json:"vmCount,omitempty"`

	// VMs has each VM. Of more than 128 it has those in trouble, and then those furthest from their advice.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=128
	// +optional
	VMs []VMStatus `json:"vms,omitempty"`

	// Saved adds up what the VMs had before CoTuner first changed them, less what they have had since.
	// +optional
	Saved *Savings `json:"saved,omitempty"`

	// Moves are the planned migrations, in order.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Moves []Move `json:"moves,omitempty"`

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

// Decision is one thing that CoTuner did, advised or chose not to do.
type Decision struct {
	Time   metav1.Time `json:"time"`
	Action Action      `json:"action"`

	// Target is a VM's name, or application/parameter.
	// +optional
	Target string `json:"target,omitempty"`
	// +optional
	From string `json:"from,omitempty"`
	// +optional
	To string `json:"to,omitempty"`

	Reason string `json:"reason"`
}
