package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// VM is one virtual machine, or a pool of them that all get the same size.
// +kubebuilder:validation:XValidation:rule="has(self.kubevirt) != has(self.xen)",message="set exactly one of kubevirt and xen"
// +kubebuilder:validation:XValidation:rule="!has(self.replicas) || has(self.replicas.standby) != (has(self.kubevirt) && has(self.kubevirt.pool))",message="replicas needs either a pool or a standby list, not both"
type VM struct {
	// Name is how AppTunings refer to this VM.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// +optional
	KubeVirt *KubeVirtTarget `json:"kubevirt,omitempty"`

	// +optional
	Xen *XenTarget `json:"xen,omitempty"`

	// CPU bounds the number of cores. Without it CPU is left alone.
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self.min)).isLessThan(quantity('10m')) && !quantity(string(self.max)).isGreaterThan(quantity('1024'))",message="must be from 10m to 1024 cores, such as 2 or 500m"
	// +optional
	CPU *Bounds `json:"cpu,omitempty"`

	// Memory bounds the guest's memory. Without it memory is left alone.
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self.min)).isLessThan(quantity('64Mi')) && !quantity(string(self.max)).isGreaterThan(quantity('64Ti'))",message="must be from 64Mi to 64Ti; give a unit, such as 2Gi"
	// +optional
	Memory *Bounds `json:"memory,omitempty"`

	// Replicas lets CoTuner start and stop machines. Without it their number is left alone.
	// +optional
	Replicas *Replicas `json:"replicas,omitempty"`

	// MemoryOverhead is what the guest needs beside the parameters that consume memory.
	// It defaults to 256Mi. Measured use takes over when it is higher.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$`
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('16Mi')) && !quantity(string(self)).isGreaterThan(quantity('64Ti'))",message="must be from 16Mi to 64Ti; give a unit, such as 512Mi"
	// +optional
	MemoryOverhead *resource.Quantity `json:"memoryOverhead,omitempty"`

	// IgnoredByGitOps confirms that Flux, Argo CD or Helm has been told to leave the VM's size alone.
	// Until then CoTuner only recommends for a VM that one of them manages.
	// +optional
	IgnoredByGitOps bool `json:"ignoredByGitOps,omitempty"`

	// Usage replaces the platform's utilisation queries.
	// +optional
	Usage *UsageQueries `json:"usage,omitempty"`
}

// KubeVirtTarget names a KubeVirt object in the same namespace.
// +kubebuilder:validation:XValidation:rule="has(self.virtualMachine) != has(self.pool)",message="set exactly one of virtualMachine and pool"
type KubeVirtTarget struct {
	// VirtualMachine names one VM.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	VirtualMachine string `json:"virtualMachine,omitempty"`

	// Pool names a VirtualMachinePool. Its members are resized; its template is never changed.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	Pool string `json:"pool,omitempty"`

	// Instancetypes are the ones that a VM with an instancetype may move among.
	// They are of the same kind as the one that it has.
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	Instancetypes []string `json:"instancetypes,omitempty"`
}

// XenTarget names a XenDomain in the same namespace.
type XenTarget struct {
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Domain string `json:"domain"`
}

// Bounds is an inclusive range of a resource.
// +kubebuilder:validation:XValidation:rule="!quantity(string(self.min)).isGreaterThan(quantity(string(self.max)))",message="min must not be above max"
type Bounds struct {
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$`
	// +kubebuilder:validation:MaxLength=32
	Min resource.Quantity `json:"min"`
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$`
	// +kubebuilder:validation:MaxLength=32
	Max resource.Quantity `json:"max"`
}

// UsageQueries give one VM's utilisation, from 0 to 1. $vm and $namespace stand for its name and namespace.
type UsageQueries struct {
	// +optional
	CPU WindowedQuery `json:"cpu,omitempty"`
	// +optional
	Memory WindowedQuery `json:"memory,omitempty"`
	// Cache is the share of memory that holds a page cache, which memory leaves out. It may give no data.
	// +optional
	Cache WindowedQuery `json:"cache,omitempty"`
}

// WindowedQuery is PromQL that gives one number and looks back over $window, which CoTuner fills in.
// +kubebuilder:validation:MaxLength=4096
// +kubebuilder:validation:XValidation:rule="self.contains('$window')",message="must use $window as its range, as in rate(x[$window]) or avg_over_time(x[$window]), so that a sample never spans two configurations"
type WindowedQuery string
