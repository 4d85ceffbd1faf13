package cycle

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/parallel"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// apart gives web an application of its own, so that there are two groups.
func apart(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	front := *w.app.DeepCopy()
	front.Name, front.Spec.VMs, front.Spec.Parameters = "front", []string{"web"}, nil
	w.app.Spec.VMs, w.others = []string{"db"}, []v1alpha1.AppTuning{front}
	return w
}

// resizing has the tuner ask for a size whenever it is asked about that VM.
func (w *world) resizing(vm string, size resources.Size) {
	w.runner.Tuner = func(
		s engine.Strategy, p tuner.Problem, state *engine.State, seen tuner.Observation,
	) tuner.Decision {
		decision := w.decide(s, p, state, seen)
		if _, asked := seen.Config.VMs[vm]; asked {
			decision.Config.VMs[vm] = size
		}
		return decision
	}
}

func (w *world) turnOf(vm string) *Turn {
	for _, turn := range w.turns {
		if turn.Record.VMs[vm] != nil {
			return turn
		}
	}
	return nil
}

func TestAGuestThatKeepsItsMemoryDoesNotKeepAnotherVMFromGrowing(t *testing.T) {
	for name, build := range map[string]func(*testing.T) *world{"in one group": newWorld, "in two": apart} {
		t.Run(name, func(t *testing.T) {
			w := build(t)
			server := w.guest("db-0")
			server.Size, server.Requested, server.stuck, server.Deadline = large, large, true, 45*time.Minute
			w.resizing("db", small)
			w.pass()
			w.until("the shrink to be asked for", func() bool { return len(w.writes) > 0 })

			w.runner.Tuner, w.figures["memory web"], w.figures["memory db-0"] = engine.Step, 1, 0.3
			w.pause(2 * interval)
			if web := w.guest("web"); web.Size.Memory <= small.Memory {
				t.Errorf("web still has %v; wrote %v", web.Size, w.writes)
			}
			if used := w.report.VMs[1].Usage.Memory; used == nil || *used != 0.3 {
				t.Errorf("the use of the waiting VM is shown as %v", used)
			}
		})
	}
}

func TestHarmIsUndoneWhileAMigrationSticks(t *testing.T) {
	w := newWorld(t)
	w.cluster.Spec.History.Required = "0s"
	web := w.guest("web")
	web.stuck, web.Deadline = true, 45*time.Minute
	harmful := func(next *tuner.Config) { next.VMs["web"], next.Parameters["store"]["pool"] = large, 384*resources.MiB }
	// The real guard sees every interval, and the change as if a strategy had proposed it.
	var propose func(*tuner.Config)
	w.runner.Tuner = func(
		_ engine.Strategy, p tuner.Problem, state *engine.State, seen tuner.Observation,
	) tuner.Decision {
		rules := guard.Review(p, &state.Learning.Guard, &state.Past, seen)
		proposal := rules.Hold()
		if propose != nil {
			propose(&proposal.Next.Config)
			propose = nil
		}
		return rules.Decide(proposal)
	}
	w.interval(nil)
	propose = harmful
	w.decideOnly(nil)
	w.until("the value to be set", func() bool { return w.stored() == 384 })

	w.figures["latency"] = 2
	w.pause(interval + 10*time.Second)
	w.wantWrites("set db-0 384", "store 384", "resize web 2 CPU, 4Gi", "set db-0 512", "store 512")
}

func TestAnUndoCallsOffTheShrinkThatHoldsItsMemory(t *testing.T) {
	w := newWorld(t)
	w.interval(db(large, 3072))
	w.guest("db-0").stuck = true
	w.decideOnly(db(small, 512))
	w.until("the shrink to be asked for", func() bool { return len(w.writes) == 3 })

	w.figures["latency"], w.figures["memory"], w.script, w.writes = 2, 0.2, db(large, 3072), nil
	w.runner.Tuner = func(
		s engine.Strategy, p tuner.Problem, state *engine.State, seen tuner.Observation,
	) tuner.Decision {
		decision := w.decide(s, p, state, seen)
		decision.Apps = map[string]tuner.AppReport{"store": {Verdict: tuner.Missed, Undoing: true}}
		return decision
	}
	w.pause(interval + 10*time.Second)
	w.wantWrites("withdraw db-0", "set db-0 3072", "store 3072")
}

func TestASlowResizeLeavesOtherApplicationsTheirRhythmAndTheirLead(t *testing.T) {
	w := apart(t)
	w.guest("web").stuck = true
	w.resizing("web", large)
	w.pass()
	w.pause(3*interval + time.Second)
	if got := w.record.Intervals; got != 3 {
		t.Errorf("the other group had %d of 3 intervals", got)
	}

	w.guest("web").stuck = false
	leads := map[string]int{}
	w.until("both to be decided", func() bool {
		for _, app := range w.problem.Apps {
			leads[app.Name] = app.Lead
		}
		return leads["front"] > 1 && w.problem.Apps[0].Name == "store"
	})
	if leads["store"] != 1 {
		t.Errorf("the leads are %v", leads)
	}
}

func TestAnEditGivesOnlyItsMemberACleanSlate(t *testing.T) {
	edits := map[string]func(*world){
		"of another AppTuning": func(w *world) { w.others[0].Generation++ },
		"of another entry":     func(w *world) { w.cluster.Spec.VMs[0].IgnoredByGitOps, w.cluster.Generation = true, 2 },
		"of an AppTuning on the same VM": func(w *world) {
			w.others[0].Spec.VMs = []string{"web", "db"}
			w.others[0].Generation++
		},
	}
	for name, edit := range edits {
		t.Run(name, func(t *testing.T) {
			w := apart(t)
			w.guest("db-0").rejectAbove = 600
			w.pass()
			w.runner.Tuner = func(
				s engine.Strategy, p tuner.Problem, state *engine.State, seen tuner.Observation,
			) tuner.Decision {
				if _, asked := seen.Config.VMs["db"]; asked {
					w.script = db(small, 768)
				}
				return w.decide(s, p, state, seen)
			}
			w.until("a value to be rejected",
				func() bool { return w.record.Apps["store"].Parameters["pool"].TooHigh != nil })
			w.finish()
			w.resizing("db", large)
			w.guest("db-0").stuck = true
			w.until("the resize to begin", func() bool { return w.guest("db-0").Requested == large })

			edit(w)
			w.pass()
			if pool := w.record.Apps["store"].Parameters["pool"]; pool.TooHigh == nil || len(w.record.Operations) != 1 {
				t.Errorf("the pool has %+v, and the operations are %v", pool, w.record.Operations)
			}
		})
	}
}

func TestRestoringRemembersReplicasThroughAnEdit(t *testing.T) {
	w, _ := withStandby(t)
	w.cluster.Spec.VMs[1].Replicas.Min = 2
	w.interval(nil)
	w.next()
	w.cluster.Generation++
	w.pass()
	w.deleteAndRestore(&w.cluster.ObjectMeta)
	w.wantWrites("stop db-1")
}

func TestAMissingVMStopsOnlyItsGroup(t *testing.T) {
	w := apart(t)
	w.guests = w.guests[1:]
	w.resizing("db", large)
	w.pass()
	w.pause(interval + 10*time.Second)
	w.wantWrites("resize db-0 2 CPU, 4Gi")
	w.wantReason("its application", w.report.Apps[0].Blocked, fault.VMNotFound)
}

func TestAPanicStopsOnlyItsGroup(t *testing.T) {
	w := apart(t)
	w.pass()
	w.clock.SetTime(w.report.Due)
	healthy, broken := w.turnOf("db"), w.turnOf("web")
	w.runner.Pass(t.Context(), panicsOn{w, "web"}, healthy, broken)
	if _, panicked := errors.AsType[*parallel.Panic](broken.Err); !panicked {
		t.Errorf("the group that panicked has the error %v", broken.Err)
	}
	if healthy.Err != nil || !healthy.Report.Measured {
		t.Errorf("the other group has %v, and was decided: %v", healthy.Err, healthy.Report.Measured)
	}
}

type panicsOn struct {
	*world

	machine string
}

func (p panicsOn) Value(ctx context.Context, query prometheus.Query, at time.Time) (float64, error) {
	if query.VM == p.machine {
		panic("no such figure")
	}
	return p.world.Value(ctx, query, at)
}

func TestGroupsThatShareABudgetAreDecidedTogetherAndNeverOverdrawIt(t *testing.T) {
	w := apart(t)
	w.cluster.Spec.Budget = &v1alpha1.Budget{Memory: new(resource.MustParse("5Gi"))}
	w.interval(func(next *tuner.Config) { next.VMs["web"], next.VMs["db"] = large, large })
	if len(w.writes) != 1 || len(w.problem.VMs) != 2 {
		t.Errorf("wrote %v, after a decision on %d VMs", w.writes, len(w.problem.VMs))
	}
}

func TestPassesBringGroupsThatShareSomethingIntoStep(t *testing.T) {
	now := time.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC)
	ends := func(seconds int, shares ...string) Schedule {
		end := now.Add(time.Duration(seconds) * time.Second)
		return Schedule{Due: end, WindowEnd: end, Shares: shares}
	}
	polls := Schedule{Due: now, WindowEnd: now.Add(time.Minute), Shares: []string{"a"}}
	for name, c := range map[string]struct {
		schedules []Schedule
		passes    [][]int
		next      time.Duration
	}{
		"nothing shared":             {[]Schedule{ends(0), ends(0), ends(10)}, [][]int{{0}, {1}}, 10 * time.Second},
		"one waits for another":      {[]Schedule{ends(0, "a"), ends(45, "a")}, nil, 45 * time.Second},
		"but not for long":           {[]Schedule{ends(0, "a"), ends(46, "a")}, [][]int{{0}}, 46 * time.Second},
		"tied through a third":       {[]Schedule{ends(0, "a"), ends(-5, "b"), ends(-9, "a", "b"), ends(1)}, [][]int{{0, 1, 2}}, time.Second},
		"a poll goes alone":          {[]Schedule{polls, ends(30, "a")}, [][]int{{0}}, 30 * time.Second},
		"a new group is due at once": {[]Schedule{{}, ends(5)}, [][]int{{0}}, 5 * time.Second},
		"the clock was set back":     {[]Schedule{ends(86400), ends(5)}, [][]int{{0}}, 5 * time.Second},
	} {
		passes, next := Passes(c.schedules, interval, now)
		if diff := cmp.Diff(c.passes, passes); diff != "" || next.Sub(now) != c.next {
			t.Errorf("%s: the next is in %s; the passes (-want +got):\n%s", name, next.Sub(now), diff)
		}
	}
}

func TestAGroupIsNotTunedAgainWhileOthersAreRestored(t *testing.T) {
	w := apart(t)
	w.resizing("web", large)
	w.pass()
	w.pause(3 * interval)
	w.resizing("db", large)
	w.figures["memory"] = 0.1
	w.pause(3 * interval)
	w.writes = nil
	w.guest("web").stuck = true
	w.cluster.DeletionTimestamp, w.cluster.Generation = new(metav1.NewTime(w.clock.Now())), 2
	w.pause(2*interval + 30*time.Second)
	w.guest("web").stuck = false
	w.until("restored", func() bool { return w.report.Restored })
	if w.guest("db-0").Size != small {
		t.Errorf("Restored, with db at %v", w.guest("db-0").Size)
	}
}

func TestAHarmfulShrinkIsUndoneWhileAnotherMemberSticks(t *testing.T) {
	w := newWorld(t)
	w.app.Spec.VMs, w.app.Spec.Parameters, w.cluster.Spec.VMs = []string{"db"}, nil, w.cluster.Spec.VMs[1:]
	w.cluster.Spec.VMs[0].KubeVirt.Pool, w.cluster.Spec.VMs[0].KubeVirt.VirtualMachine = "", "db-0"
	big := resources.Size{CPU: 1000, Memory: 8192}
	w.guest("db-0").Size, w.guest("db-0").Requested = big, big
	slow := w.addGuest("db", "db-1", big, 512)
	slow.stuck, slow.Deadline = true, 25*time.Minute
	w.past = map[string]func(time.Time) float64{}
	for q, f := range map[string]float64{"cores": 1, "bytes": 8 << 30, "cpu": 0.3, "memory": 0.2, "rate": 100, "latency": 0.02, "errors": 0} {
		w.past[q] = func(time.Time) float64 { return f }
	}
	w.figures["cpu"], w.figures["memory"], w.figures["latency"] = 0.3, 0.2, 0.02
	w.runner.Tuner = engine.Step
	w.pass()
	w.until("shrink", func() bool { return len(w.writes) > 0 })
	began := w.clock.Now()
	w.figures["errors"], w.figures["memory db-0"] = 0.5, 1
	w.next()
	w.until("undo",
		func() bool { return w.guest("db-0").Requested.Memory >= 8192 || w.clock.Now().Sub(began) > time.Hour })
	if took := w.clock.Now().Sub(began); took > 3*interval {
		t.Errorf("db-0 got its memory back after %s", took)
	}
}

// The note cannot be written, or Holdings fails, while a way back is due.
type brokenOther struct {
	*world
	broken bool
}

func (p *brokenOther) Inspect(ctx context.Context, ns string, vm v1alpha1.VM) ([]platform.Machine, error) {
	if p.broken && vm.Name == "db" {
		return nil, errors.New("timeout")
	}
	return p.world.Inspect(ctx, ns, vm)
}

func TestAGroupGoesOnWhileAnotherOfItsBudgetCannotBeRead(t *testing.T) {
	w := apart(t)
	w.cluster.Spec.Budget = &v1alpha1.Budget{Memory: new(resource.MustParse("64Gi"))}
	p := &brokenOther{world: w}
	w.runner.Platforms[v1alpha1.PlatformKubeVirt] = p
	w.pass()
	p.broken = true
	w.clock.SetTime(w.clock.Now().Add(2 * interval))
	last := w.turnOf("web")
	turn := &Turn{Group: last.Group, Record: last.Record}
	w.runner.Pass(t.Context(), w, turn)
	if turn.Err != nil {
		t.Errorf("web's group fails for db's: %v", turn.Err)
	}
}
