package guard_test

import "testing"

func TestLiveMemoryIsGivenBackFromATenthOn(t *testing.T) {
	for used, want := range map[float64]int64{0.38: 3400, 0.42: 4000} {
		r := newRig(t)
		r.use("web", 0.2, used)
		r.withPast().step(healthy)
		if got := r.seen.Config.VMs["web"].Memory; got != want {
			t.Errorf("with %v of 4000 MiB in use, it has %d", used, got)
		}
	}
}
