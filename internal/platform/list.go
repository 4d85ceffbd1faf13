package platform

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
)

// Lister finds the machines that a selector could match.
type Lister interface {
	// List returns a namespace's machines, running or not, but for those of pools. At rest it makes no API call.
	List(ctx context.Context, namespace string) ([]Listing, error)
}

// Listing is a machine as a selector sees it. Its labels must not be changed.
type Listing struct {
	Name   string
	Labels map[string]string
}

// OptOut is what a machine's owner has ruled out.
type OptOut int

// Each rules out more than the one before.
const (
	NoOptOut OptOut = iota
	NoRestarts
	NoTuning
)

// OptOutOf reads a machine's annotations, and else its labels. A value that is not known rules out everything,
// as its writer meant to rule out something.
func OptOutOf(object metav1.Object) OptOut {
	value, found := object.GetAnnotations()[v1alpha1.OptOutKey]
	if !found {
		value, found = object.GetLabels()[v1alpha1.OptOutKey]
	}
	switch value = strings.ToLower(strings.TrimSpace(value)); {
	case !found || value == "none" || value == "false":
		return NoOptOut
	case value == "restarts" || value == "restart":
		return NoRestarts
	}
	return NoTuning
}
