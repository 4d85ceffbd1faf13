package main

import (
	"math"
	"testing"
	"time"

	loads "cotuner.io/cotuner/internal/cli/trace"
	"cotuner.io/cotuner/internal/sim"
)

func TestMissingRowsShiftNoLaterOnes(t *testing.T) {
	var rows loads.Trace
	for at := time.Duration(0); at < 3*sim.Week; at += time.Hour {
		if at%sim.Day != 3*time.Hour {
			rows.Times = append(rows.Times, sim.Epoch.Add(at))
			rows.Loads = append(rows.Loads, sim.Wave(0, 50)(at))
		}
	}
	for second, past := range map[bool]time.Duration{false: 2 * sim.Week, true: sim.Week} {
		week, err := traceFile{"load.csv", time.Hour}.week(rows, second)
		if err != nil {
			t.Fatal(err)
		}
		if noon := week.curve(1)(3*sim.Day + 12*time.Hour); math.Abs(noon-1) > 1e-9 || week.past != past {
			t.Errorf("noon has %v after %v of history, want 1 after %v", noon, week.past, past)
		}
	}

	rows.Times, rows.Loads = rows.Times[:200], rows.Loads[:200]
	if _, err := (traceFile{"load.csv", time.Hour}).week(rows, false); err == nil {
		t.Error("nine days were accepted")
	}
}
