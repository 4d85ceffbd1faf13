package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RequestPrefix begins the key of each annotation of a VMCluster that holds a Request. The rest is its ID.
const RequestPrefix = "request.cotuner.io/"

// RequestAction is what a user asks for.
// +kubebuilder:validation:Enum=Approve;Revert
type RequestAction string

// The actions of a request.
const (
	RequestApprove RequestAction = "Approve"
	RequestRevert  RequestAction = "Revert"
)

// Request has the operator change one VM, or one application with its VMs, once. It is written as YAML or JSON.
type Request struct {
	Action RequestAction `json:"action"`
	// Time is when the request was made.
	Time metav1.Time `json:"time"`
	// VM or App is set, but not both.
	VM  string `json:"vm,omitempty"`
	App string `json:"app,omitempty"`
	// Changes is the advice that is approved.
	Changes []Change `json:"changes,omitempty"`
}

// Change is one piece of advice, written as in a Decision.
type Change struct {
	Target string `json:"target"`
	From   string `json:"from"`
	To     string `json:"to"`
	// Method, if it is given and is not Restart, rules out a restart for a size.
	Method Method `json:"method,omitempty"`
}

// RequestState is how far a request has come.
// +kubebuilder:validation:Enum=Waiting;Applying;Done;Refused;Undone;Stopped
type RequestState string

// The states of a request.
const (
	RequestWaiting  RequestState = "Waiting"
	RequestApplying RequestState = "Applying"
	RequestDone     RequestState = "Done"
	RequestRefused  RequestState = "Refused"
	RequestUndone   RequestState = "Undone"
	RequestStopped  RequestState = "Stopped"
)

// Ended reports whether nothing more will be done.
func (s RequestState) Ended() bool { return s != RequestWaiting && s != RequestApplying }

// RequestStatus reports one approval or revert.
type RequestStatus struct {
	// ID is the part of the annotation's key after request.cotuner.io/.
	ID string `json:"id"`
	// +optional
	Action RequestAction `json:"action,omitempty"`
	// Time is when the request was made.
	// +optional
	Time metav1.Time `json:"time,omitzero"`
	// +optional
	VM string `json:"vm,omitempty"`
	// +optional
	App string `json:"app,omitempty"`

	// State Waiting and Refused mean that nothing was changed. Undone means that a change failed or did harm, and
	// was taken back. Stopped means that the request ended part of the way.
	State   RequestState `json:"state"`
	Message string       `json:"message"`
}
