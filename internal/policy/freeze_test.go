package policy

import (
	"slices"
	"testing"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
)

func withFreezes(t *testing.T, spec string) *Cluster {
	t.Helper()
	object := parsed[v1alpha1.VMCluster](t, `{spec: {interval: 90s, `+spec+`,
vms: [{name: all, kubevirt: {selector: {}}}, {name: db, kubevirt: {virtualMachine: db}}]}}`)
	platforms := platform.Set{v1alpha1.PlatformKubeVirt: listed{machines: []platform.Listing{{Name: "a"}, {Name: "b"}}}}
	selected, err := Select(t.Context(), &object, nil, platforms)
	if err != nil {
		t.Fatal(err)
	}
	cluster, invalid := Resolve(selected, nil)
	if invalid != nil {
		t.Fatal(invalid)
	}
	return cluster
}

// The sale begins on a Friday.
const sale = `name: sale, start: "2030-11-29T12:00:00Z", end: "2030-12-02T00:00:00Z"`

func TestAFreezeConcernsTheVMsAndEntriesThatItNames(t *testing.T) {
	for list, want := range map[string][]string{
		"[]": {"a", "b", "db"}, "[all]": {"a", "b"}, "[b, db]": {"b", "db"}, "[bd]": nil,
	} {
		cluster := withFreezes(t, `freezes: [{`+sale+`, vms: `+list+`}]`)
		start, end := cluster.Spec.Freezes[0].Start.Time, cluster.Spec.Freezes[0].End.Time
		var frozen []string
		for _, vm := range cluster.Spec.VMs {
			if cluster.FreezeOn(vm.Name, start) != nil {
				frozen = append(frozen, vm.Name)
			}
			if cluster.FreezeOn(vm.Name, start.Add(-time.Second)) != nil || cluster.FreezeOn(vm.Name, end) != nil {
				t.Errorf("%s: %s is frozen outside the dates", list, vm.Name)
			}
		}
		if problem := cluster.FreezeFault(start); !slices.Equal(frozen, want) || (problem != nil) != (want == nil) {
			t.Errorf("%s: %v are frozen, with the fault %v", list, frozen, problem)
		}
	}
}

func TestARestartForAMinimumUsesTheLastWindowThatLeavesTime(t *testing.T) {
	for schedule, want := range map[string]string{
		"0 3 * * sun": "2030-11-24T03:00:00Z",
		"0 3 1 * *":   "2030-11-01T03:00:00Z",
		"55 11 * * *": "2030-11-28T11:55:00Z",
		"* * * * *":   "2030-11-29T09:57:00Z",
	} {
		cluster := withFreezes(t, `restartWindow: {schedule: "`+schedule+`", duration: 1h}, freezes: [{`+sale+
			`, minimum: {cpu: 8}}]`)
		if got := cluster.freezes[0].RestartFrom.UTC().Format(time.RFC3339); got != want {
			t.Errorf("%s: got %s, want %s", schedule, got, want)
		}
	}
}
