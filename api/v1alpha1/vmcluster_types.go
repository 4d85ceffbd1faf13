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

// OnDelete says what happens to VMs and parameters when their policy is deleted.
// +kubebuilder:validation:Enum=Keep;Restore
type OnDelete string

// The choices on deletion.
const (
	OnDeleteKeep    OnDelete = "Keep"
	OnDeleteRestore OnDelete = "Restore"
)

// RestoreFinalizer holds a deleted policy until its originals are back. Only onDelete Restore adds it.
const RestoreFinalizer = "cotuner.io/restore"

// VMClusterSpec lists the VMs that are tuned together and the limits of the tuning.
// +kubebuilder:validation:XValidation:rule="!has(self.settle) || duration(self.interval) - duration(self.settle) >= duration('500ms')",message="settle must be at least 500ms shorter than interval, to leave a window to measure in"
type VMClusterSpec struct {
	// Mode Recommend writes status only, unless a change is approved or reverted. Auto also changes VMs and applications.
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

	// Interval is the time from one confirmed configuration to the next decision. It is lengthened if
	// Prometheus scrapes too seldom to measure in it.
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

	// History says how much of the past must be known before anything is saved.
	// +kubebuilder:default={}
	// +optional
	History History `json:"history,omitzero"`

	// Budget caps the sum of the sizes of all running machines. While it is exceeded, as when one starts, none grows.
	// +optional
	Budget *Budget `json:"budget,omitempty"`

	// RestartWindow is when machines may be restarted. Without it nothing is ever restarted.
	// +optional
	RestartWindow *RestartWindow `json:"restartWindow,omitempty"`

	// Freezes are dated periods in which VMs only grow or are rescued.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Freezes []Freeze `json:"freezes,omitempty"`

	// Placement lets CoTuner move VMs between hosts. Without it nothing is moved.
	// +optional
	Placement *Placement `json:"placement,omitempty"`

	// Utilization holds the bands of goal Utilization, which also guide strategy Published.
	// +optional
	Utilization *UtilizationBands `json:"utilization,omitempty"`

	// OnDelete Keep leaves everything as it was tuned. Restore puts the original sizes and values back,
	// as far as needs no restart, when this VMCluster or one of its AppTunings is deleted.
	// The administrator must have allowed it.
	// +kubebuilder:default=Keep
	// +optional
	OnDelete OnDelete `json:"onDelete,omitempty"`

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

// History is what CoTuner knows of each VM's past, from Prometheus and from its own measurements.
type History struct {
	// Required is how much of a VM's past must be known before it is advised smaller, loses memory or restarts
	// for a saving. Growth never waits. It is written as in Prometheus, such as 7d or 168h, and is at most 28d.
	// 0s turns the wait off, for labs.
	// +kubebuilder:default="7d"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self == '0' || self != '' && self.matches('^([0-9]{1,9}w)?([0-9]{1,9}d)?([0-9]{1,6}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?([0-9]{1,10}ms)?$') && self.findAll('[0-9]+[a-z]+', 6).map(part, part.endsWith('w') ? int(part.find('[0-9]+')) * 604800 : part.endsWith('d') ? int(part.find('[0-9]+')) * 86400 : duration(part).getSeconds()).sum() <= 2419200",message="must be a duration from 0s to 28d in whole units, such as 7d or 36h"
	// +optional
	Required string `json:"required,omitempty"`
}

// Budget is a cap on total resources. A resource that is left out has no cap.
type Budget struct {
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$`
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="quantity(string(self)).isGreaterThan(quantity('0')) && quantity(string(self)).isLessThan(quantity('1M'))",message="must be a positive number of cores, such as 24"
	// +optional
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]*[.]?[0-9]+([KMGTP]i|[mkMGTP])?$`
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
