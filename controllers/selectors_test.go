package controllers_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

func TestVMsComeAndGoUnderASelectorAndAreEachSizedByThemselves(t *testing.T) {
	s := newNamespace(t)
	add := func(name string, memory int64, vmLabels map[string]string) {
		vm := standin.NewVM(s.namespace, name, resources.Size{CPU: 1000, Memory: memory})
		vm.Labels = vmLabels
		s.create(vm)
	}
	has := func(name string, memory int64) func() bool {
		return func() bool { guest, _ := kubeVirt.Guest(s.key(name)); return guest.Size.Memory == memory }
	}
	covers := func(want ...string) {
		t.Helper()
		s.await(strings.Join(want, " and "), func() bool {
			return slices.EqualFunc(s.cluster.Status.VMs, want, func(vm v1alpha1.VMStatus, name string) bool {
				return vm.Name == name
			}) && meta.IsStatusConditionTrue(s.cluster.Status.Conditions, v1alpha1.ConditionReady)
		})
	}
	shop := map[string]string{"app": "shop"}
	add("first", 1024, shop)
	add("other", 1024, nil)
	add("shy", 1024, labels.Merge(shop, map[string]string{v1alpha1.OptOutKey: "Tuning"}))
	s.cluster.Spec.VMs, s.cluster.Spec.Budget = nil, nil
	s.must(yaml.UnmarshalStrict([]byte(`{mode: Auto, goal: Utilization, vms: [{name: all,
  kubevirt: {selector: {matchLabels: {app: shop}}}, relative: {memory: {min: 200%, max: 200%}}}]}`), &s.cluster.Spec))
	s.create(&s.cluster)
	startOperator(t, s.namespace, labels.Everything())
	covers("first", "shy")
	s.await("the first VM to double", has("first", 2048))

	add("second", 2048, shop)
	covers("first", "second", "shy")
	s.await("the second VM to double", has("second", 4096))
	s.must(api.Delete(t.Context(), s.vm("first")))
	covers("second", "shy")
	s.awaitIntervals(2)
	if !has("second", 4096)() || s.vm("other").Generation > 1 || s.vm("shy").Generation > 1 {
		t.Errorf("the decisions are %+v", s.cluster.Status.Decisions)
	}
}
