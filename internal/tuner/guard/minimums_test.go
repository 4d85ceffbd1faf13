package guard_test

import (
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

func TestAVMGrowsForAParametersMinimumAndKeepsTheMemoryWhileItFills(t *testing.T) {
	r := newRig(t)
	r.use("db", 0.2, 0.8)
	r.withPast().step(healthy)
	r.problem.Apps[0].Parameters[1].Range.Min = 3000
	for range 10 {
		r.step(healthy)
		r.wantValue("pool", 3000)
		memory := r.seen.Config.VMs["db"].Memory
		if memory < 5200 {
			t.Fatalf("db has %d MiB, and will use 5200", memory)
		}
		r.seen.Time = r.seen.Time.Add(r.problem.Interval)
		r.use("db", 0.2, 3200/float64(memory))
	}

	r.problem.Apps[0].Parameters[1].Range.Min = 100
	r.seen.Config.Parameters["app"]["pool"] = 2500
	if advised := r.step(healthy).Recommended.VMs["db"].Memory; advised >= 5200 {
		t.Errorf("%d MiB are still advised after the minimum was taken back", advised)
	}
}

func TestAVMDoesNotGrowForAMinimumThatItsParameterCannotReach(t *testing.T) {
	for name, obstruct := range map[string]func(*rig){
		"it is held":         func(r *rig) { r.seen.Frozen = map[tuner.Knob]bool{{App: "app", Name: "pool"}: true} },
		"it is too high":     func(r *rig) { r.problem.VMs[1].Memory.Max = 4800 },
		"it needs a restart": func(r *rig) { r.problem.Apps[0].Parameters[1].NeedsRestart = true },
		"no listed size holds it": func(r *rig) {
			r.problem.VMs[1].Shapes = []resources.Size{r.seen.Config.VMs["db"], {CPU: 4000, Memory: 5000}}
		},
		"the budget is short": func(r *rig) {
			r.problem.Pools = []tuner.Pool{{Name: "budget", Capacity: resources.Size{Memory: 5000}, VMs: []string{"db"}}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.use("db", 0.2, 0.8)
			r.withPast().step(healthy)
			before := r.seen.Config.VMs["db"]
			r.problem.Apps[0].Parameters[1].Range.Min = 3000
			obstruct(r)
			r.step(healthy)
			r.wantValue("pool", 1000)
			r.wantSize("db", before.CPU, before.Memory)
		})
	}
}

func TestAMinimumThatFitsGrowsNoVMForAHigherProposal(t *testing.T) {
	r := newRig(t)
	r.use("db", 0.2, 0.8)
	r.withPast().step(healthy)
	before := r.seen.Config.VMs["db"]
	r.problem.Apps[0].Parameters[1].Range.Min = 1050
	r.step(healthy, set("pool", 4000))
	r.wantSize("db", before.CPU, before.Memory)
	r.wantValue("pool", 1350)
}
