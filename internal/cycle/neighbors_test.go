package cycle

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// These tests have two parameters share the memory of one VM.

var doubled = resources.Size{CPU: 2000, Memory: 8192}

// poolAndCache has a large db with its pool, and a cache of 512Mi that needs a restart. The budget lets db or web grow.
func poolAndCache(t *testing.T, pool int64) *world {
	t.Helper()
	w := newWorld(t)
	g := w.guest("db-0")
	g.Size, g.Requested, g.pool = large, large, pool
	second := *w.parameter().DeepCopy()
	second.Name, second.Live, second.ConfigMap.Path, second.NeedsRestart = "cache", nil, "cache", new(true)
	w.app.Spec.Parameters = append(w.app.Spec.Parameters, second)
	w.overwrite("user", fmt.Sprintf("cache = 512\npool = %d\n", pool))
	w.figures["memory db-0"] = 0.3
	w.cluster.Spec.Budget = &v1alpha1.Budget{Memory: new(resource.MustParse("9Gi"))}
	w.allowRestarts()
	return w
}

func dbWithCache(size resources.Size, pool, cache int64) func(*tuner.Config) {
	return func(c *tuner.Config) {
		db(size, pool)(c)
		c.Parameters["store"]["cache"] = cache * resources.MiB
	}
}

func TestValuesThatOnlyFitOneAtATimeAreStoredOnceTheMachineHasGrown(t *testing.T) {
	for name, test := range map[string]struct {
		usedMiB float64
		value   int64
	}{"by measured use": {3024, 1280}, "by the stated overhead": {1100, 2048}} {
		t.Run(name, func(t *testing.T) {
			w := poolAndCache(t, 512)
			w.parameter().NeedsRestart, w.figures["memory db-0"] = new(true), test.usedMiB/float64(large.Memory)
			w.interval(nil)
			raiseBoth := dbWithCache(doubled, test.value, test.value)
			w.decideOnly(raiseBoth)
			web := w.guest("web")
			web.Size, web.Requested = large, large
			w.pause(2 * interval)
			w.wantWrites()

			web.Size, web.Requested = small, small
			w.keepAsking(raiseBoth)
			w.pause(10 * interval)
			store := fmt.Sprint("store ", test.value)
			w.wantWrites("resize db-0 2 CPU, 8Gi", store, store, "restart db-0 2 CPU, 8Gi")
		})
	}
}

func TestALostLiveValueIsSetAgainWhileAnotherWaitsForMemory(t *testing.T) {
	w := poolAndCache(t, 512)
	w.interval(nil)
	w.interval(db(large, 1024))
	w.guest("web").Size, w.guest("web").Requested = large, large
	w.keepAsking(dbWithCache(doubled, 1024, 3072))
	w.pause(2 * interval)

	w.guest("db-0").pool = 512
	w.pause(5 * interval)
	if pool := w.guest("db-0").pool; pool != 1024 {
		t.Errorf("the pool has %d", pool)
	}
}

func TestATunerThatTradesMemoryGetsItsCutAndThenItsRaise(t *testing.T) {
	w := poolAndCache(t, 2048)
	w.parameter().NeedsRestart = new(true)
	w.interval(nil)
	w.keepAsking(dbWithCache(large, 512, 2048))
	w.pause(15 * interval)
	w.wantWrites("store 512", "restart db-0 2 CPU, 4Gi", "store 512", "restart db-0 2 CPU, 4Gi")
	wantWords(t, w.settings().Data["db.properties"], "cache = 2048")
}

func TestAnApprovedTradeEndsWellWhateverTheFileHolds(t *testing.T) {
	for file, restarts := range map[string]int{
		"cache = 512\npool = 2048\n": 2,
		"cache = 2048\npool = 512\n": 1,
		"cache = 640\npool = 2048\n": 2,
	} {
		t.Run(file, func(t *testing.T) {
			w := poolAndCache(t, 2048)
			w.parameter().NeedsRestart, w.cluster.Spec.Mode = new(true), v1alpha1.ModeRecommend
			w.keepAsking(dbWithCache(large, 512, 2048))
			w.interval(nil)
			w.overwrite("user", file)
			w.interval(nil)
			w.pause(interval / 6)

			w.approve("vm: db", change("store/pool", "2Gi", "512Mi"), change("store/cache", "512Mi", "2Gi"))
			w.wantEnd(v1alpha1.RequestDone)
			wantWords(t, w.settings().Data["db.properties"], "cache = 2048", "pool = 512")
			if got := strings.Count(fmt.Sprint(w.writes), "restart"); got != restarts {
				t.Errorf("it took %d restarts: %v", got, w.writes)
			}
		})
	}
}

func TestARevertRestartsForACutBeforeTheRaiseThatNeedsItsMemory(t *testing.T) {
	w := poolAndCache(t, 2048)
	w.parameter().NeedsRestart = new(true)
	w.interval(nil)
	w.interval(db(large, 512))
	w.pause(3 * interval)
	w.interval(dbWithCache(large, 512, 2048))
	w.pause(3 * interval)

	w.writes = nil
	w.ask("r", "action: Revert, vm: db")
	w.wantEnd(v1alpha1.RequestDone)
	w.wantWrites("store 512", "restart db-0 2 CPU, 4Gi", "store 2048", "restart db-0 2 CPU, 4Gi")
}
