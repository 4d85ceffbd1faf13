package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Mode says whether CoTuner may write to VMs, ConfigMaps and servers.
// +kubebuilder:validation:Enum=Recommend;Auto
type Mode string

// The modes.
const (
	ModeRecommend Mode = "Recommend"
	ModeAuto      Mode = "Auto"
)

// Goal is what the tuner optimises.
// +kubebuilder:validation:Enum=Efficiency;Performance;Utilization
type Goal string

// The goals.
const (
	GoalEfficiency  Goal = "Efficiency"
	GoalPerformance Goal = "Performance"
	GoalUtilization Goal = "Utilization"
)

// Strategy is how the tuner searches.
// +kubebuilder:validation:Enum=Hybrid;Published
type Strategy string

// The strategies.
const (
	StrategyHybrid    Strategy = "Hybrid"
	StrategyPublished Strategy = "Published"
)

// VMClusterSpec lists the VMs that are tuned together and the limits of the tuning.
// +kubebuilder:validation:XValidation:rule="!has(self.settle) || duration(self.interval) - duration(self.settle) >= duration('500ms')",message="settle must be at least 500ms shorter than interval, to leave a window to measure in"
type VMClusterSpec struct {
	// Mode Recommend writes status only. Auto also changes VMs and applications.
	// +kubebuilder:default=Recommend
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// Suspend stops measuring and changing. Learned state is kept.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// Goal Efficiency seeks the least resources that meet the SLOs. Performance seeks the best response
	// time and throughput within the budget. Utilization needs no SLO and keeps utilisation inside bands.
	// +kubebuilder:default=Efficiency
	// +optional
	Goal Goal `json:"goal,omitempty"`

	// Strategy Hybrid guides the search with a learned model. Published explores on live traffic,
	// with the algorithm and constants of the CoTuner paper.
	// +kubebuilder:default=Hybrid
	// +optional
	Strategy Strategy `json:"strategy,omitempty"`

	// Interval is the time from one confirmed configuration to the next decision.
	// +kubebuilder:default="90s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s') && duration(self) <= duration('24h')",message="must be a duration from 1s to 24h, such as 90s"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// Settle is the first part of each interval, which is not measured. It defaults to a third.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$')",message="must be a duration, such as 30s"
	// +optional
	Settle *metav1.Duration `json:"settle,omitempty"`

	// Prometheus names one of the sources that the administrator configured.
	// +kubebuilder:default=default
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Prometheus string `json:"prometheus,omitempty"`

	// Budget caps the sum of the sizes of all VMs.
	// +optional
	Budget *Budget `json:"budget,omitempty"`

	// RestartWindow is when VMs may be restarted, one at a time. Without it nothing is ever restarted.
	// +optional
	RestartWindow *RestartWindow `json:"restartWindow,omitempty"`

	// Utilization holds the bands of goal Utilization, which also guide strategy Published.
	// +optional
	Utilization *UtilizationBands `json:"utilization,omitempty"`

	// Seed makes the search repeatable.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Seed int64 `json:"seed,omitempty"`

	// VMs are the VMs to tune.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	VMs []VM `json:"vms"`
}

// Budget is a cap on total resources. A resource that is left out has no cap.
type Budget struct {
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="quantity(string(self)).isGreaterThan(quantity('0')) && quantity(string(self)).isLessThan(quantity('1M'))",message="must be a positive number of cores, such as 24"
	// +optional
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('64Mi')) && quantity(string(self)).isLessThan(quantity('1Ei'))",message="must be at least 64Mi; give a unit, such as 64Gi"
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`
}

// RestartWindow is a recurring period.
type RestartWindow struct {
	// Schedule is a five-field cron expression for the start of the window.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Schedule string `json:"schedule"`

	// Duration is how long the window stays open.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(s|m|h))+$') && duration(self) >= duration('1m') && duration(self) <= duration('168h')",message="must be a duration from 1m to 168h, such as 1h"
	Duration metav1.Duration `json:"duration"`

	// TimeZone is the IANA name of the schedule's zone.
	// +kubebuilder:default=UTC
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// UtilizationBands are the ranges that utilisation should stay in.
type UtilizationBands struct {
	// CPU defaults to 40 to 60 percent.
	// +optional
	CPU *Band `json:"cpu,omitempty"`
	// Memory defaults to 50 to 80 percent.
	// +optional
	Memory *Band `json:"memory,omitempty"`
}

// Band is a range in percent.
// +kubebuilder:validation:XValidation:rule="self.low < self.high",message="low must be below high"
type Band struct {
	// +kubebuilder:validation:Minimum=1
	Low int32 `json:"low"`
	// +kubebuilder:validation:Maximum=90
	High int32 `json:"high"`
}

// VM is one virtual machine, or a pool of them that all get the same size.
// +kubebuilder:validation:XValidation:rule="has(self.kubevirt) != has(self.xen)",message="set exactly one of kubevirt and xen"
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

	// MemoryOverhead is what the guest needs beside the parameters that consume memory.
	// It defaults to 256Mi. Measured use takes over when it is higher.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('16Mi')) && !quantity(string(self)).isGreaterThan(quantity('64Ti'))",message="must be from 16Mi to 64Ti; give a unit, such as 512Mi"
	// +optional
	MemoryOverhead *resource.Quantity `json:"memoryOverhead,omitempty"`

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
	// +kubebuilder:validation:MaxLength=32
	Min resource.Quantity `json:"min"`
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	Max resource.Quantity `json:"max"`
}

// UsageQueries give one VM's utilisation, from 0 to 1. $vm and $namespace stand for its name and namespace.
type UsageQueries struct {
	// +optional
	CPU WindowedQuery `json:"cpu,omitempty"`
	// +optional
	Memory WindowedQuery `json:"memory,omitempty"`
}

// WindowedQuery is PromQL that gives one number and looks back over $window, which CoTuner fills in.
// +kubebuilder:validation:MaxLength=4096
// +kubebuilder:validation:XValidation:rule="self.contains('$window')",message="must use $window as its range, as in rate(x[$window]) or avg_over_time(x[$window]), so that a sample never spans two configurations"
type WindowedQuery string

// VMClusterStatus reports what runs, what CoTuner advises, and why it acted.
type VMClusterStatus struct {
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Allocated is the sum of the sizes of all running VMs.
	// +optional
	Allocated *Size `json:"allocated,omitempty"`

	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=128
	// +optional
	VMs []VMStatus `json:"vms,omitempty"`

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

// VMStatus reports one entry of spec.vms.
type VMStatus struct {
	Name string `json:"name"`

	// Replicas counts the running VMs behind the entry.
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// +optional
	Current *Size `json:"current,omitempty"`

	// Recommended is the size that CoTuner would choose if it were free to restart the VM.
	// +optional
	Recommended *Size `json:"recommended,omitempty"`

	// CPUPercent is the utilisation in the last window.
	// +optional
	CPUPercent *int32 `json:"cpuPercent,omitempty"`

	// MemoryPercent is the utilisation in the last window.
	// +optional
	MemoryPercent *int32 `json:"memoryPercent,omitempty"`

	// Message says why the VM is not at its recommended size.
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

// VMCluster is a set of VMs that are tuned together with the applications on them.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=vmc,categories=cotuner
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 200",message="the name must be at most 200 characters"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="SLO",type=string,JSONPath=`.status.conditions[?(@.type=="SLOMet")].reason`
// +kubebuilder:printcolumn:name="CPU",type=string,JSONPath=`.status.allocated.cpu`
// +kubebuilder:printcolumn:name="Memory",type=string,JSONPath=`.status.allocated.memory`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type VMCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec VMClusterSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status VMClusterStatus `json:"status,omitzero"`
}

// VMClusterList is a list of VMClusters.
// +kubebuilder:object:root=true
type VMClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []VMCluster `json:"items"`
}
