package cycle

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// keepAsking has the scripted tuner ask for the same in every interval.
func (w *world) keepAsking(script func(*tuner.Config)) {
	w.runner.Tuner = func(s engine.Strategy, p tuner.Problem, state *engine.State, seen tuner.Observation) tuner.Decision {
		w.script = script
		return w.decide(s, p, state, seen)
	}
}

// advising is a world in mode Recommend, in which db has a size and a pool, and standing advice.
func advising(t *testing.T, size resources.Size, pool int64, advice func(*tuner.Config)) *world {
	t.Helper()
	w := newWorld(t)
	g := w.guest("db-0")
	g.Size, g.Requested, g.pool = size, size, pool
	w.overwrite("user", fmt.Sprintf("pool = %d\n", pool))
	w.cluster.Spec.Mode, w.figures["memory db-0"] = v1alpha1.ModeRecommend, float64(pool+100)/float64(size.Memory)
	w.realGate()
	w.keepAsking(advice)
	w.interval(nil)
	return w
}

// ask adds a request as kubectl annotate would.
func (w *world) ask(id, fields string) {
	text := fmt.Sprintf("{time: %q, %s}", w.clock.Now().Format(time.RFC3339), fields)
	metav1.SetMetaDataAnnotation(&w.cluster.ObjectMeta, v1alpha1.RequestPrefix+id, text)
	w.writes = nil
	w.pass()
}

func (w *world) approve(target string, changes ...string) {
	w.ask("ok", fmt.Sprintf("action: Approve, %s, changes: [%s]", target, strings.Join(changes, ", ")))
}

func change(target, from, to string) string {
	return fmt.Sprintf("{target: %s, from: %q, to: %q}", target, from, to)
}

func resizing(from, to resources.Size) string { return change("db", from.Exact(), to.Exact()) }

// request is the latest one.
func (w *world) request() v1alpha1.RequestStatus { return w.report.Requests[len(w.report.Requests)-1] }

func (w *world) wantEnd(state v1alpha1.RequestState, words ...string) {
	w.t.Helper()
	w.until("the request to end", func() bool {
		// The guest uses its pool, and a little more.
		if g := w.guest("db-0"); w.figures["memory db-0"] > 0 && w.figures["memory db-0"] < 0.9 {
			w.figures["memory db-0"] = float64(g.pool+100) / float64(g.Size.Memory)
		}
		return w.request().State.Ended()
	})
	if got := w.request(); got.State != state {
		w.t.Errorf("the request is %s: %s; it wrote %v", got.State, got.Message, w.writes)
	}
	wantWords(w.t, w.request().Message, words...)
}

func (w *world) wantWaiting(words ...string) {
	w.t.Helper()
	w.pause(3 * interval)
	w.wantWrites()
	if got := w.request(); got.State != v1alpha1.RequestWaiting {
		w.t.Errorf("the request is %s", got.State)
	}
	wantWords(w.t, w.request().Message, words...)
}

func TestAnApprovalGrowsTheVMBeforeItsParameterAndThenOnlyAdvises(t *testing.T) {
	w := advising(t, small, 512, func(next *tuner.Config) { db(large, 3072)(next); next.VMs["web"] = large })
	w.approve("vm: db", resizing(small, large), change("store/pool", "512Mi", "3Gi"))
	w.wantEnd(v1alpha1.RequestDone)
	w.keepAsking(db(small, 512))
	w.pause(10 * interval)
	w.wantWrites("resize db-0 2 CPU, 4Gi", "set db-0 3072", "store 3072")
}

func TestAnApprovedParameterShrinksInBoundedStepsBeforeItsVM(t *testing.T) {
	w := advising(t, large, 1024, db(small, 512))
	w.approve("app: store", resizing(large, small), change("store/pool", "1Gi", "512Mi"))
	w.wantEnd(v1alpha1.RequestDone)
	w.wantWrites("set db-0 768", "store 768", "set db-0 640", "store 640", "set db-0 512", "store 512",
		"resize db-0 2 CPU, 1Gi")
	if w.record.Intervals < 4 {
		t.Errorf("three steps took %d intervals", w.record.Intervals-1)
	}
}

func TestAnApprovalIsRefusedAtOnceIfItCannotBeCarriedOutAsShown(t *testing.T) {
	for words, spoil := range map[string]func(*world){
		`the advice is "2 CPU, 2Gi"`: func(w *world) {
			w.keepAsking(db(resources.Size{CPU: 2000, Memory: 2048}, 512))
			w.interval(nil)
		},
		`it has "2 CPU, 2Gi"`: func(w *world) { w.guest("db-0").Size.Memory, w.guest("db-0").Requested.Memory = 2048, 2048 },
		"opt-out":             func(w *world) { w.guest("db-0").OptOut = platform.NoTuning },
		"Argo CD":             func(w *world) { w.guest("db-0").Shared.Managers = []string{"argocd-controller"} },
		"spec.restartWindow":  func(w *world) { w.guest("db-0").liveCeiling = small },
		"not running":         func(w *world) { w.guest("db-0").Progress = platform.Stopped; w.keepAsking(nil) },
		"mode Auto":           func(w *world) { w.cluster.Spec.Mode = v1alpha1.ModeAuto; w.keepAsking(nil) },
	} {
		t.Run(words, func(t *testing.T) {
			w := advising(t, small, 512, db(large, 512))
			spoil(w)
			w.approve("vm: db", resizing(small, large))
			w.wantEnd(v1alpha1.RequestRefused, words)
			w.pause(3 * interval)
			w.wantWrites()
		})
	}
}

// waitingForWindow has an approved restart, an hour before the window opens.
func waitingForWindow(t *testing.T) *world {
	t.Helper()
	w := advising(t, small, 512, db(oneCore, 512))
	w.allowRestarts()
	w.cluster.Spec.RestartWindow.Schedule = "0 13 * * *"
	w.approve("vm: db", resizing(small, oneCore))
	w.wantWaiting("restart window opens on Mon 4 Mar 13:00")
	return w
}

func TestAnApprovedRestartWaitsForItsWindowAndItsPermit(t *testing.T) {
	w := waitingForWindow(t)
	w.pause(50 * time.Minute)
	if refusal, err := w.runner.Gate.Admit(t.Context(), w.neighbour()); refusal != nil || err != nil {
		t.Fatal(refusal, err)
	}
	w.pause(15 * time.Minute)
	w.wantWrites()
	w.wantEnd(v1alpha1.RequestDone)
	w.wantWrites("restart db-0 1 CPU, 1Gi")
}

func TestAWaitingApprovalEndsWithNothingDone(t *testing.T) {
	for words, spoil := range map[string]func(*world){
		"the advice for db has changed": func(w *world) { w.keepAsking(db(large, 512)) },
		"db has changed from":           func(w *world) { w.guest("db-0").Size, w.guest("db-0").Requested = large, large },
		"annotation was removed":        func(w *world) { w.cluster.Annotations = nil },
		"ruled out":                     func(w *world) { w.guest("db-0").OptOut = platform.NoRestarts },
		"expired":                       func(w *world) { w.clock.SetTime(w.clock.Now().Add(8 * 24 * time.Hour)) },
		"has left the policy": func(w *world) {
			w.cluster.Status.Requests = slices.Clone(w.report.Requests)
			w.cluster.Status.Requests[0].State = v1alpha1.RequestRefused
		},
		"record of it was lost": func(w *world) { w.cluster.Status.Requests, w.turns = w.report.Requests, nil },
	} {
		t.Run(words, func(t *testing.T) {
			w := waitingForWindow(t)
			spoil(w)
			w.wantEnd(v1alpha1.RequestRefused, words)
			w.pause(2 * time.Hour)
			w.wantWrites()
		})
	}
}

func TestASizeThatWasShownAsLiveIsNotGivenByARestart(t *testing.T) {
	w := advising(t, small, 512, db(large, 512))
	w.allowRestarts()
	w.guest("db-0").liveCeiling = small
	w.approve("vm: db", strings.Replace(resizing(small, large), "{", "{method: Migration, ", 1))
	w.wantWaiting("without a restart just now")
	w.guest("db-0").liveCeiling = large
	w.wantEnd(v1alpha1.RequestDone)
	w.wantWrites("resize db-0 " + large.String())
}

func TestAdviceThatIsWithdrawnIsSavedAtOnce(t *testing.T) {
	w := advising(t, large, 512, db(small, 512))
	w.keepAsking(nil)
	w.decideOnly(nil)
	if !w.turnOf("db").Eventful {
		t.Errorf("the advice is now %s, and may stay in memory", w.record.VMs["db"].Recommended)
	}
}

func TestAnApprovedSavingWaitsForTheEndOfAFreeze(t *testing.T) {
	w := advising(t, large, 512, db(small, 512))
	w.freeze(0, time.Hour)
	w.approve("vm: db", resizing(large, small))
	w.wantWaiting("freeze sale")
	w.wantEnd(v1alpha1.RequestDone)
}

func TestAnApprovedShrinkWaitsWhileTheGuestUsesTheMemory(t *testing.T) {
	w := advising(t, large, 512, db(small, 512))
	w.figures["memory db-0"] = 0.5
	w.interval(nil)
	w.approve("vm: db", resizing(large, small))
	w.wantWaiting("too much memory")
}

func TestApprovedGrowthStaysInsideTheBudget(t *testing.T) {
	w := advising(t, small, 512, db(large, 512))
	w.cluster.Spec.Budget = &v1alpha1.Budget{Memory: new(large.Quantities().Memory)}
	w.approve("vm: db", resizing(small, large))
	w.next()
	wantWords(t, w.request().Message, "budget has no room")
	w.wantWaiting()
}

func TestAnApprovalThatDoesHarmIsTakenBackAndNeverRepeated(t *testing.T) {
	for name, harm := range map[string]func(*world){
		"slow":   func(w *world) { w.figures["latency"] = 1 },
		"silent": func(w *world) { w.faults["rate"] = fault.Empty },
		"full":   func(w *world) { w.figures["memory db-0"] = 0.99 },
	} {
		t.Run(name, func(t *testing.T) {
			w := advising(t, large, 640, db(small, 512))
			w.approve("vm: db", resizing(large, small), change("store/pool", "640Mi", "512Mi"))
			w.until("the shrink", func() bool { return w.guest("db-0").Size == small })
			harm(w)
			w.wantEnd(v1alpha1.RequestUndone)
			if g := w.guest("db-0"); g.Size != large || g.pool != 640 || w.stored() != 640 {
				t.Errorf("it wrote %v", w.writes)
			}

			// The record is lost, and so is status.
			w.writes = nil
			w.turns, w.figures["latency"], w.figures["memory db-0"], w.faults = nil, 0.1, 0.15, nil
			w.pass()
			w.pause(10 * interval)
			w.wantWrites()
		})
	}
}

func TestAnApprovedRestartThatBreaksTheApplicationGoesBack(t *testing.T) {
	w := waitingForWindow(t)
	w.until("the restart", func() bool { return restarts(w) == 1 })
	w.figures["errors"] = 1
	w.until("the way back", func() bool { return restarts(w) == 2 })
	w.figures["errors"] = 0
	w.wantEnd(v1alpha1.RequestUndone, "not well after the restart")
	w.wantWrites("restart db-0 1 CPU, 1Gi", "restart db-0 2 CPU, 1Gi")
}

func TestAnApprovedValueAndSizeShareOneRestart(t *testing.T) {
	w := advising(t, small, 512, db(oneCore, 384))
	w.allowRestarts()
	w.parameter().NeedsRestart = new(true)
	w.interval(nil)
	w.approve("app: store", resizing(small, oneCore), change("store/pool", "512Mi", "384Mi"))
	w.wantEnd(v1alpha1.RequestDone)
	w.wantWrites("store 384", "restart db-0 1 CPU, 1Gi")
}

func TestAnApprovalStopsWhereMetricsCannotShowHarm(t *testing.T) {
	w := advising(t, large, 1024, db(large, 512))
	w.approve("app: store", change("store/pool", "1Gi", "512Mi"))
	w.faults["latency"] = fault.Unreachable
	w.wantEnd(v1alpha1.RequestStopped, "unknown")
	w.wantWrites("set db-0 768", "store 768")
}

func TestAnApprovalIsCarriedOutOnceWhicheverPassIsNotSaved(t *testing.T) {
	for lost := range 8 {
		w := advising(t, small, 512, db(oneCore, 512))
		w.allowRestarts()
		w.approve("vm: db", resizing(small, oneCore))
		for range lost {
			w.next()
		}
		w.nextUnsaved()
		w.next()
		w.wantEnd(v1alpha1.RequestDone)
		w.wantWrites("restart db-0 1 CPU, 1Gi")
	}
}

func TestAnOldAnnotationIsNotCarriedOut(t *testing.T) {
	w := advising(t, small, 512, db(large, 512))
	w.cluster.Annotations = map[string]string{
		v1alpha1.RequestPrefix + "old": `{action: Approve, time: "2030-03-01T12:00:00Z", vm: db, changes: [` +
			resizing(small, large) + `]}`,
	}
	w.pass()
	w.wantEnd(v1alpha1.RequestRefused, "more than an hour")
}

func TestApprovedReplicasAreStarted(t *testing.T) {
	w, _ := withStandby(t)
	w.cluster.Spec.Mode, w.cluster.Spec.VMs[1].Replicas.Min = v1alpha1.ModeRecommend, 2
	w.interval(nil)
	w.approve("vm: db", change("db", "replicas 1", "replicas 2"))
	w.wantEnd(v1alpha1.RequestDone)
	w.wantWrites("start db-1")

	w.ask("back", "action: Revert, vm: db")
	w.wantEnd(v1alpha1.RequestDone)
	w.wantWrites("stop db-1")
}

func TestTheRealTunersAdviceForAVMWithNoApplicationIsApprovedAndReverted(t *testing.T) {
	w := idleWorld(t, big)
	w.cluster.Spec.Mode, w.cluster.Spec.Goal = v1alpha1.ModeRecommend, v1alpha1.GoalUtilization
	w.app.Spec.VMs = []string{"elsewhere"}
	w.allowRestarts()
	w.idle(10 * time.Minute)
	advice := w.report.VMs[0]
	if advice.Method != v1alpha1.MethodRestart {
		t.Fatalf("the advice is %+v", advice)
	}
	w.approve("vm: db", resizing(big, *advice.Recommended))
	w.idle(10 * time.Minute)
	w.wantEnd(v1alpha1.RequestDone)
	w.wantWrites("restart db-0 " + advice.Recommended.String())

	w.ask("back", "action: Revert, vm: db")
	w.wantEnd(v1alpha1.RequestDone)
	w.wantWrites("resize db-0 8 CPU, 8Gi")
}

// tuned is a world in mode Auto, in which db has grown from small with its pool, and the tuner wants it so.
func tuned(t *testing.T) *world {
	t.Helper()
	w, grown := newWorld(t), resources.Size{CPU: 4000, Memory: 4096}
	w.realGate()
	w.keepAsking(db(grown, 768))
	w.interval(nil)
	w.figures["memory db-0"] = 868.0 / 4096
	w.interval(nil)
	return w
}

func TestARevertGoesBackInOrderAndIsLeftAloneUntilThePolicyIsEdited(t *testing.T) {
	for _, mode := range []v1alpha1.Mode{v1alpha1.ModeAuto, v1alpha1.ModeRecommend} {
		w := tuned(t)
		w.allowRestarts()
		w.cluster.Spec.Mode, w.cluster.Spec.RestartWindow.Schedule = mode, "0 13 * * *"
		w.ask("back", "action: Revert, app: store")
		w.wantEnd(v1alpha1.RequestDone, "left alone")
		w.pause(10 * interval)
		w.wantWrites("set db-0 640", "store 640", "set db-0 512", "store 512", "restart db-0 2 CPU, 1Gi")
		w.guest("db-0").pool = 384
		w.pause(2 * interval)
		if w.guest("db-0").pool != 384 {
			t.Error("a value that was set by hand did not stay")
		}
		w.wantReason("db", w.report.VMs[1].Held, "Reverted")
		w.wantReason("the pool", w.poolReport().Held, "Reverted")

		w.cluster.Spec.Mode = v1alpha1.ModeAuto
		w.cluster.Generation++
		w.until("tuning to resume", func() bool { return w.guest("db-0").pool == 768 })
	}
}

func TestARevertKeepsWhatItCannotSafelyGiveUpAndSaysSo(t *testing.T) {
	w := tuned(t)
	delete(w.figures, "memory db-0")
	w.interval(nil)
	w.ask("back", "action: Revert, vm: db")
	w.wantEnd(v1alpha1.RequestDone, "in place of 2 CPU, 1Gi", "spec.restartWindow", "now uses more memory")
	if size := w.guest("db-0").Size; size.CPU != 4000 || size.Memory < 2048 || size.Memory == 4096 {
		t.Errorf("it has %s", size)
	}
}

func TestARevertOfOneVMLeavesTheOthersToTheTuner(t *testing.T) {
	w := tuned(t)
	w.allowRestarts()
	w.cluster.Spec.RestartWindow.Schedule = "0 13 * * *"
	w.ask("back", "action: Revert, vm: db")
	w.keepAsking(func(next *tuner.Config) { next.VMs["web"] = large })
	w.pause(10 * interval)
	if w.request().State.Ended() || !slices.Contains(w.writes, "resize web 2 CPU, 4Gi") {
		t.Errorf("the request is %+v, after %v", w.request(), w.writes)
	}
}

func TestARevertTakesThePlaceOfAWaitingApprovalButNotTheReverse(t *testing.T) {
	w := waitingForWindow(t)
	w.ask("again", "action: Approve, vm: db, changes: ["+resizing(small, oneCore)+"]")
	w.wantEnd(v1alpha1.RequestRefused, "under request ok")
	w.ask("back", "action: Revert, vm: db")
	w.wantEnd(v1alpha1.RequestRefused, "no original values")

	w.record.VMs["db"].Original = &record.VMPoint{Size: large, Replicas: 1}
	w.ask("back2", "action: Revert, vm: db")
	w.wantEnd(v1alpha1.RequestDone)
	w.pause(2 * time.Hour)
	w.wantWrites("resize db-0 2 CPU, 4Gi")
}

func TestAnApprovalThatThePlatformRefusesSaysWhy(t *testing.T) {
	w := advising(t, small, 512, db(large, 512))
	w.refusal = fault.New("QuotaExceeded", "the quota has no room")
	w.approve("vm: db", resizing(small, large))
	w.wantEnd(v1alpha1.RequestRefused, "the quota has no room")
}

func TestAnApprovedShrinkThatSticksOnOneMemberOfAPoolIsTakenBackOnAll(t *testing.T) {
	w := advising(t, large, 512, db(small, 512))
	w.addGuest("db", "db-1", large, 512).stuck, w.figures["memory db-1"] = true, 0.15
	w.interval(nil)
	w.interval(nil)
	w.approve("vm: db", resizing(large, small))
	w.wantEnd(v1alpha1.RequestUndone, "did not finish in time")
	if w.guest("db-0").Size != large || w.guest("db-1").Requested != large {
		t.Errorf("it wrote %v", w.writes)
	}
}

func TestARequestOutlastsAnEditThatJoinsItsGroupWithAnother(t *testing.T) {
	w := advising(t, small, 512, db(oneCore, 512))
	w.allowRestarts()
	w.cluster.Spec.RestartWindow.Schedule, w.app.Spec.VMs = "0 13 * * *", []string{"db"}
	w.keepAsking(func(next *tuner.Config) { next.VMs["db"] = oneCore })
	w.interval(nil)
	w.approve("vm: db", resizing(small, oneCore))
	w.app.Spec.VMs = []string{"web", "db"}
	w.app.Generation++
	w.wantEnd(v1alpha1.RequestDone)
	w.wantWrites("restart db-0 1 CPU, 1Gi")
}

func TestAnApprovalThatWaitsForItsPermitDoesNotOverwriteAnothersResize(t *testing.T) {
	w, gate := advising(t, large, 512, db(small, 512)), new(turns)
	w.runner.Gate = gate
	w.approve("vm: db", resizing(large, small))
	w.next()
	w.guest("db-0").Size, w.guest("db-0").Requested, gate.open = big, big, true
	w.wantEnd(v1alpha1.RequestRefused, "db has changed")
	w.wantWrites()
}
