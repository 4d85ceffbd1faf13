package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Freeze is a period in which VMs only grow or are rescued.
// +kubebuilder:validation:XValidation:rule="self.start < self.end",message="start must be before end"
type Freeze struct {
	// Name is how status refers to the freeze.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Start is written as in 2030-11-29T00:00:00+01:00.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	Start metav1.Time `json:"start"`

	// End is written like Start.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=date-time
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`
	End metav1.Time `json:"end"`

	// VMs names entries of spec.vms, or VMs that a selector covers. Without it the freeze concerns all.
	// +listType=set
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=253
	// +optional
	VMs []string `json:"vms,omitempty"`

	// Minimum is what each of these VMs has from the start to the end, as far as its max and the budget allow.
	// +optional
	Minimum *Minimum `json:"minimum,omitempty"`
}

// Minimum raises the lower bounds of a VM.
type Minimum struct {
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$`
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('10m')) && !quantity(string(self)).isGreaterThan(quantity('1024'))",message="must be from 10m to 1024 cores, such as 8"
	// +optional
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$`
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('64Mi')) && !quantity(string(self)).isGreaterThan(quantity('64Ti'))",message="must be from 64Mi to 64Ti; give a unit, such as 16Gi"
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`

	// Replicas concerns only the VMs that have replicas.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Replicas int32 `json:"replicas,omitempty"`
}
