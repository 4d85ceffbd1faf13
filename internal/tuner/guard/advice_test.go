package guard_test

import "testing"

func TestLiveMemoryIsGivenBackFromATenthButARescueIsNot(t *testing.T) {
	r := newRig(t)
	r.use("web", 0.2, 0.38)
	r.withPast().step(healthy)
	planned := r.seen.Config.VMs["web"].Memory
	if planned >= 3600 || planned < 3200 {
		t.Fatalf("the plan has %d of 4000 MiB", planned)
	}

	r.seen.Time = r.seen.Time.Add(r.problem.Interval)
	r.use("web", 0.2, 0.97)
	r.step(healthy)
	rescued := r.seen.Config.VMs["web"].Memory
	for range 5 {
		r.seen.Time = r.seen.Time.Add(r.problem.Interval)
		r.use("web", 0.2, 0.5)
		r.step(healthy)
	}
	if now := r.seen.Config.VMs["web"].Memory; rescued <= planned || now != rescued {
		t.Errorf("%d MiB were rescued to %d, and are now %d", planned, rescued, now)
	}
}
