//go:build xen

package xenlab

import (
	"context"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/test/lab"
)

const (
	namespace = "shop"
	// patience is for an emulated hypervisor on a busy machine.
	patience = 6 * time.Minute
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

// cluster is a lab as one test sees it.
type cluster struct {
	*testing.T
	*lab.Lab
	ctx context.Context
}

func (c cluster) wait(what string, done func() bool) {
	c.Helper()
	check(c.T, c.Wait(c.ctx, what, patience, func(context.Context) (bool, error) { return done(), nil }))
}

func (c cluster) apply(manifests string) {
	c.Helper()
	check(c.T, c.Apply(c.ctx, manifests))
}

func (c cluster) kubectl(args ...string) {
	c.Helper()
	must(c.Kubectl(c.ctx, append(args, "--namespace", namespace)...))(c.T)
}

// get leaves an object that does not exist empty.
func (c cluster) get(namespace, name string, object client.Object) {
	c.Helper()
	check(c.T, client.IgnoreNotFound(c.Client.Get(c.ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)))
}

func (c cluster) domain(name string) *v1alpha1.XenDomain {
	c.Helper()
	domain := &v1alpha1.XenDomain{}
	c.get(namespace, name, domain)
	return domain
}

// reason gives the reason of a condition, or nothing.
func reason(conditions []metav1.Condition, kind string) string {
	if condition := meta.FindStatusCondition(conditions, kind); condition != nil {
		return condition.Reason
	}
	return ""
}

func (c cluster) logObjects() {
	objects, err := c.Kubectl(context.WithoutCancel(c.ctx), "get", "xenhosts,xendomains,vmclusters", "--all-namespaces",
		"--output", "yaml")
	c.Logf("CoTuner's objects (%v):\n%s", err, objects)
}
