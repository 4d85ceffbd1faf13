package sim

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

func oneDatabase(seed uint64, intervals int) *Scenario {
	s := NewScenario(seed, intervals)
	s.AddDatabase("db", NewDatabase(), Steady(50))
	return s
}

func resize(cpu, memory int64) tuner.Config {
	return tuner.Config{VMs: map[string]resources.Size{"db": {CPU: cpu, Memory: memory}}}
}

func watch(s *Scenario) (seen []tuner.Observation) {
	s.Run(func(o tuner.Observation) tuner.Config {
		seen = append(seen, o)
		return tuner.Config{}
	})
	return seen
}

func TestSeedDecidesTheNoise(t *testing.T) {
	if diff := cmp.Diff(watch(oneDatabase(1, 5)), watch(oneDatabase(1, 5))); diff != "" {
		t.Error(diff)
	}
	if cmp.Equal(watch(oneDatabase(1, 5)), watch(oneDatabase(2, 5))) {
		t.Error("two seeds give the same samples")
	}
}

func TestSamplesGoMissing(t *testing.T) {
	s := oneDatabase(1, 400)
	s.Missing = 0.25
	var apps, vms int
	for _, o := range watch(s) {
		apps, vms = apps+len(o.Apps), vms+len(o.Usage)
	}
	if min(apps, vms) < 270 || max(apps, vms) > 330 {
		t.Errorf("%d application and %d VM samples, want about 300 of each", apps, vms)
	}
}

func TestDeadApplicationIsSilent(t *testing.T) {
	s := oneDatabase(1, 1)
	s.Noise, s.Initial.Parameters["db"][BufferPool] = 0, 4096
	if diff := cmp.Diff(tuner.Sample{Silent: true, Offered: 50}, watch(s)[0].Apps["db"]); diff != "" {
		t.Error(diff)
	}
}

func TestUnsafeAnswerIsRefusedWhole(t *testing.T) {
	offGrid := resize(3000, 2048)
	offGrid.Parameters = map[string]map[string]int64{"db": {BufferPool: 100}}
	for cause, answer := range map[string]tuner.Config{
		"db cannot have 2500m":           resize(2500, 2048),
		"host cannot hold 5000m":         resize(5000, 2048),
		"db would restart":               resize(1000, 2048),
		"bufferPool of db cannot be 100": offGrid,
	} {
		s := oneDatabase(1, 2)
		s.AddHost("host", roomy, "db")
		s.UseKubeVirt(nil)
		history := s.Run(func(tuner.Observation) tuner.Config { return answer })
		if err := history[0].Refused; err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("refusal = %v, want %q", err, cause)
		}
		if diff := cmp.Diff(s.Initial, history[1].Config); diff != "" {
			t.Errorf("%s: %s", cause, diff)
		}
	}
}

func TestKubeVirtRestartsOnlyBelowTheLiveFloor(t *testing.T) {
	s := oneDatabase(1, 6)
	s.UseKubeVirt(func(interval int) bool { return interval == 2 })
	answers := []tuner.Config{
		resize(3000, 3072), resize(3000, 2048), resize(1000, 1024), resize(1000, 2048), resize(1000, 1024), {},
	}
	history := s.Run(func(tuner.Observation) tuner.Config {
		answer := answers[0]
		answers = answers[1:]
		return answer
	})
	for i, interval := range history {
		restarted := len(interval.Restarted) > 0
		if interval.Refused != nil || restarted != (i == 3) || interval.Apps["db"].Met == restarted {
			t.Errorf("interval %d: %+v", i, interval)
		}
	}
}

func TestReleaseReplacesTheModel(t *testing.T) {
	s := oneDatabase(1, 2)
	slower := NewDatabase()
	slower.CPUTime *= 2
	s.Workloads["db"] = Workload{Model: NewDatabase(), Load: Steady(50), Release: slower, ReleaseAt: 1}
	seen := watch(s)
	if before, after := *seen[0].Usage["db"].CPU, *seen[1].Usage["db"].CPU; after < 1.7*before {
		t.Errorf("CPU went from %v to %v", before, after)
	}
}
