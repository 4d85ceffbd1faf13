package history_test

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner/history"
)

// The state is stored in the cluster, where anything may edit it.

func FuzzAnyStoredStateGivesSaneFigures(f *testing.F) {
	f.Add(marshal(f, steady(at(3*time.Hour))))
	for _, table := range []string{
		`null`,
		`{"hour":-9223372036854775808,"closed":[null,"gA=="]}`,
		`{"hour":483603,"open":[{"f":1,"n":1}]}`,
		`{"hour":483603,"open":[{"f":-40,"n":1},{},{},{},{},{},{}]}`,
		`{"hour":483603,"open":[{"f":1e308,"n":-2},{},{"f":1e308,"n":1},{},{}]}`,
		`{"hour":483603,"last":{"unserved":-1}}`,
	} {
		f.Add([]byte(`{"vms":{"web":` + table + `},"apps":{"shop":` + table + `}}`))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if state := new(history.State); json.Unmarshal(data, state) == nil {
			staysSane(t, state)
		}
	})
}

func FuzzAnyClosedHoursGiveSaneFigures(f *testing.F) {
	f.Add([]byte{})
	f.Add([]byte{0x80})
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff})
	f.Add(make([]byte, 2000))
	for _, code := range []int64{-1000, 20000, 1 << 20, math.MaxInt64} {
		f.Add(binary.AppendVarint(binary.AppendVarint(nil, code), code))
	}
	f.Fuzz(func(t *testing.T, closed []byte) {
		state := steady(at(3 * time.Hour))
		for _, columns := range [][][]byte{state.VM("web").Closed, state.App("shop").Closed} {
			for i := range columns {
				columns[i] = closed
			}
		}
		staysSane(t, state)
	})
}

func staysSane(t *testing.T, state *history.State) {
	t.Helper()
	vm, app, now := state.VM("web"), state.App("shop"), at(3*time.Hour+interval)
	check := func(stage string) {
		t.Helper()
		apps := app.Hours(now)
		for i, v := range vm.Hours(now) {
			a := apps[i]
			for _, figure := range []float64{
				v.CPU, v.PeakCPU, v.Memory, v.Cache, v.HadCPU, v.HadMemory, v.Count,
				a.Load, a.PeakLoad, a.ResponseTime, a.Lost,
			} {
				if figure < 0 || math.IsInf(figure, 0) {
					t.Fatalf("%s, hour %d has %+v and %+v", stage, i, v, a)
				}
			}
		}
		marshal(t, state)
	}
	check("as loaded")
	vm.Observe(use(now, 1000, 2048), interval)
	app.Observe(served(now, 100), interval)
	check("after Observe")
	now = now.Add(2 * time.Hour)
	vm.Fill([]history.Use{use(now.Add(-time.Hour), 1000, 2048)}, now)
	app.Fill([]history.Service{served(now.Add(-time.Hour), 100)}, now)
	check("after Fill")
}
