package sizing

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/cli/simulate"
	"cotuner.io/cotuner/internal/cli/trace"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
	"cotuner.io/cotuner/internal/sim/world/worldtest"
	"cotuner.io/cotuner/internal/tuner"
)

const (
	interval = tuner.DefaultInterval
	hour     = time.Hour
	day      = sim.Day
	gib      = 1024
)

// setup is a policy, and the world to run it in. Every VM of the policy has the same guest.
type setup struct {
	manifest.Policy
	world.Options

	guest world.Guest
	// unwatched hides the AppTunings from the operator. The world still judges by their SLOs.
	unwatched bool
}

// given reads a policy. Its VMs start in the middle of their bounds, after two weeks of the load.
func given(t *testing.T, file string, load sim.Curve) *setup {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", file))
	must(t, err)
	policy, err := worldtest.Policy(t.Context(), text)
	must(t, err)
	return &setup{Policy: policy, Options: world.Options{Load: load, Past: 2 * sim.Week, Start: 0.5}}
}

// recorded reads a load as the command simulate does.
func recorded(t *testing.T, name string) sim.Curve {
	t.Helper()
	file, err := os.Open(filepath.Join("testdata", name))
	must(t, err)
	defer file.Close()
	rows, err := trace.Read(file, trace.Options{})
	must(t, err)
	return simulate.Recorded(rows, 0, interval).Load
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func size(cores, mebibytes int64) resources.Size {
	return resources.Size{CPU: 1000 * cores, Memory: mebibytes}
}

func bounds(low, high string) *v1alpha1.Bounds {
	return &v1alpha1.Bounds{Min: resource.MustParse(low), Max: resource.MustParse(high)}
}

func (s *setup) vm() *v1alpha1.VM { return &s.Cluster.Spec.VMs[0] }

func (s *setup) addJob(cores, mebibytes float64, when sim.Schedule) {
	s.guest.Jobs = append(s.guest.Jobs, world.Job{Demand: sim.Demand{CPU: 1000 * cores, Memory: mebibytes}, When: when})
}

func (s *setup) setWindow(schedule string, length time.Duration) {
	s.Cluster.Spec.RestartWindow = &v1alpha1.RestartWindow{Schedule: schedule, TimeZone: "UTC"}
	s.Cluster.Spec.RestartWindow.Duration.Duration = length
}

// variant is another way to run a test's setup.
type variant struct {
	name  string
	apply func(*setup)
}

var (
	byDefault   = variant{"default", func(*setup) {}}
	noPast      = variant{"no past", func(s *setup) { s.Past = 0 }}
	published   = variant{"Published", func(s *setup) { s.Cluster.Spec.Strategy = v1alpha1.StrategyPublished }}
	advising    = variant{"Recommend", func(s *setup) { s.Cluster.Spec.Mode = v1alpha1.ModeRecommend }}
	utilization = variant{"Utilization", func(s *setup) {
		s.Cluster.Spec.Goal, s.unwatched = v1alpha1.GoalUtilization, true
	}}
	onXen = variant{"Xen", func(s *setup) {
		s.vm().KubeVirt, s.vm().Xen = nil, &v1alpha1.XenTarget{Domain: s.vm().Name}
	}}
	onKubeVirt = variant{"KubeVirt", func(s *setup) {
		s.vm().KubeVirt, s.vm().Xen = &v1alpha1.KubeVirtTarget{VirtualMachine: s.vm().Name}, nil
	}}
	withReplicas = variant{"replicas", func(s *setup) {
		s.vm().KubeVirt, s.vm().Xen = &v1alpha1.KubeVirtTarget{Pool: s.vm().Name}, nil
		s.vm().Replicas = &v1alpha1.Replicas{Min: 1, Max: 4}
		for i := range s.Apps[0].Spec.Parameters {
			s.Apps[0].Spec.Parameters[i].EffectiveValue = `setting{vm="$vm"}`
		}
	}}
)

func (v variant) and(other variant) variant {
	return variant{v.name + ", " + other.name, func(s *setup) {
		v.apply(s)
		other.apply(s)
	}}
}

// inEach runs a test for each variant.
func inEach(t *testing.T, variants []variant, test func(*testing.T, variant)) {
	t.Parallel()
	for _, v := range variants {
		t.Run(v.name, func(t *testing.T) {
			t.Parallel()
			test(t, v)
		})
	}
}
