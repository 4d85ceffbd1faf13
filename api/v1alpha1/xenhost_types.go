package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// XenHostSpec is the administrator's word on what CoTuner may do on one host. CoTuner never writes it.
type XenHostSpec struct {
	// Reserve is what growth, starts and migrations leave untouched.
	// +kubebuilder:default={}
	// +optional
	Reserve XenReserve `json:"reserve,omitzero"`

	// CPUOvercommit is how many cores the guests together may have for each physical one beyond the reserve.
	// +kubebuilder:default=4
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	CPUOvercommit int32 `json:"cpuOvercommit,omitempty"`

	// Domains are the only domains that the agent touches, each for one namespace.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=1024
	// +optional
	Domains []XenGrant `json:"domains,omitempty"`

	// Peers are the hosts that share this one's storage, and so may receive its domains.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=128
	// +optional
	Peers []XenPeer `json:"peers,omitempty"`
}

// XenReserve is the part of a host that guests do not get.
type XenReserve struct {
	// CPU is kept for dom0.
	// +kubebuilder:default="500m"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('0')) && !quantity(string(self)).isGreaterThan(quantity('1024'))",message="must be from 0 to 1024 cores, such as 1 or 500m"
	// +optional
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// Memory stays free, beside what dom0 has.
	// +kubebuilder:default="256Mi"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('16Mi')) && !quantity(string(self)).isGreaterThan(quantity('64Ti'))",message="must be from 16Mi to 64Ti; give a unit, such as 1Gi"
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`
}

// XenGrant lets one namespace tune one domain.
type XenGrant struct {
	// Name is the name of the XenDomain that CoTuner creates for the domain.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`

	// Namespace is the one that may tune the domain.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	// XLName is the domain's name in xl list. It defaults to Name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self != 'Domain-0'",message="dom0 cannot be granted"
	// +optional
	XLName string `json:"xlName,omitempty"`

	// UUID, if set, picks the domain instead of its name. The domain's config file must set it too.
	// +kubebuilder:validation:MaxLength=36
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`
	// +kubebuilder:validation:XValidation:rule="self != '00000000-0000-0000-0000-000000000000'",message="dom0 cannot be granted"
	// +optional
	UUID string `json:"uuid,omitempty"`

	// Address is the guest's IP address, at which CoTuner reaches its application.
	// +kubebuilder:validation:MaxLength=45
	// +kubebuilder:validation:XValidation:rule="isIP(self)",message="must be an IP address, without a port"
	// +optional
	Address string `json:"address,omitempty"`

	// ConfigFile is the absolute path of the domain's xl.cfg file. Without it the domain is
	// never started or stopped.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.startsWith('/')",message="must be an absolute path, such as /etc/xen/reports.cfg"
	// +optional
	ConfigFile string `json:"configFile,omitempty"`

	// MinMemory is the least that the domain is ever shrunk to. Xen itself has no floor.
	// +kubebuilder:default="128Mi"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('64Mi')) && !quantity(string(self)).isGreaterThan(quantity('64Ti'))",message="must be from 64Mi to 64Ti; give a unit, such as 1Gi"
	// +optional
	MinMemory *resource.Quantity `json:"minMemory,omitempty"`
}

// XenPeer is a host that domains may migrate to.
type XenPeer struct {
	// Name is the peer's XenHost.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`

	// Address is the host name or IP address at which root's ssh reaches the peer.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9.:]*$`
	Address string `json:"address"`
}

// XenHostStatus is the agent's report on its host.
type XenHostStatus struct {
	// ObservedGeneration is that of the spec behind the report.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ReportedAt is when the agent last read the host. It vouches for the host's XenDomains too.
	// +optional
	ReportedAt *metav1.Time `json:"reportedAt,omitempty"`

	// +optional
	XenVersion string `json:"xenVersion,omitempty"`

	// Capacity is the host's physical CPUs and memory.
	// +optional
	Capacity *Size `json:"capacity,omitempty"`

	// Spare is what guests may still grow into, after the reserve and growth that is already promised.
	// It is negative on a host that is into its reserve.
	// +optional
	Spare *Size `json:"spare,omitempty"`

	// Domains are the granted domains that are on the host.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=1024
	// +optional
	Domains []XenBinding `json:"domains,omitempty"`
}

// XenBinding ties a grant to the domain that was found for it.
type XenBinding struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// XLName is the name that the grant asked for.
	XLName string `json:"xlName"`
	UUID   string `json:"uuid"`
}

// XenHost is a Xen host that runs the CoTuner agent. Its name is the agent's --host.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=xh,categories=cotuner
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Xen",type=string,JSONPath=`.status.xenVersion`
// +kubebuilder:printcolumn:name="Spare-CPU",type=string,JSONPath=`.status.spare.cpu`
// +kubebuilder:printcolumn:name="Spare-Memory",type=string,JSONPath=`.status.spare.memory`
// +kubebuilder:printcolumn:name="Reported",type=date,JSONPath=`.status.reportedAt`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type XenHost struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	// +optional
	Spec XenHostSpec `json:"spec,omitzero"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status XenHostStatus `json:"status,omitzero"`
}

// XenHostList is a list of XenHosts.
// +kubebuilder:object:root=true
type XenHostList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []XenHost `json:"items"`
}
