package disruption

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

var oneAtATime = Limits{RestartsPerNamespace: 1, Restarts: 1, Migrations: 1, Moves: 1}

func TestTheDefaultLimitsKeepTheLastSlotForARescue(t *testing.T) {
	f := newFixture(t, Limits{})
	f.admits(saving(Restart, "a/1"), saving(Restart, "b/1"))
	f.waits("disruption.restartsPerNamespace allows 1", saving(Restart, "a/2"))
	f.waits("disruption.restarts allows 3 at a time, and the last", saving(Restart, "c/1"))
	f.admits(rescue(Restart, "d/1"))
	f.waits("disruption.restarts allows 3", rescue(Restart, "e/1"))

	f.admits(saving(Move, "a/3"), saving(Move, "a/4"))
	f.waits("maxConcurrentMoves allows 2", saving(Move, "a/5"))
	f.admits(saving(Migration, "a/6"))
	f.waits("disruption.migrations allows 4 at a time, and the last", saving(Migration, "a/7"))
	f.admits(rescue(Migration, "a/8"))
	f.waits("disruption.migrations allows 4", rescue(Migration, "a/9"))
}

func TestAMoveNeverTakesTheLastSlot(t *testing.T) {
	f := newFixture(t, Limits{Migrations: 2, Moves: 2})
	f.admits(saving(Move, "a/1"))
	f.waits("the last is kept", rescue(Move, "a/2"))
	f.admits(rescue(Migration, "a/3"))
}

func TestShardsThatAskAtOnceShareTheLimit(t *testing.T) {
	f := newFixture(t, DefaultLimits())
	shards := []Gate{f.gate(), f.gate(), f.gate(), f.gate()}
	var admitted atomic.Int64
	var all sync.WaitGroup
	for i := range 40 {
		all.Go(func() {
			waiting, err := shards[i%len(shards)].Admit(t.Context(), f.timed(rescue(Restart, fmt.Sprint(i, "/web"))))
			if err != nil {
				t.Error(err)
			} else if waiting == nil {
				admitted.Add(1)
			}
		})
	}
	all.Wait()
	if admitted.Load() != 3 {
		t.Errorf("%d restarts were admitted, want 3", admitted.Load())
	}
}

func TestAHolderKeepsItsPermitAndGetsNoOtherKind(t *testing.T) {
	f := newFixture(t, oneAtATime)
	restart := saving(Restart, "a/1")
	f.admits(restart, saving(Migration, "a/2"))
	f.hold(saving(Restart, "a/3"))
	f.pause("a", time.Hour, "a restart failed")
	restart.Machine.Boot, restart.Size = "second", resources.Size{CPU: 1000, Memory: 1024}
	f.admits(restart, saving(Migration, "a/2"), saving(Restart, "a/3"))

	f.waits("a migration of the VM is under way", saving(Move, "a/2"), rescue(Restart, "a/2"))
	f.waits("a restart of the VM is under way", saving(Move, "a/1"))
	f.release(saving(Migration, "a/2"))
	f.admits(saving(Move, "a/2"))
	f.waits("a move of the VM is under way", rescue(Migration, "a/2"))
}

func TestARestartThatIsUndoneLiveCountsAsBoth(t *testing.T) {
	f := newFixture(t, oneAtATime)
	f.admits(saving(Restart, "a/1"), saving(Migration, "b/1"))
	f.waits("disruption.migrations", rescue(Migration, "a/1"))
	f.release(saving(Migration, "b/1"))
	f.admits(rescue(Migration, "a/1"), rescue(Restart, "a/1"))
	f.waits("disruption.restarts", rescue(Restart, "c/1"))
	f.waits("disruption.migrations", rescue(Migration, "c/2"))
	f.release(saving(Restart, "a/1"))
	f.admits(rescue(Restart, "c/1"), rescue(Migration, "c/2"))
}

func TestTwoPlatformsMayUseOneName(t *testing.T) {
	f := newFixture(t, oneAtATime)
	domain := saving(Restart, "a/1")
	domain.Machine.Target = v1alpha1.VM{Xen: &v1alpha1.XenTarget{Domain: "1"}}
	f.admits(saving(Restart, "a/1"))
	f.release(domain)
	f.waits("disruption.restartsPerNamespace", domain)
}

func TestAPermitLapsesUnlessItIsRenewed(t *testing.T) {
	f := newFixture(t, oneAtATime)
	f.admits(saving(Restart, "a/1"))
	f.clock.Step(permitLife - time.Second)
	f.hold(saving(Restart, "a/1"))
	f.clock.Step(permitLife - time.Second)
	f.waits("disruption.restarts", saving(Restart, "b/1"))
	f.clock.Step(time.Second)
	f.admits(saving(Restart, "b/1"))
}

func TestAPermitOutlastsAJumpOfTheClockForLongEnoughToBeRenewed(t *testing.T) {
	f := newFixture(t, oneAtATime)
	f.admits(saving(Restart, "a/1"))
	f.clock.Step(24 * time.Hour)
	f.waits("disruption.restarts", rescue(Restart, "b/1"))
	f.clock.Step(time.Hour)
	f.admits(rescue(Restart, "b/1"))
}

func TestAPauseHoldsBackOnlyTheSavingRestartsOfItsNamespace(t *testing.T) {
	f := newFixture(t, DefaultLimits())
	f.pause("a", 24*time.Hour, "web did not recover")
	f.pause("a", time.Minute, "a shorter one")
	f.admits(saving(Restart, "b/1"), saving(Migration, "a/2"), rescue(Restart, "a/3"))
	f.clock.Step(23 * time.Hour)
	f.waits("paused until Tue 8 Jan 03:00 UTC: web did not recover", saving(Restart, "a/1"))
	f.clock.Step(time.Hour)
	f.admits(saving(Restart, "a/1"))
}

func TestAClockThatJumpsAheadAndBackBlocksNothingForLong(t *testing.T) {
	f := newFixture(t, oneAtATime)
	f.clock.Step(24 * time.Hour)
	ahead := f.timed(saving(Migration, "a/4"))
	f.admits(saving(Restart, "a/1"))
	f.waits("disruption.restarts", rescue(Restart, "a/2"))
	f.pause("b", permitLife, "a restart failed")
	f.clock.Step(-24 * time.Hour)

	f.hold(ahead)
	f.waits("disruption.restarts", saving(Restart, "c/1"))
	f.clock.Step(permitLife)
	f.admits(saving(Restart, "b/1"))
	f.clock.Step(longestPermit - permitLife)
	f.admits(saving(Migration, "b/2"))
}

func TestAskingAgainCostsOneReadAndNoWrite(t *testing.T) {
	f := newFixture(t, oneAtATime)
	holder := f.timed(saving(Restart, "a/1"))
	f.admits(holder)
	f.waits("disruption.restarts", saving(Restart, "b/1"))
	f.reads.Store(0)
	f.writes.Store(0)
	for range 10 {
		f.clock.Step(5 * time.Second)
		f.waits("disruption.restarts", saving(Restart, "b/1"))
		f.hold(holder)
		f.release(saving(Restart, "c/1"))
	}
	if f.reads.Load() != 30 || f.writes.Load() != 0 {
		t.Errorf("30 calls made %d reads and %d writes", f.reads.Load(), f.writes.Load())
	}
}

func TestALeaseThatIsGarbledOrDeletedFillsAgain(t *testing.T) {
	f := newFixture(t, oneAtATime)
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Namespace: f.options.Namespace, Name: leaseName, Annotations: map[string]string{ledgerAnnotation: "{"},
	}}
	f.create(lease)
	for range 2 {
		f.hold(saving(Restart, "a/1"))
		f.waits("disruption.restarts", saving(Restart, "b/1"))
		f.must(kubeVirt.Client.Delete(t.Context(), lease))
	}
}

func TestTheFullestLedgerFitsItsLease(t *testing.T) {
	f := newFixture(t, DefaultLimits())
	f.clock.Step(123456789)
	const huge = 1 << 50
	long := strings.Repeat("x", 253)
	booking := platform.Booking{Host: long, Anywhere: true, Replaces: long, Amounts: map[string]int64{
		"cpu": huge, "memory": huge, "hugepages-2Mi": huge, "hugepages-1Gi": huge, "pods": 1,
	}}
	fill := func(l *ledger, now time.Time) error {
		for i := range 1000 {
			id := machineID{Platform: v1alpha1.PlatformKubeVirt, Namespace: fmt.Sprintf("%063d", i), Name: long}
			l.grant(permit{
				Machine: id, Kinds: []Kind{Restart, Migration}, term: newTerm(now, time.Hour), Booking: booking,
				Goal: goal{Kind: Migration, Size: resources.Size{CPU: huge, Memory: huge}, Host: long}, Boot: long[:64],
			})
			l.wait(ticket{Machine: id, Kind: Migration, Rescue: true}, hostID(id, long), now)
			l.pause(pause{Namespace: id.Namespace, term: newTerm(now, time.Hour), Why: strings.Repeat("\"<\x00", 999)})
		}
		return nil
	}
	f.must(f.gate().(*leaseGate).store.update(t.Context(), fill))
	f.waits("the most that CoTuner runs", rescue(Migration, "a/1"))
	f.waits("many namespaces", saving(Restart, fmt.Sprintf("%063d/1", 999)))
	f.hold(saving(Restart, "a/2"))
}
