package v1alpha1

// Replicas bounds how many machines of a VM run. They are the members of a pool, or else the VM's
// own machine and its standbys.
// +kubebuilder:validation:XValidation:rule="self.min <= self.max",message="min must not be above max"
// +kubebuilder:validation:XValidation:rule="!has(self.standby) || self.max <= size(self.standby) + 1",message="max must be at most the number of standby machines plus one"
type Replicas struct {
	// Min is the fewest machines that run. It is at least 1, because a stopped VM cannot be measured.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=256
	Min int32 `json:"min"`

	// Max is the most machines that run.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=256
	Max int32 `json:"max"`

	// Standby names further VirtualMachines or XenDomains that do the same job as the VM's own.
	// They are started in this order and stopped in reverse. The VM's own machine is never stopped.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=63
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	Standby []string `json:"standby,omitempty"`
}
