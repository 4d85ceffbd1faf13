package disruption

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestARescueGoesBeforeSavingsThatCameFirst(t *testing.T) {
	f := newFixture(t, oneAtATime)
	f.admits(saving(Restart, "a/1"))
	f.waits("disruption.restarts", saving(Restart, "b/1"), rescue(Restart, "c/1"))
	f.release(saving(Restart, "a/1"))
	f.waits("a VM in need goes first", saving(Restart, "b/1"))
	f.admits(saving(Migration, "d/1"), rescue(Restart, "c/1"))
}

func TestAWaiterThatStopsAskingIsPassedOver(t *testing.T) {
	f := newFixture(t, oneAtATime)
	f.admits(saving(Restart, "a/1"))
	f.waits("disruption.restarts", rescue(Restart, "b/1"), rescue(Restart, "c/1"))
	f.release(saving(Restart, "a/1"), rescue(Restart, "c/1"))
	f.clock.Step(leastPatience - time.Second)
	f.waits("a VM in need goes first", saving(Restart, "d/1"))
	f.clock.Step(time.Second)
	f.admits(saving(Restart, "d/1"))
}

func TestAWaiterWithALongIntervalIsWaitedForButNotByARescue(t *testing.T) {
	f := newFixture(t, oneAtATime)
	f.admits(saving(Restart, "a/1"))
	for range 2 {
		f.waits("disruption.restarts", rescue(Restart, "slow/1"), saving(Restart, "slow/2"))
		f.clock.Step(10 * time.Minute)
	}
	f.release(saving(Restart, "a/1"))
	f.waits("disruption.restarts", saving(Restart, "b/1"))
	f.admits(rescue(Restart, "c/1"))
}

func TestNamespacesTakeTurns(t *testing.T) {
	f := newFixture(t, oneAtATime)
	holder := saving(Migration, "other/1")
	f.admits(holder)
	waiting := map[string]bool{}
	for key := range strings.FieldsSeq("big/1 big/2 big/3 small/1 small/2") {
		f.waits("disruption.migrations", saving(Migration, key))
		waiting[key] = true
	}
	for next := range strings.FieldsSeq("big/1 small/1 big/2 small/2 big/3") {
		f.release(holder)
		delete(waiting, next)
		for key := range waiting {
			f.waits("disruption.migrations", saving(Migration, key))
		}
		holder = saving(Migration, next)
		f.admits(holder)
	}
}

func TestOneNamespaceCannotFillTheLine(t *testing.T) {
	f := newFixture(t, oneAtATime)
	holder := saving(Migration, "other/1")
	f.admits(holder)
	for i := range maxWaiters + 5 {
		f.waits("disruption.migrations", saving(Migration, fmt.Sprint("big/", i)))
	}
	f.waits("disruption.migrations", saving(Migration, "small/1"))
	f.release(holder)
	f.admits(saving(Migration, "big/0"))
	f.release(saving(Migration, "big/0"))
	f.waits("disruption.migrations", saving(Migration, "big/1"))
	f.admits(saving(Migration, "small/1"))
}

// asker is a machine that wants one disruption after another.
type asker struct {
	Request

	holds bool
	// since is when it began to wait, and due when it next asks or releases.
	since, due time.Time
	every      time.Duration
}

// More is asked for than the limits allow, so there is always a line for someone to starve in.
func TestLimitsHoldAndNothingStarves(t *testing.T) {
	const (
		machines = 14
		longest  = 2 * time.Minute
		// Every other machine may go first once, rescues twice, and each may take an interval to claim its slot.
		longestWait = 2 * machines * longest
	)
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			limits := Limits{
				RestartsPerNamespace: 1 + random.IntN(2), Restarts: 1 + random.IntN(3),
				Migrations: 1 + random.IntN(4), Moves: 1 + random.IntN(2),
			}
			f := newFixture(t, limits)
			askers := make([]*asker, machines)
			for i := range askers {
				every := []time.Duration{10 * time.Second, 25 * time.Second, 90 * time.Second}[random.IntN(3)]
				// Half of the machines share one namespace.
				key := fmt.Sprint(max(random.IntN(8)-3, 0), "/", i)
				askers[i] = &asker{Request: saving(Restart, key), since: f.clock.Now(), every: every}
			}
			for end := f.clock.Now().Add(2 * longestWait); f.clock.Now().Before(end); f.clock.Step(5 * time.Second) {
				for _, i := range random.Perm(machines) {
					f.act(askers[i], random, longest)
					if a := askers[i]; !a.holds && f.clock.Since(a.since) > longestWait {
						t.Fatalf("under %+v, the %s of %s starves", limits, a.Kind, a.Machine.NamespacedName)
					}
					checkLimits(t, limits, askers)
				}
			}
		})
	}
}

func (f *fixture) act(a *asker, random *rand.Rand, longest time.Duration) {
	switch now := f.clock.Now(); {
	case now.Before(a.due):
	case a.holds:
		f.release(a.Request)
		a.Kind, a.Rescue = []Kind{Restart, Migration, Move}[random.IntN(3)], random.IntN(5) == 0
		a.holds, a.since = false, now
	case f.ask(a.Request) == "":
		a.holds, a.due = true, now.Add(time.Duration(random.Int64N(int64(longest))))
	default:
		a.due = now.Add(a.every)
	}
}

func checkLimits(t *testing.T, limits Limits, askers []*asker) {
	t.Helper()
	all, savings, restartsIn := map[Kind]int{}, map[Kind]int{}, map[string]int{}
	most := 0
	for _, a := range askers {
		if !a.holds {
			continue
		}
		all[a.Kind]++
		if !a.Rescue || a.Kind == Move {
			savings[a.Kind]++
		}
		if a.Kind == Restart {
			restartsIn[a.Machine.Namespace]++
			most = max(most, restartsIn[a.Machine.Namespace])
		}
	}
	for name, over := range map[string]bool{
		"restarts in a namespace": most > limits.RestartsPerNamespace,
		"restarts":                all[Restart] > limits.Restarts,
		"migrations":              all[Migration]+all[Move] > limits.Migrations,
		"moves":                   all[Move] > limits.Moves,
		"saving restarts":         savings[Restart] > max(limits.Restarts-1, 1),
		"saving migrations":       savings[Migration]+savings[Move] > max(limits.Migrations-1, 1),
	} {
		if over {
			t.Fatalf("too many %s for %+v: %v, of which savings %v", name, limits, all, savings)
		}
	}
}
