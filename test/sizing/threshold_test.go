package sizing

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/sim"
)

// sorter is a database whose requests take two and a half times the CPU until their sorts fit in memory.
type sorter struct{ sortMiB int64 }

func (s sorter) Evaluate(in sim.Input) sim.Result {
	database := sim.NewDatabase()
	database.ReadTime, database.SpillTime, database.TableSize, database.Tables = 0, 0, 0, 8
	if in.Parameters[sim.HeapTable] < s.sortMiB {
		database.CPUTime *= 2.5
	}
	return database.Evaluate(in)
}

func TestWorkMemIsRaisedOnlyWhereSortsThenFit(t *testing.T) {
	unplanned := variant{"no history required", func(s *setup) {
		s.Past, s.Cluster.Spec.History.Required = 0, "0s"
	}}
	inEach(t, []variant{byDefault, onXen, onXen.and(unplanned)}, func(t *testing.T, v variant) {
		settle := func(sortMiB int64) (cpu int64, wentBack bool) {
			s := given(t, "database.yaml", sim.Wave(200, 400))
			s.guest.Size, s.guest.Model = size(10, 8*gib), sorter{sortMiB}
			s.vm().Memory = bounds("3Gi", "8Gi")
			s.Apps[0].Spec.Parameters = []v1alpha1.Parameter{{
				Preset: "postgresql/work_mem", EffectiveValue: "work_mem",
				Min: new(intstr.FromString("1Mi")), Max: new(intstr.FromString("64Mi")),
			}}
			r := s.play(t, v, 9*day)
			if missed := r.Missed(0, 9*day); missed > 10*interval {
				t.Errorf("with sorts of %d MiB, the SLO was missed for %v", sortMiB, missed)
			}
			back := func(d v1alpha1.Decision) bool { return d.To == "4Mi" && strings.Contains(d.Reason, "gained nothing") }
			return r.at(8*day + 10*hour).vm().Size.CPU, slices.ContainsFunc(r.decisions, back)
		}
		spilling, wentBack := settle(1000)
		if !wentBack {
			t.Error("the higher value was kept for sorts that never fit")
		}
		if fitting, wentBack := settle(24); wentBack || fitting > spilling/2 {
			t.Errorf("sorts that can fit take %dm of CPU, against %dm; went back: %t", fitting, spilling, wentBack)
		}
	})
}
