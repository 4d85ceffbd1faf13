package relocation

import (
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/placement"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q lacks %q", got, want)
	}
}

// calm has been planned for once, and found nothing to gain.
func calm(t *testing.T) (*tenant, *Machine) {
	shop, web := hot(t)
	shop.tenants = map[string]float64{"a": 1, "b": 3, "c": 2}
	shop.plans()
	shop.searches = 0
	shop.queries.Store(0)
	return shop, web
}

func TestMereImbalanceStartsNoSearchUntilAVMIsAdded(t *testing.T) {
	shop, _ := calm(t)
	shop.tenants["a"] = 5.5
	shop.plans()
	shop.plans()
	if shop.searches != 0 || shop.queries.Load() != 2 {
		t.Errorf("at rest there were %d searches and %d queries", shop.searches, shop.queries.Load())
	}
	db := shop.add("shop", "db", "b", 0, 1)
	db.CPU = nil
	shop.plans()
	db.CPU = new(0.0)
	wantText(t, shop.plans("web>c")[0].Reason, "evens out the load: a is at 75% CPU")
}

func TestHostMustBeHotTwiceInARow(t *testing.T) {
	shop, _ := calm(t)
	for _, cores := range []float64{7, 1, 7} {
		shop.tenants["a"] = cores
		shop.plans()
	}
	wantText(t, shop.plans("web>c")[0].Reason, "a is at 90% CPU; this leaves it at 70%, and c at 40%")
	// Left unmade, as in Recommend, the plan is made anew for as long as it gains.
	shop.plans("web>c")
	shop.tenants["a"] = 1
	shop.plans()
	if len(shop.migrations) > 0 {
		t.Error("planning moved a VM")
	}
}

func TestForecastMakesAHostHot(t *testing.T) {
	shop, web := calm(t)
	shop.tenants["a"], web.Growth = 5, 10
	shop.plans()
	// The VM cannot use more than its four cores.
	wantText(t, shop.plans("web>c")[0].Reason, "a is at 90% CPU")
}

func TestUnknownLoadIsNeverTakenForNone(t *testing.T) {
	shop, web := hot(t)
	shop.broken["c"] = fault.Stale
	shop.plans("web>b")
	shop.broken["a"] = fault.Unreachable
	shop.plans()
	clear(shop.broken)
	measured := web.CPU
	web.CPU = nil
	shop.plans()
	web.CPU = measured
	shop.plans("web>c")
}

func TestWithoutSeriesTenantsCountByTheirRequests(t *testing.T) {
	shop, _ := hot(t)
	shop.broken["c"] = fault.Empty
	shop.add("other", "big", "c", 0, 1).Size.CPU = 70 * core
	shop.plans("web>b")
}

func TestNoteSaysWhyAHotHostIsNotRelieved(t *testing.T) {
	shop, _ := hot(t)
	shop.pinned["web"] = true
	shop.plans()
	shop.plans()
	wantText(t, shop.state.Note, "host a is at 90% CPU, but web stays: it is not migratable")
}

func TestCooldownOutlivesTheState(t *testing.T) {
	shop, web := hot(t)
	shop.plans("web>c")
	shop.moves(web, "c")
	shop.tenants = map[string]float64{"a": 1, "b": 4, "c": 7}
	for range 2 {
		shop.plans()
		shop.plans()
		wantText(t, shop.state.Note, "cools down until Fri 1 Jan 00:31 UTC")
		shop.state = State{}
	}
	shop.clock.Step(30 * time.Minute)
	shop.plans("web>a")
}

func TestDeclaredAntiAffinityHolds(t *testing.T) {
	shop, _ := hot(t)
	db := shop.add("shop", "db", "b", 0, 1)
	shop.pinned["db"] = true
	shop.plans("web>c")
	shop.bonds = map[string][]platform.Bond{
		"web": {{Other: db.NamespacedName, Topology: "zone", Domains: map[string]string{"b": "east", "c": "east"}}},
	}
	shop.plans()
}

func TestConsolidationLeavesReplicasOnTwoHosts(t *testing.T) {
	w := newWorld(t)
	shop := w.shop()
	shop.goal = placement.Consolidate
	for i, host := range []string{"a", "b", "c"} {
		w.add("shop", "web-"+host, host, 1, 2).Target.Name = "web"
		w.tenants[host] = float64(6 - 3*i)
	}
	w.pinned["web-a"], w.pinned["web-b"] = true, true
	wantText(t, shop.plans("web-c>b")[0].Reason, "empty c")
	w.machines, w.pinned, w.tenants = w.machines[:2], nil, nil
	shop.plans()
}

func TestRoomIsMadeForAResizeThatMigrates(t *testing.T) {
	w := newWorld(t)
	shop, db := w.shop(), w.add("shop", "db", "a", 1, 8)
	w.add("shop", "web", "b", 1, 7)
	w.add("other", "big", "c", 1, 8)
	shop.plans()
	w.pinned["db"], db.Wanted = true, resources.Size{CPU: 4 * core, Memory: 15 * gib}
	shop.plans()
	wantText(t, shop.state.Note, "db has no room to grow, but db stays")

	w.pinned["db"], w.tenants["a"] = false, 7
	moves := shop.plans("web>c", "db>b")
	wantText(t, moves[0].Reason, "makes room on b for db")
	if moves[0].WithResize || !moves[1].WithResize {
		t.Errorf("only the second move belongs to a resize: %+v", moves)
	}
}

func TestAHostThatAnotherClusterHasJustChosenIsLeftAlone(t *testing.T) {
	shop, _ := hot(t)
	other := shop.add("other", "big", "b", 0, 1)
	shop.migrations = []platform.Migration{{Machine: other.NamespacedName, To: "c"}}
	shop.plans("web>b")
}

func TestAFailedMoveDoublesTheCooldown(t *testing.T) {
	shop, _ := hot(t)
	shop.plans("web>c")
	shop.state.Ended("web", "web", false, shop.clock.Now())
	shop.clock.Step(55 * time.Minute)
	shop.plans()
	shop.clock.Step(5 * time.Minute)
	shop.plans("web>c")
}

func TestRoomIsMadeForAResizeInPlace(t *testing.T) {
	w := newWorld(t)
	w.inPlace, w.pinned["db"] = true, true
	shop, db := w.shop(), w.add("shop", "db", "a", 1, 8)
	shop.goal = placement.Consolidate
	w.add("shop", "web", "a", 1, 4)
	w.add("other", "small", "c", 1, 2)
	shop.plans()
	db.Wanted = resources.Size{CPU: 4 * core, Memory: 12 * gib}
	shop.plans()
	db.Wanted.Memory = 13 * gib
	wantText(t, shop.plans("web>c")[0].Reason, "makes room on a for db")
}
