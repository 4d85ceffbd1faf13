package cycle

import (
	"context"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

func TestAStuckResizeIsWithdrawnAndItsParameterNeverRaised(t *testing.T) {
	w := newWorld(t)
	w.guest("db-0").stuck = true
	w.interval(db(large, 3072))
	w.wantWrites("resize db-0 2 CPU, 4Gi", "withdraw db-0")
	w.wantReason("the VM", w.report.VMs[1].Held, fault.TimedOut)

	w.interval(nil)
	w.wantWrites()
	if !w.seen.Frozen[tuner.Knob{Name: "db"}] {
		t.Error("the VM may be resized again at once")
	}
	w.interval(nil)
	w.interval(nil)
	w.wantReason("the VM, later", w.report.VMs[1].Held, "")
}

func TestARefusedResizeIsExplained(t *testing.T) {
	w := newWorld(t)
	w.refusal = fault.New("NoRoom", "no other node has room")
	w.interval(db(large, 3072))
	w.wantWrites()
	w.wantReason("the VM", w.report.VMs[1].Held, "NoRoom")
	if last := w.record.Decisions[0]; last.Action != v1alpha1.ActionAbandon {
		t.Errorf("the last decision is %+v", last)
	}
}

func TestARejectedValueIsNeitherStoredNorTriedAgain(t *testing.T) {
	w := newWorld(t)
	w.guest("db-0").rejectAbove = 600
	w.interval(db(small, 768))
	if w.stored() != 512 {
		t.Errorf("the file has %d", w.stored())
	}
	w.wantReason("the parameter", w.poolReport().Held, fault.ValueRejected)
	for range 3 {
		w.interval(nil)
	}
	if got := w.posedPool().Range.Max; got != 640*resources.MiB {
		t.Errorf("the range ends at %d MiB, want 640", got/resources.MiB)
	}
}

func TestAnUndoReachesTheFileOfAServerThatIsDown(t *testing.T) {
	w := newWorld(t)
	w.interval(db(small, 768))
	w.guest("db-0").status = http.StatusServiceUnavailable
	w.interval(db(small, 512))
	w.wantWrites("store 512")
}

func TestARefusedLoginIsTriedAgainOnlyWithANewSecret(t *testing.T) {
	w := newWorld(t)
	server := w.guest("db-0")
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "login"},
		Data:       map[string][]byte{"username": []byte("tuner"), "password": []byte("wrong")},
	}
	w.parameter().Live.HTTP.SecretRef = &v1alpha1.LocalRef{Name: "login"}
	w.interval(nil)
	w.wantReason("with no Secret", w.poolReport().Broken, "SecretNotFound")

	w.must(w.api.Create(t.Context(), secret))
	w.interval(nil)
	w.wantReason("with no label", w.poolReport().Broken, "SecretNotShared")
	if server.requests != 0 {
		t.Errorf("the server was called %d times without credentials", server.requests)
	}

	secret.Labels, server.status = map[string]string{v1alpha1.CredentialsLabel: "true"}, http.StatusUnauthorized
	w.must(w.api.Update(t.Context(), secret))
	for range 6 {
		w.interval(nil)
	}
	w.wantReason("with a wrong password", w.poolReport().Broken, fault.Unauthorized)
	if server.requests != 1 {
		t.Errorf("the login was tried %d times, want once", server.requests)
	}

	secret.Data["password"], server.status = []byte("right"), 0
	w.must(w.api.Update(t.Context(), secret))
	w.interval(nil)
	w.wantReason("with the right password", w.poolReport().Broken, "")
}

func TestAFileThatCannotBeEditedHoldsItsParameter(t *testing.T) {
	for reason, spoil := range map[string]func(*world){
		"SettingNotFound":     func(w *world) { w.overwrite("user", "other = 1\n") },
		"SettingCommentedOut": func(w *world) { w.overwrite("user", "# pool = 512\n") },
		"ValueUnreadable":     func(w *world) { w.overwrite("user", "pool = plenty\n") },
		"KeyNotFound":         func(w *world) { w.parameter().ConfigMap.Key = "other.properties" },
		"ConfigMapNotFound":   func(w *world) { w.parameter().ConfigMap.Name = "other" },
		"SettingAmbiguous": func(w *world) {
			w.parameter().ConfigMap.Format, w.parameter().ConfigMap.Path = v1alpha1.FormatRegex, `pool = (\d+)`
			w.overwrite("user", "pool = 512\npool = 256\n")
		},
		"ConfigMapImmutable": func(w *world) {
			configMap := w.settings()
			configMap.Immutable = new(true)
			w.must(w.api.Update(w.t.Context(), configMap))
		},
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t)
			spoil(w)
			w.interval(db(small, 640))
			w.wantWrites()
			w.wantReason("the parameter", w.poolReport().Broken, fault.Reason(reason))
		})
	}
}

func TestTheDefaultConfigMapIsCreatedWithoutAnOwner(t *testing.T) {
	w := newWorld(t)
	w.parameter().ConfigMap = &v1alpha1.ConfigMapTarget{}
	w.interval(db(small, 640))
	var created corev1.ConfigMap
	w.must(w.api.Get(t.Context(), key("store-tuned"), &created))
	if created.Data["pool"] != "640" || len(created.OwnerReferences) > 0 {
		t.Errorf("got %+v", created)
	}
}

func TestVMsWithoutAWorkingApplicationAreHeld(t *testing.T) {
	w := newWorld(t)
	w.parameter().Preset = "no/such"
	w.interval(nil)
	w.wantReason("the application", w.report.Apps[0].Blocked, "InvalidSpec")
	w.wantReason("the VM", w.report.VMs[0].Held, "NotCovered")
	if len(w.problem.VMs) > 0 {
		t.Errorf("the tuner was given %v", w.problem.VMs)
	}

	w.cluster.Spec.Goal = v1alpha1.GoalUtilization
	w.interval(nil)
	if limits := w.seen.Limits["db"]; len(w.problem.VMs) != 2 || limits.Restart.Floor != small {
		t.Errorf("by utilisation the VMs may grow but not shrink; got %v for %d VMs", limits, len(w.problem.VMs))
	}
}

func TestAResizeWhosePassWasNotSavedIsStillWithdrawn(t *testing.T) {
	w := newWorld(t)
	w.guest("db-0").stuck = true
	w.decideOnly(db(large, 512))
	w.nextUnsaved()
	w.finish()
	w.wantWrites("resize db-0 2 CPU, 4Gi", "withdraw db-0")
}

func TestAValueThatCannotBeSetAgainIsNotAnnounced(t *testing.T) {
	w := newWorld(t)
	w.interval(db(small, 640))
	w.must(w.api.Delete(t.Context(), w.settings()))
	w.guest("db-0").pool = 512
	w.decideOnly(nil)
	if len(w.record.Operations) > 0 {
		t.Errorf("a step was begun for %+v", w.report.Decided)
	}
}

func TestCorrectingAUnitForgetsWhatWasReadInTheWrongOne(t *testing.T) {
	w := newWorld(t)
	right := *w.parameter()
	wrong := w.parameter()
	wrong.Unit, wrong.Min, wrong.Step, wrong.ConfigMap.ReadAtStart = "Gi", new(intstr.FromString("1Gi")), nil, false
	w.interval(nil)
	*w.parameter(), w.app.Generation = right, 2
	w.pass()
	w.interval(nil)
	if got := w.posedPool().BootValue; got != 512*resources.MiB {
		t.Errorf("memory must cover %d MiB", got/resources.MiB)
	}
}

// lagging shows a withdrawal one pass late, as Xen's cached Inspect may.
type lagging struct {
	*world
	stale []platform.Machine
}

func (p *lagging) Withdraw(ctx context.Context, m platform.Machine) error {
	p.stale, _ = p.world.Inspect(ctx, namespace, m.Target)
	return p.world.Withdraw(ctx, m)
}

func (p *lagging) Inspect(ctx context.Context, ns string, vm v1alpha1.VM) ([]platform.Machine, error) {
	if stale := p.stale; stale != nil && vm.Name == "db" {
		p.stale = nil
		return stale, nil
	}
	return p.world.Inspect(ctx, ns, vm)
}

func TestAWithdrawalThatShowsLateIsNotTakenForAnotherWriter(t *testing.T) {
	w := newWorld(t)
	w.runner.Platforms[v1alpha1.PlatformKubeVirt] = &lagging{world: w}
	g := w.guest("db-0")
	g.Size, g.Requested, g.stuck = large, large, true
	w.decideOnly(db(small, 512))
	w.until("resize", func() bool { return len(w.writes) > 0 })
	g.Progress = platform.Refused
	w.pause(3 * interval)
	if h := w.record.VMs["db"].Hold; h.Lasting() {
		t.Errorf("held until an edit: %v", h.Fault)
	}
}

func TestAValueThatDoesNotStayIsSetEverMoreRarely(t *testing.T) {
	w := newWorld(t)
	w.interval(db(small, 640))
	before, n := w.record.Intervals, 0
	for end := w.clock.Now().Add(2 * time.Hour); w.clock.Now().Before(end); {
		w.guest("db-0").pool = 512 // accepts the write, but does not keep it
		w.next()
		n += len(w.report.Decided)
	}
	if intervals := w.record.Intervals - before; n > 20 || intervals < 60 {
		t.Errorf("in two hours it logged %d decisions, and had %d of 80 intervals", n, intervals)
	}
}
