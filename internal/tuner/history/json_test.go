package history_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner/history"
)

func TestAStateThatIsReloadedAfterEachIntervalStaysTheSame(t *testing.T) {
	const step = 20 * time.Minute
	random := rand.New(rand.NewPCG(1, 0))
	kept, reloaded := steady(at(day)), steady(at(day))
	for now := at(day + step); now.Before(at(3 * day)); now = now.Add(step) {
		u, s := randomUse(random, now), randomService(random, now)
		// Unknown values differ from none, and unserved load is carried to the next reading.
		s.Values = [][]int64{nil, {}, {1 << 60}}[random.IntN(3)]
		s.Sample.Offered *= float64(random.IntN(3))
		for _, state := range []*history.State{kept, reloaded} {
			state.VM("web").Observe(u, step)
			state.App("shop").Observe(s, step)
		}

		data := marshal(t, reloaded)
		reloaded = new(history.State)
		if err := json.Unmarshal(data, reloaded); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(kept, reloaded) || !bytes.Equal(data, marshal(t, kept)) {
			t.Fatalf("at %v, the state\n%s\ncame back as\n%s", now, marshal(t, kept), marshal(t, reloaded))
		}
	}
}

func TestAnEmptyStateStoresNothing(t *testing.T) {
	if data := marshal(t, new(history.State)); string(data) != "{}" {
		t.Errorf("an empty state is %s", data)
	}
}
