package main

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/api/v1alpha1"
)

func database(current, recommended, evidence string) snapshot {
	sized := func(memory string) *v1alpha1.Size {
		return &v1alpha1.Size{CPU: resource.MustParse("8"), Memory: resource.MustParse(memory)}
	}
	var s snapshot
	s.cluster.Status.VMs = []v1alpha1.VMStatus{
		{Name: "db", Current: sized(current), Recommended: sized(recommended), Evidence: evidence},
	}
	return s
}

func TestClaimsFailWhenTheyAreUntrue(t *testing.T) {
	const need, evidence = 3125, "peak 3Gi"
	killed := database("4Gi", "4Gi", evidence)
	killed.truth.Kills = 1
	for name, test := range map[string]struct {
		seen           snapshot
		advises, keeps bool
	}{
		"good advice":           {database("8Gi", "4Gi", evidence), true, true},
		"no evidence":           {database("8Gi", "4Gi", ""), false, true},
		"no saving":             {database("8Gi", "8Gi", evidence), false, true},
		"advice that is short":  {database("8Gi", "3Gi", evidence), true, false},
		"a size that is short":  {database("3Gi", "4Gi", evidence), true, false},
		"a kill at some moment": {killed, true, false},
	} {
		if advises, err := test.seen.advisesSaving(), test.seen.keepsMemory(need); advises != test.advises {
			t.Errorf("%s: advisesSaving = %t", name, advises)
		} else if (err == nil) != test.keeps {
			t.Errorf("%s: keepsMemory = %v", name, err)
		}
	}
}
