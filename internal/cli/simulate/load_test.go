package simulate

import (
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/sim"
)

func TestARecordingRepeatsInThePastOnlyByWholeDaysOrWeeks(t *testing.T) {
	for _, test := range []struct {
		hours      int
		past       string
		hourBefore float64
	}{{5, "first row", 1}, {60, "whole days", 48}, {200, "whole weeks", 168}} {
		rows := make([]float64, test.hours)
		for i := range rows {
			rows[i] = float64(i + 1)
		}
		load, past := Recorded(rows, 0, time.Hour)
		if got := load(-time.Hour); got != test.hourBefore || !strings.Contains(past, test.past) {
			t.Errorf("%d hours follow a load of %v, and their past is %s", test.hours, got, past)
		}
		if got := load(4 * time.Hour); got != 5 {
			t.Errorf("the fifth of %d rows is played as %v", test.hours, got)
		}
	}
}

func TestEveryShapeReachesItsPeak(t *testing.T) {
	for _, shape := range Shapes {
		var highest float64
		for at := time.Duration(0); at < sim.Day; at += time.Hour {
			highest = max(highest, BuiltIn(shape, 600)(at))
		}
		if highest != 600 {
			t.Errorf("%s peaks at %v", shape, highest)
		}
	}
}
