package relocation

import (
	"slices"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/platform"
)

func TestMoveIsDroppedIfItNoLongerHolds(t *testing.T) {
	for want, change := range map[string]func(*tenant, *Machine){
		"no longer runs": func(shop *tenant, _ *Machine) { shop.machines = nil },
		"has moved to b": func(_ *tenant, web *Machine) { web.Host = "b" },
		"was resized":    func(_ *tenant, web *Machine) { web.Size.Memory *= 2 },
		"too old":        func(shop *tenant, _ *Machine) { shop.clock.Step(time.Hour) },
		"cordoned":       func(shop *tenant, _ *Machine) { shop.refusal = &platform.Refusal{Message: "cordoned"} },
		"full":           func(shop *tenant, _ *Machine) { shop.refusal = &platform.Refusal{Reason: "NoRoom", Message: "full"} },
	} {
		shop, web := hot(t)
		shop.plans("web>c")
		change(shop, web)
		wantText(t, shop.advances(Dropped).Events[0].Detail, want)
		if len(shop.migrations)+len(shop.state.Plan) > 0 || !shop.state.Unfinished {
			t.Errorf("%s: the state is %+v", want, shop.state)
		}
	}
}

func TestMoveWaitsForTheRoomThatTheLastOneLeft(t *testing.T) {
	shop, _ := hot(t)
	shop.tenants["a"] = 7.5
	shop.add("shop", "db", "a", 3, 2)
	shop.plans("db>c", "web>b")
	shop.advances(Started)
	shop.advances()
	shop.land()
	shop.advances(Arrived)
	shop.refusal = &platform.Refusal{Reason: "NoRoom"}
	wantText(t, shop.advances().Waiting, "not free yet")
	shop.clock.Step(vacateGrace)
	shop.advances(Dropped)
}

func TestOverdueMoveIsCalledOffAndRestsLonger(t *testing.T) {
	shop, _ := hot(t)
	shop.plans("web>c")
	shop.advances(Started)
	shop.clock.Step(11 * time.Minute)
	shop.advances()
	wantText(t, shop.advances(Failed).Events[0].Detail, "did not arrive within 10m0s")
	shop.clock.Step(55 * time.Minute)
	shop.plans()
	shop.clock.Step(5 * time.Minute)
	shop.plans("web>c")
}

func TestLandingElsewhereEndsThePlan(t *testing.T) {
	shop, web := hot(t)
	shop.tenants["a"] = 7.5
	db := shop.add("shop", "db", "a", 3, 2)
	shop.plans("db>c", "web>b")
	shop.advances(Started)
	shop.land()
	db.Host = "b"
	shop.advances(Elsewhere)
	shop.advances()
	if web.Host != "a" || len(shop.migrations) != 1 {
		t.Errorf("the migrations are %+v", shop.migrations)
	}
	shop.plans("web>c")
}

func TestMoveEndsOnlyOnceTheGuestIsReady(t *testing.T) {
	shop, web := hot(t)
	shop.plans("web>c")
	shop.advances(Started)
	shop.land()
	web.Progress = platform.Pending
	wantText(t, shop.advances().Waiting, "not ready yet")
	web.Progress = platform.Settled
	shop.advances(Arrived)
}

func TestLostWriteMovesOnce(t *testing.T) {
	for _, landed := range []bool{false, true} {
		shop, _ := hot(t)
		shop.plans("web>c")
		saved := shop.state
		saved.Plan = slices.Clone(saved.Plan)
		shop.advances(Started)
		if shop.state = saved; landed {
			shop.land()
		}
		shop.advances(Started)
		shop.land()
		shop.advances(Arrived)
		if len(shop.migrations) != 1 {
			t.Errorf("the migrations are %+v", shop.migrations)
		}
	}
}

func TestLimitCountsBothPlatforms(t *testing.T) {
	shop, _ := hot(t)
	shop.plans("web>c")
	shop.migrations = []platform.Migration{{Machine: shop.add("other", "vm", "a", 0, 1).NamespacedName, To: "b"}}
	shop.other.migrations = []platform.Migration{{To: "c"}}
	wantText(t, shop.advances().Waiting, "--max-concurrent-moves is 2")
	shop.land()
	shop.advances(Started)
}

func TestClustersDoNotFleeToOneHost(t *testing.T) {
	for _, landed := range []bool{false, true} {
		shop, _ := hot(t)
		blog := shop.tenant("blog")
		shop.add("blog", "cms", "a", 2, 2)
		shop.plans("web>c")
		blog.plans("cms>c")
		if shop.advances(Started); landed {
			shop.land()
		}
		wantText(t, blog.advances(Dropped).Events[0].Detail, "another VMCluster")
		if landed {
			// A whole window later, the host's load includes its new guest.
			blog.plans("cms>c")
		} else {
			blog.plans("cms>b")
		}
	}
}

func TestResizeDoesNotQueueBehindMoves(t *testing.T) {
	shop, web := hot(t)
	shop.plans("web>c")
	shop.other.migrations = make([]platform.Migration, 2)
	r, c := shop.load()
	if shared, err := r.Resize(t.Context(), c, web.Machine, web.Size.Times(2)); shared || err != nil || len(shop.migrations)+len(shop.state.Plan) > 0 {
		t.Errorf("shared is %v, with %v and the state %+v", shared, err, shop.state)
	}
}

func TestCancel(t *testing.T) {
	shop, _ := hot(t)
	shop.plans("web>c")
	shop.advances(Started)
	r, c := shop.load()
	shop.must(r.Cancel(t.Context(), c))
	if report := shop.advances(); report.Busy || len(shop.migrations) > 0 {
		t.Errorf("after Cancel: %+v, with the migrations %+v", report, shop.migrations)
	}
}
