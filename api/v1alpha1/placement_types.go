package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PlacementGoal is what moves are for.
// +kubebuilder:validation:Enum=Balance;Consolidate
type PlacementGoal string

// The goals of placement.
const (
	PlacementBalance     PlacementGoal = "Balance"
	PlacementConsolidate PlacementGoal = "Consolidate"
)

// Placement allows live migrations.
type Placement struct {
	// Goal Balance evens out the hosts' load. Consolidate uses as few hosts as is safe.
	// +kubebuilder:default=Balance
	// +optional
	Goal PlacementGoal `json:"goal,omitempty"`

	// Cooldown is the least time between two moves of one VM.
	// +kubebuilder:default="30m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(s|m|h))+$') && duration(self) <= duration('8760h')",message="must be a duration of at most a year, such as 30m"
	// +optional
	Cooldown *metav1.Duration `json:"cooldown,omitempty"`
}

// Move is one migration.
type Move struct {
	// VM is a name in spec.vms, and Machine the one of its machines that moves.
	VM      string `json:"vm"`
	Machine string `json:"machine"`
	From    string `json:"from"`
	To      string `json:"to"`
	Reason  string `json:"reason"`

	// Started is set while the move is under way.
	// +optional
	Started *metav1.Time `json:"started,omitempty"`
}
