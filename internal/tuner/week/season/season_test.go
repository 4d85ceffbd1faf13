package season

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

const step = history.DetailStep

var task = Task{Lead: step, ChangePrice: 30 * time.Second}

// detailOf has a load for some time up to now.
func detailOf(load sim.Curve, known, now time.Duration) *history.Detail {
	var past []history.Service
	for at := now - known + step; at <= now; at += step {
		past = append(past, history.Service{Time: sim.Epoch.Add(at), Sample: tuner.Sample{Throughput: load(at - step)}})
	}
	var app history.App
	app.Fill(past, sim.Epoch.Add(now))
	return app.Detail
}

func review(model *Model, load sim.Curve, now time.Duration) (*Model, *Forecast) {
	return Review(model, detailOf(load, 2*sim.Week, now), sim.Epoch.Add(now), task, Options{})
}

// size is the load that a new size would be chosen for.
func size(f *Forecast) int64 { return f.Choose(0, 0, func(load float64) int64 { return int64(load) }) }

func TestWhatComesBackIsForecastBeforeItComesAndOnlyThen(t *testing.T) {
	const rush = 8 * time.Hour
	usual := sim.Flat(100).Varied(1, 0.05)
	someHours := sim.AtRandom(3, 0.4, time.Hour)
	halfPast := sim.Every(time.Hour, 30*time.Minute, 6*time.Minute)
	spike := func(at time.Duration) bool { return someHours(at) && halfPast(at) }
	for name, c := range map[string]struct {
		when sim.Schedule
		due  time.Duration
	}{
		"each day":             {sim.Every(sim.Day, rush, 30*time.Minute), rush},
		"each week":            {sim.Every(sim.Week, rush, 30*time.Minute), rush},
		"in some of the hours": {spike, rush + 30*time.Minute},
	} {
		load := usual.Times(2, c.when)
		model, early := review(nil, load, c.due-15*time.Minute)
		_, due := review(model, load, c.due)
		if size(early) > 125 || size(due) < 170 {
			t.Errorf("%s: the size is %d when 200 is due, and %d earlier", name, size(due), size(early))
		}
	}
}

func TestTheMarginGrowsWithTheErrors(t *testing.T) {
	noisy := sim.Flat(100).Times(1.5, sim.AtRandom(1, 0.06, step))
	// The forecast is made long after the last jump.
	calmed := func(at time.Duration) float64 {
		if at > -time.Hour {
			return 100
		}
		return noisy(at)
	}
	_, steady := review(nil, sim.Flat(100), 0)
	_, wary := review(nil, calmed, 0)
	if size(steady) > 110 || size(wary) < 135 {
		t.Errorf("the size is %d for a steady load, and %d for one that often jumps to 150", size(steady), size(wary))
	}
}

func TestThereIsNoForecastFromTooLittleOrTooOldALoad(t *testing.T) {
	for name, detail := range map[string]*history.Detail{
		"none":    {},
		"one day": detailOf(sim.Flat(100), sim.Day, 0),
		"stale":   detailOf(sim.Flat(100), sim.Week, -time.Hour),
	} {
		if _, f := Review(nil, detail, sim.Epoch, task, Options{}); f != nil {
			t.Errorf("%s: the forecast is %v", name, f.Load)
		}
	}
}

func TestAModelIsSmallAndSurvivesJSON(t *testing.T) {
	const mostBytes = 20 << 10
	load := sim.Workweek(400).Varied(1, 0.08)
	model, want := review(nil, load, 9*time.Hour)
	data, err := json.Marshal(model)
	if err != nil {
		t.Fatal(err)
	}
	stored := new(Model)
	if err := json.Unmarshal(data, stored); err != nil {
		t.Fatal(err)
	}
	kept, got := review(stored, load, 9*time.Hour)
	if kept != stored || !reflect.DeepEqual(stored, model) || *got != *want {
		t.Errorf("the stored model forecasts %+v, want %+v", got, want)
	}
	if len(data) > mostBytes {
		t.Errorf("it takes %d bytes", len(data))
	}
	if next, _ := review(stored, load, 9*time.Hour+sim.Day); next == stored {
		t.Error("it is still in use a day later")
	}
}

func TestThereIsNoForecastForAnHourAhead(t *testing.T) {
	detail := detailOf(sim.Flat(100).Varied(1, 0.05), 2*sim.Week, 0)
	for lead, want := range map[time.Duration]bool{45 * time.Minute: true, time.Hour: false} {
		if _, forecast := Review(nil, detail, sim.Epoch, Task{Lead: lead}, Options{}); (forecast != nil) != want {
			t.Errorf("a lead of %v has a forecast: %t", lead, forecast != nil)
		}
	}
}
