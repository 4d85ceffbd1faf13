package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OptOutKey is a label or annotation of a machine. With the value "restarts" CoTuner never restarts it,
// and with "tuning" it only gives advice.
const OptOutKey = "cotuner.io/opt-out"

// VM is one virtual machine, a pool of them that all get the same size, or all that a selector matches.
// +kubebuilder:validation:XValidation:rule="!has(self.replicas) || !has(self.kubevirt) || !has(self.kubevirt.selector)",message="an entry with a selector cannot have replicas"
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

	// Relative bounds follow from each VM's size at first sight. CPU and memory above narrow them.
	// A selector without any bounds has 0% to 400% of both.
	// +optional
	Relative *RelativeBounds `json:"relative,omitempty"`

	// Selected marks an entry that was made for a VM which a selector matches. It is never stored.
	Selected bool `json:"-"`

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
// +kubebuilder:validation:XValidation:rule="[has(self.virtualMachine), has(self.pool), has(self.selector)].exists_one(set, set)",message="set exactly one of virtualMachine, pool and selector"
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

	// Selector covers every VirtualMachine with these labels, each sized by itself and known by its own name.
	// An empty one covers the namespace. Members of pools, and VMs that any entry names, are left out.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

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

// RelativeBounds never go below 1 CPU and 1Gi, unless the VM was smaller at first sight.
type RelativeBounds struct {
	// +optional
	CPU *PercentBounds `json:"cpu,omitempty"`
	// +optional
	Memory *PercentBounds `json:"memory,omitempty"`
}

// PercentBounds is an inclusive range of shares of a size.
// +kubebuilder:validation:XValidation:rule="!self.min.matches('^[0-9]{1,4}%$') || !self.max.matches('^[0-9]{1,4}%$') || int(self.min.find('[0-9]+')) <= int(self.max.find('[0-9]+'))",message="min must not be above max"
type PercentBounds struct {
	Min Percent `json:"min"`
	Max Percent `json:"max"`
}

// Percent is a whole number with a percent sign, such as 50%.
// +kubebuilder:validation:MaxLength=5
// +kubebuilder:validation:Pattern=`^[0-9]{1,4}%$`
type Percent string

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
