package simulate

import (
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/cli/trace"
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
		recording := Recorded(trace.Trace{Loads: rows}, 0, time.Hour)
		load, past := recording.Load, recording.Past
		if got := load(-time.Hour); got != test.hourBefore || !strings.Contains(past, test.past) {
			t.Errorf("%d hours follow a load of %v, and their past is %s", test.hours, got, past)
		}
		if got := load(4 * time.Hour); got != 5 {
			t.Errorf("the fifth of %d rows is played as %v", test.hours, got)
		}
	}
}

func TestARecordingIsPlayedByItsTimes(t *testing.T) {
	const interval, begin = 90 * time.Second, 2*sim.Day + 9*time.Hour
	wednesday := time.Date(2026, time.March, 4, 9, 0, 0, 0, time.UTC)
	every := func(step time.Duration, loads ...float64) Recording {
		file := trace.Trace{Loads: loads}
		for i := range loads {
			file.Times = append(file.Times, wednesday.Add(time.Duration(i)*step))
		}
		return Recorded(file, 0, interval)
	}
	loads := make([]float64, 288)
	loads[36] = 500
	day := every(5*time.Minute, loads...)
	noon := begin + 3*time.Hour
	if day.Intervals != 960 || day.Begin != begin || day.Load(noon) != 500 || day.Load(noon-sim.Day) != 500 {
		t.Errorf("a day with a peak at noon gave %+v, with %v at noon", day, day.Load(noon))
	}
	if fine := every(45*time.Second, 10, 30, 100, 200); fine.Intervals != 2 || fine.Load(begin+interval) != 150 {
		t.Errorf("two rows in an interval gave %+v, and %v", fine, fine.Load(begin+interval))
	}
	gap := Recorded(trace.Trace{
		Loads: []float64{1, 2, 3},
		Times: []time.Time{wednesday, wednesday.Add(time.Hour), wednesday.Add(9 * time.Hour)},
	}, 0, interval)
	if gap.Load(noon) != 2 || gap.Intervals != 400 || !strings.Contains(gap.Notes[1], "gaps of up to 8h") {
		t.Errorf("a file with a gap gave %+v", gap)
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
