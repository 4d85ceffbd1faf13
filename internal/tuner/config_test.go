package tuner_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

func TestMemoryNeedsCoverTheBootValue(t *testing.T) {
	const mib = 1 << 20
	problem := tuner.Problem{
		VMs: []tuner.VM{{Name: "db", MemoryOverhead: 256}, {Name: "web", MemoryOverhead: 100}},
		Apps: []tuner.App{
			{
				Name:       "a",
				Parameters: []tuner.Parameter{{Name: "pool", VM: "db", MemoryPerUnit: 1.0 / mib, BootValue: 512 * mib}},
			},
			{
				Name: "b",
				Parameters: []tuner.Parameter{
					{Name: "threads", VM: "db", MemoryPerUnit: 0.25}, {Name: "timeout", VM: "web"},
				},
			},
		},
	}
	config := tuner.Config{
		Parameters: map[string]map[string]int64{"a": {"pool": 128 * mib}, "b": {"threads": 10, "timeout": 30}},
	}
	if diff := cmp.Diff(map[string]int64{"db": 256 + 512 + 3, "web": 100}, problem.MemoryNeeds(config)); diff != "" {
		t.Error(diff)
	}
}

func TestCloneSharesNothing(t *testing.T) {
	config := tuner.Config{
		VMs: map[string]resources.Size{"vm": {CPU: 1}}, Parameters: map[string]map[string]int64{"app": {"p": 1}},
	}
	clone := config.Clone()
	clone.VMs["vm"], clone.Parameters["app"]["p"] = resources.Size{}, 2
	if config.VMs["vm"].CPU != 1 || config.Parameters["app"]["p"] != 1 {
		t.Errorf("the original became %v", config)
	}
}
