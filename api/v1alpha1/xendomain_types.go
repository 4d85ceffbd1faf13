package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// XenRunState is a state that a domain can be asked to reach.
// +kubebuilder:validation:Enum=Running;Stopped;Restarted
type XenRunState string

// The run states.
const (
	XenRunStateRunning   XenRunState = "Running"
	XenRunStateStopped   XenRunState = "Stopped"
	XenRunStateRestarted XenRunState = "Restarted"
)

// XenMemoryEvidence is what shows that a guest can spare memory.
// +kubebuilder:validation:Enum=GuestReport;Query
type XenMemoryEvidence string

// The kinds of evidence.
const (
	XenEvidenceGuestReport XenMemoryEvidence = "GuestReport"
	XenEvidenceQuery       XenMemoryEvidence = "Query"
)

// XenDomainSpec is the latest request to the agent. Every field is the operator's, so keep it out of Git.
// The agent carries out each generation once: it does not undo what is later changed on the host.
// +kubebuilder:validation:XValidation:rule="!(has(self.cpu) || has(self.memory)) || (!has(self.host) && (!has(self.runState) || self.runState == 'Restarted'))",message="ask for a size apart from a start, stop or move"
// +kubebuilder:validation:XValidation:rule="!has(self.host) || !has(self.runState) || self.runState == 'Running'",message="host goes only with runState Running"
type XenDomainSpec struct {
	// CPU is the number of cores. It sets the cap, and the number of vCPUs that holds it.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('10m')) && !quantity(string(self)).isGreaterThan(quantity('1024'))",message="must be from 10m to 1024 cores, such as 2 or 500m"
	// +optional
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// Memory is the balloon's target.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('64Mi')) && !quantity(string(self)).isGreaterThan(quantity('64Ti'))",message="must be from 64Mi to 64Ti; give a unit, such as 2Gi"
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`

	// MemoryEvidence is Query if the sender measured the guest's memory itself.
	// Otherwise memory shrinks only on a fresh report from the guest.
	// +optional
	MemoryEvidence XenMemoryEvidence `json:"memoryEvidence,omitempty"`

	// RunState starts the domain from its config file, shuts it down cleanly, or reboots it.
	// +optional
	RunState XenRunState `json:"runState,omitempty"`

	// Host is the XenHost to migrate the domain to, or to start it on.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	Host string `json:"host,omitempty"`

	// Boot, if set, voids the request unless it equals status.boot.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Boot string `json:"boot,omitempty"`

	// NotAfter, if set, voids the request unless the agent has begun it by then.
	// +optional
	NotAfter *metav1.MicroTime `json:"notAfter,omitempty"`
}

// XenDomainState is what a domain is doing.
// +kubebuilder:validation:Enum=Running;Paused;Transitioning;Stopped
type XenDomainState string

// The states of a domain.
const (
	XenDomainRunning XenDomainState = "Running"
	XenDomainPaused  XenDomainState = "Paused"
	// XenDomainTransitioning domains are being built, rebooted, moved or torn down.
	XenDomainTransitioning XenDomainState = "Transitioning"
	XenDomainStopped       XenDomainState = "Stopped"
)

// XenOperationKind is a thing that the agent does to a domain.
// +kubebuilder:validation:Enum=Resize;Start;Stop;Restart;Migrate
type XenOperationKind string

// The operations.
const (
	XenResize  XenOperationKind = "Resize"
	XenStart   XenOperationKind = "Start"
	XenStop    XenOperationKind = "Stop"
	XenRestart XenOperationKind = "Restart"
	XenMigrate XenOperationKind = "Migrate"
)

// XenOperation is work in progress. It is recorded before it begins, so that a restarted agent
// follows it instead of repeating it.
type XenOperation struct {
	Kind XenOperationKind `json:"kind"`
	// Generation is that of the request.
	Generation int64       `json:"generation"`
	StartedAt  metav1.Time `json:"startedAt"`
	// Boot is the domain's when the operation began.
	// +optional
	Boot string `json:"boot,omitempty"`
	// From is the size that a resize began at.
	// +optional
	From *Size `json:"from,omitempty"`
	// Peer is the XenHost that a migration goes to.
	// +optional
	Peer string `json:"peer,omitempty"`
}

// XenObstacle is something that narrows the sizes that a domain can take.
type XenObstacle struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// XenDomainStatus is the agent's report on a domain.
type XenDomainStatus struct {
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, for whether an agent can tune the domain, and Applied, for the latest request.
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Host is the XenHost whose agent answers for the domain.
	// +optional
	Host string `json:"host,omitempty"`
	// +optional
	State XenDomainState `json:"state,omitempty"`
	// +optional
	UUID string `json:"uuid,omitempty"`
	// ID is the domain's number in xl list.
	// +optional
	ID int32 `json:"id,omitempty"`
	// Boot changes whenever the domain is built anew: by a start, a reboot or a migration.
	// +optional
	Boot string `json:"boot,omitempty"`

	// Size is what the guest has, or last had. Its CPU is the lower of the cap and the online vCPUs.
	// +optional
	Size *Size `json:"size,omitempty"`
	// Target is the size that Xen is taking the guest to.
	// +optional
	Target *Size `json:"target,omitempty"`
	// VCPUs counts the online ones.
	// +optional
	VCPUs int32 `json:"vcpus,omitempty"`

	// Floor is the least that the agent would give the domain now, given evidence on its memory.
	// +optional
	Floor *Size `json:"floor,omitempty"`
	// Ceiling is the most that the domain could take now, were there room on the host.
	// +optional
	Ceiling *Size `json:"ceiling,omitempty"`
	// +listType=map
	// +listMapKey=reason
	// +kubebuilder:validation:MaxItems=8
	// +optional
	Obstacles []XenObstacle `json:"obstacles,omitempty"`

	// +optional
	Operation *XenOperation `json:"operation,omitempty"`
}

// XenDomain carries the operator's requests to one Xen domain, and the agent's report on it.
// CoTuner creates it from a grant in a XenHost.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=xd,categories=cotuner
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Host",type=string,JSONPath=`.status.host`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="CPU",type=string,JSONPath=`.status.size.cpu`
// +kubebuilder:printcolumn:name="Memory",type=string,JSONPath=`.status.size.memory`
// +kubebuilder:printcolumn:name="Request",type=string,JSONPath=`.status.conditions[?(@.type=="Applied")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type XenDomain struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec XenDomainSpec `json:"spec,omitzero"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status XenDomainStatus `json:"status,omitzero"`
}

// XenDomainList is a list of XenDomains.
// +kubebuilder:object:root=true
type XenDomainList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []XenDomain `json:"items"`
}
