package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AppTuningSpec states an application's SLO, how to measure it and what may be tuned.
// +kubebuilder:validation:XValidation:rule="!has(self.parameters) || self.parameters.all(p, has(p.vm) ? p.vm in self.vms : size(self.vms) == 1)",message="each parameter's vm must be one of spec.vms; it may be left out only if there is just one"
type AppTuningSpec struct {
	// ClusterRef names the VMCluster that holds the application's VMs.
	ClusterRef LocalRef `json:"clusterRef"`

	// VMs names those of the cluster's spec.vms that the application runs on.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	VMs []string `json:"vms"`

	SLO SLO `json:"slo"`

	Metrics Metrics `json:"metrics"`

	// Parameters are the settings that may be tuned.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Parameters []Parameter `json:"parameters,omitempty"`
}

// SLO is what the application must deliver.
type SLO struct {
	// ResponseTime is the most that metrics.responseTime may be.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(us|µs|ms|s|m|h))+$') && duration(self) > duration('0s')",message="must be a positive duration with a unit, such as 200ms"
	ResponseTime metav1.Duration `json:"responseTime"`

	// MaxErrorRatio is the share of requests that may fail, in percent.
	// +kubebuilder:default="1%"
	// +kubebuilder:validation:MaxLength=12
	// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9]{1,2}([.][0-9]+)?%$')",message="must be a percentage below 100, such as 0.5%"
	// +optional
	MaxErrorRatio string `json:"maxErrorRatio,omitempty"`

	// Throughput is the requests per second to serve whenever that many are offered.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Throughput int32 `json:"throughput,omitempty"`

	// Weight decides between applications when the budget cannot meet every SLO.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Weight int32 `json:"weight,omitempty"`
}

// Metrics are the queries that measure an application.
type Metrics struct {
	// ResponseTime is in seconds. Measure it at the client or ingress: a server's own figure leaves out
	// the wait for a thread.
	ResponseTime WindowedQuery `json:"responseTime"`

	// Throughput is answered requests per second.
	Throughput WindowedQuery `json:"throughput"`

	// ErrorRatio is the share of requests that failed, from 0 to 1.
	// +optional
	ErrorRatio WindowedQuery `json:"errorRatio,omitempty"`

	// OfferedLoad is arriving requests per second, answered or not.
	// +optional
	OfferedLoad WindowedQuery `json:"offeredLoad,omitempty"`
}

// AppTuningStatus reports the last measurement and the parameters.
type AppTuningStatus struct {
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Measured is the last window's sample. It is absent while the sample is unknown.
	// +optional
	Measured *Measurement `json:"measured,omitempty"`

	// +optional
	Forecast *Forecast `json:"forecast,omitempty"`

	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Parameters []ParameterStatus `json:"parameters,omitempty"`
}

// Measurement is one window's sample.
type Measurement struct {
	Time metav1.Time `json:"time"`
	// +optional
	ResponseTime *metav1.Duration `json:"responseTime,omitempty"`
	// Throughput is in requests per second.
	Throughput string `json:"throughput"`
	// +optional
	ErrorRatio string `json:"errorRatio,omitempty"`
}

// Forecast is the prediction for the time when a change decided now would have landed.
type Forecast struct {
	// Load is in requests per second.
	Load         string          `json:"load"`
	ResponseTime metav1.Duration `json:"responseTime"`
	// Error is the recent relative error of the load forecast.
	Error string `json:"error"`
	// NaiveError is that of assuming no change.
	NaiveError string `json:"naiveError"`
	// Trusted is true while the forecast beats the naive one, and only then is it acted on.
	Trusted bool `json:"trusted"`
}

// ParameterStatus reports one parameter.
type ParameterStatus struct {
	Name string `json:"name"`

	// Current is the value in effect.
	// +optional
	Current string `json:"current,omitempty"`

	// Stored is the value in the ConfigMap.
	// +optional
	Stored string `json:"stored,omitempty"`

	// Original is the value before CoTuner first changed it.
	// +optional
	Original string `json:"original,omitempty"`

	// +optional
	Recommended string `json:"recommended,omitempty"`

	// Message says what keeps the parameter from being tuned.
	// +optional
	Message string `json:"message,omitempty"`
}

// AppTuning is one application: its SLO, its metrics and its tunable parameters.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=appt,categories=cotuner
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 200",message="the name must be at most 200 characters"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.clusterRef.name`
// +kubebuilder:printcolumn:name="SLO",type=string,JSONPath=`.status.conditions[?(@.type=="SLOMet")].reason`
// +kubebuilder:printcolumn:name="Response",type=string,JSONPath=`.status.measured.responseTime`
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.spec.slo.responseTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type AppTuning struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AppTuningSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status AppTuningStatus `json:"status,omitzero"`
}

// AppTuningList is a list of AppTunings.
// +kubebuilder:object:root=true
type AppTuningList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AppTuning `json:"items"`
}
