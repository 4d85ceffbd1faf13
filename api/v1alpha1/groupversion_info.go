// Package v1alpha1 holds the cotuner.io API types.
//
// +kubebuilder:object:generate=true
// +groupName=cotuner.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// FieldManager is the name under which CoTuner writes to any object.
const FieldManager = "cotuner"

var (
	// GroupVersion identifies this API.
	GroupVersion = schema.GroupVersion{Group: "cotuner.io", Version: "v1alpha1"}

	schemeBuilder = runtime.NewSchemeBuilder(func(scheme *runtime.Scheme) error {
		scheme.AddKnownTypes(GroupVersion,
			&VMCluster{}, &VMClusterList{},
			&AppTuning{}, &AppTuningList{},
			&XenHost{}, &XenHostList{},
			&XenDomain{}, &XenDomainList{},
		)
		metav1.AddToGroupVersion(scheme, GroupVersion)
		return nil
	})

	// AddToScheme registers the kinds of this API.
	AddToScheme = schemeBuilder.AddToScheme
)

// LocalRef names an object in the same namespace.
type LocalRef struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}
