package cycle

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

func TestGrowsTheVMFirstAndShrinksTheParameterFirst(t *testing.T) {
	w := newWorld(t)
	w.interval(db(large, 3072))
	w.wantWrites("resize db-0 2 CPU, 4Gi", "set db-0 3072", "store 3072")
	if got := w.settings().Data["db.properties"]; got != "# Sizes\r\npool = 3072\r\n" {
		t.Errorf("more than the value changed: %q", got)
	}

	w.interval(db(small, 512))
	w.wantWrites("set db-0 512", "store 512", "resize db-0 2 CPU, 1Gi")
}

func TestAParameterWaitsForTheVMWhenTheGuestUsesMoreThanItsOverhead(t *testing.T) {
	w := newWorld(t)
	w.figures["memory"] = 0.95
	w.interval(nil)
	w.interval(db(large, 768))
	w.wantWrites("resize db-0 2 CPU, 4Gi", "set db-0 768", "store 768")
}

func TestARaiseWaitsForTheVMWhenOtherUseHasFilledTheRoomForTheBootValue(t *testing.T) {
	// The first raise would overfill the VM, and the second would leave it at 97%.
	for _, pool := range []int64{2048, 1152} {
		w := newWorld(t)
		w.parameter().ConfigMap.ReadAtStart = false
		server := w.guest("db-0")
		server.Size, server.Requested, server.pool, server.bootPool = large, large, 2048, 2048
		w.interval(db(large, 256))
		w.figures["memory"] = 0.75
		w.interval(nil)
		w.wantWrites()
		w.interval(db(resources.Size{CPU: large.CPU, Memory: 6144}, pool))
		w.wantWrites("resize db-0 2 CPU, 6Gi", fmt.Sprint("set db-0 ", pool), fmt.Sprint("store ", pool))
	}
}

func TestTheUseOfASlowResizeIsNotTakenForAShareOfTheNewSize(t *testing.T) {
	w := newWorld(t)
	server := w.guest("db-0")
	w.figures["memory"], server.stuck, server.Deadline = 0.7, true, time.Hour
	w.decideOnly(db(large, 3072))
	w.pause(2 * interval)
	w.until("the window to end", func() bool { return !w.report.Due.Before(w.turnOf("db").Report.WindowEnd) })
	if w.record.VMs["db"].Usage.Memory == nil {
		t.Error("the use is not shown while the resize waits")
	}

	server.stuck = false
	w.finish()
	w.wantWrites("resize db-0 2 CPU, 4Gi", "set db-0 3072", "store 3072")
}

func TestTheUseIsShownWhileTheRestOfAResizeWaits(t *testing.T) {
	w := newWorld(t)
	server, to := w.guest("db-0"), resources.Size{CPU: 4000, Memory: 4096}
	w.figures["memory"], server.stuck, server.Deadline = 0.7, true, time.Hour
	w.decideOnly(db(to, 512))
	w.until("the size to be asked for", func() bool { return server.Requested == to })
	server.Size.CPU = to.CPU
	w.pause(4 * interval)
	if w.record.VMs["db"].Usage.Memory == nil {
		t.Error("the use is not shown")
	}
}

func TestAReplicaThatStillWaitsDoesNotVouchForTheUseOfThoseThatJustGrew(t *testing.T) {
	w := newWorld(t)
	replicas := []*guest{w.guest("db-0")}
	for _, name := range []string{"db-1", "db-2", "db-3"} {
		replicas = append(replicas, w.addGuest("db", name, small, 512))
	}
	w.interval(nil)
	w.figures["memory"] = 0.7
	for _, server := range replicas {
		server.stuck, server.Deadline = true, time.Hour
	}
	w.decideOnly(db(large, 512))
	// Each lands before a window has passed, until one is cut short.
	for _, server := range replicas[:3] {
		w.pause(interval * 5 / 6)
		server.stuck = false
	}
	w.pause(interval)
	if use := w.record.VMs["db"].Usage.Memory; use != nil {
		t.Errorf("the use is given as %.2f", *use)
	}
}

func TestACacheThatKeepsMemoryFullGivesWayToAParameter(t *testing.T) {
	w := newWorld(t)
	w.figures["memory"], w.cached = 0.98, map[string]bool{"db": true}
	w.interval(nil)
	w.interval(db(small, 640))
	w.wantWrites("set db-0 640", "store 640")
}

func TestRestWritesNothing(t *testing.T) {
	w := newWorld(t)
	w.interval(db(large, 3072))
	for range 3 {
		w.interval(nil)
		w.wantWrites()
	}
}

func TestADecisionIsSavedBeforeItIsApplied(t *testing.T) {
	w := newWorld(t)
	w.decideOnly(db(large, 3072))
	w.wantWrites()
	if len(w.record.Operations) == 0 {
		t.Error("the step is not in the record")
	}
}

func TestRecommendWritesNothing(t *testing.T) {
	w := newWorld(t)
	w.cluster.Spec.Mode = v1alpha1.ModeRecommend
	w.interval(db(large, 3072))
	w.wantWrites()
	if vm := w.report.VMs[1]; *vm.Recommended != large || vm.Size != small ||
		*w.poolReport().Recommended != 3072*resources.MiB {
		t.Errorf("the advice is missing: %+v, %+v", vm, w.poolReport())
	}
	if !w.seen.Passive {
		t.Error("the tuner was not told that nothing is applied")
	}
}

func TestSwitchingToRecommendStopsAStepAtOnce(t *testing.T) {
	w := newWorld(t)
	w.decideOnly(db(large, 3072))
	w.next()
	w.cluster.Spec.Mode, w.cluster.Generation = v1alpha1.ModeRecommend, 2
	w.next()
	w.interval(nil)
	if pool := w.guest("db-0").pool; pool != 512 || w.stored() != 512 {
		t.Errorf("the pool went on to %d, stored %d", pool, w.stored())
	}
}

func TestOneVMGivesUpItsShareBeforeAnotherTakesIt(t *testing.T) {
	w := newWorld(t)
	web := w.guest("web")
	w.cluster.Spec.Budget = &v1alpha1.Budget{Memory: new(resource.MustParse("5Gi"))}
	w.interval(db(large, 512))
	w.interval(func(next *tuner.Config) { next.VMs["web"], next.VMs["db"] = large, small })
	w.wantWrites("resize db-0 2 CPU, 1Gi", "resize web 2 CPU, 4Gi")
	if web.Size != large {
		t.Errorf("web has %v", web.Size)
	}
}

func TestTheVMKeepsMemoryWhileItsServerCannotConfirmTheShrink(t *testing.T) {
	w := newWorld(t)
	w.interval(db(large, 3072))
	w.decideOnly(db(small, 1024))
	w.guest("db-0").status = http.StatusServiceUnavailable
	w.finish()
	w.wantWrites()
	w.wantReason("the parameter", w.poolReport().Held, fault.TimedOut)
}

func TestMemoryCoversTheValueThatAServerRestartsWith(t *testing.T) {
	w := newWorld(t)
	w.parameter().ConfigMap.ReadAtStart = false
	server := w.guest("db-0")
	server.Size, server.Requested, server.pool, server.bootPool = large, large, 2048, 2048
	w.interval(db(large, 256))
	w.interval(db(small, 256))
	w.wantWrites()
	if got := w.posedPool().BootValue; got != 2048*resources.MiB {
		t.Errorf("the tuner was told to cover %d bytes", got)
	}
}

func TestAStoredValueFitsANewMemberOfThePool(t *testing.T) {
	w := newWorld(t)
	w.guest("db-0").NewMemberMemory = 2048
	w.interval(nil)
	if got, want := w.posedPool().Range.Max, int64(2048-tuner.DefaultMemoryOverhead)*resources.MiB; got != want {
		t.Errorf("the pool may reach %d bytes, want %d", got, want)
	}
}

// The world checks memory and the budget after every write; this drives it with the real tuner through trouble.
func TestMemoryAndBudgetHoldWhateverHappens(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			w := newWorld(t)
			w.addGuest("db", "db-1", small, 512)
			w.allowRestarts()
			w.runner.Tuner = engine.Step
			w.cluster.Spec.Strategy = []v1alpha1.Strategy{v1alpha1.StrategyHybrid, v1alpha1.StrategyPublished}[seed%2]
			w.cluster.Spec.Budget = &v1alpha1.Budget{Memory: new(resource.MustParse("10Gi"))}
			w.parameter().ConfigMap.ReadAtStart = seed%3 > 0
			writes := 0
			for i := 0; i < 60 || writes < 10 && i < 300; i++ {
				server := w.guest(fmt.Sprint("db-", random.IntN(2)))
				w.figures["latency"] = 0.05 + 0.3*random.Float64()
				w.figures["cpu"], w.figures["memory"] = random.Float64(), random.Float64()
				server.stuck = random.IntN(15) == 0 && w.clock.Now().Hour() > 12
				if random.IntN(10) == 0 {
					server.pool = w.startingPool(server)
				}
				w.interval(nil)
				server.stuck, writes = false, writes+len(w.writes)
			}
			if writes < 10 {
				t.Errorf("only %d writes were checked", writes)
			}
		})
	}
}

func TestADecisionIsNotAppliedAfterALongOutage(t *testing.T) {
	w := newWorld(t)
	w.decideOnly(db(small, 256))
	w.report.Due = w.report.Due.Add(time.Hour)
	w.finish()
	w.interval(nil)
	w.wantWrites()
}
