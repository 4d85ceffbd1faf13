package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
)

// clusterOf has VMs that are named 0, 1 and so on.
func clusterOf(t *testing.T, vms int) *v1alpha1.VMCluster {
	t.Helper()
	cluster := decode[v1alpha1.VMCluster](t, "{metadata: {uid: first, generation: 1}, spec: {interval: 90s}}")
	for i := range vms {
		entry := fmt.Sprintf("{name: '%d', kubevirt: {virtualMachine: vm%d}}", i, i)
		cluster.Spec.VMs = append(cluster.Spec.VMs, decode[v1alpha1.VM](t, entry))
	}
	return &cluster
}

func appOn(t *testing.T, name, vms string, parameters int) v1alpha1.AppTuning {
	t.Helper()
	app := decode[v1alpha1.AppTuning](t, "spec: {slo: {maxErrorRatio: 1%}}")
	app.Name, app.Spec.VMs = name, strings.Fields(vms)
	for i := range parameters {
		const format = "{name: p%d, min: 1, max: 9, configMap: {name: %s, key: a.properties, path: p%d}}"
		text := fmt.Sprintf(format, i, name, i)
		app.Spec.Parameters = append(app.Spec.Parameters, decode[v1alpha1.Parameter](t, text))
	}
	return app
}

func resolve(t *testing.T, object *v1alpha1.VMCluster, apps ...v1alpha1.AppTuning) *Cluster {
	t.Helper()
	cluster, invalid := Resolve(object, apps)
	if invalid != nil {
		t.Fatal(invalid)
	}
	return cluster
}

func TestApplicationsThatShareVMsFormAGroup(t *testing.T) {
	cluster := resolve(t, clusterOf(t, 7),
		appOn(t, "bridge", "5 3", 0), appOn(t, "a", "0 5", 0), appOn(t, "b", "3 2", 0), appOn(t, "alone", "1", 0),
		appOn(t, "stray", "none", 0), appOn(t, "half", "none 6", 0))
	var got []Members
	for _, group := range cluster.Groups() {
		got = append(got, group.Members())
	}
	want := []Members{
		{VMs: []string{"0", "2", "3", "5"}, Apps: []string{"a", "b", "bridge"}},
		{VMs: []string{"1"}, Apps: []string{"alone"}},
		{VMs: []string{"4"}},
		{VMs: []string{"6"}, Apps: []string{"half"}},
		{Apps: []string{"stray"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// The ID names the group's ConfigMap, so no release may change it.
func TestAGroupsIDDependsOnlyOnItsMembers(t *testing.T) {
	object := clusterOf(t, 2)
	for range 2 {
		cluster := resolve(t, object, appOn(t, "b", "1 0", 0), appOn(t, "a", "0", 1))
		if id := cluster.Groups()[0].Members().ID(); id != "3c5eb418f3a9" {
			t.Errorf("got %s", id)
		}
		object.Spec.VMs[0], object.Spec.VMs[1] = object.Spec.VMs[1], object.Spec.VMs[0]
	}
}

func TestOnlyTheNewestApplicationsBeyondAGroupsLimitsAreRefused(t *testing.T) {
	own := func(app int) string { return fmt.Sprint(app % 128) }
	chained := func(app int) string { return fmt.Sprint(2*app, 2*app+1, 2*app+2) }
	shared := func(vms string) func(int) string { return func(int) string { return vms } }
	for name, c := range map[string]struct {
		vms                        func(app int) string
		apps, parameters, accepted int
	}{
		"512 spread over 128 VMs": {own, 512, 2, 512},
		"512 on one VM":           {shared("0"), 512, 0, MostGroupApps},
		"many parameters":         {shared("0"), 20, 32, MostGroupParameters / 32},
		"a chain of VMs":          {chained, 100, 0, (MostGroupVMs - 1) / 2},
		"many VMs":                {shared("0 1 2 3 4 5 6 7"), 100, 0, MostGroupUses / 8},
	} {
		var apps []v1alpha1.AppTuning
		for i := range c.apps {
			app := appOn(t, fmt.Sprintf("app%03d", i), c.vms(i), c.parameters)
			app.CreationTimestamp = metav1.NewTime(time.Unix(int64(c.apps-i), 0))
			apps = append(apps, app)
		}
		for i, app := range resolve(t, clusterOf(t, 256), apps...).Apps {
			var want fault.Reason
			if i < c.apps-c.accepted {
				want = fault.InvalidSpec
			}
			if fault.ReasonOf(app.Fault) != want {
				t.Errorf("%s: %s has the fault %v", name, app.Name, app.Fault)
			}
		}
	}
}

func TestAnInvalidApplicationTakesNoRoomInItsGroup(t *testing.T) {
	apps := []v1alpha1.AppTuning{appOn(t, "a-invalid", "0 none", 0)}
	for i := range MostGroupApps {
		apps = append(apps, appOn(t, fmt.Sprint("app", i), "0", 0))
	}
	for _, app := range resolve(t, clusterOf(t, 1), apps...).Apps[1:] {
		if app.Fault != nil {
			t.Errorf("%s: %v", app.Name, app.Fault)
		}
	}
}
