package history_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner/history"
)

// loadsOf has an application's detail as whole loads, with -1 for an unknown one.
func loadsOf(app *history.App, now time.Time) (loads []int) {
	for _, level := range app.Detail.Levels(now) {
		load := -1
		if !math.IsNaN(level) {
			load = int(math.Round(math.Exp(level)))
		}
		loads = append(loads, load)
	}
	return loads
}

func TestTheDetailHasTheHighestLoadOfEachStep(t *testing.T) {
	const step = history.DetailStep
	for name, c := range map[string]struct {
		readings []history.Service
		now      time.Duration
		want     []int
	}{
		"two in a step": {
			[]history.Service{served(at(step), 10), served(at(step*3/2), 30), served(at(2*step), 20)},
			2 * step, []int{10, 30},
		},
		"a long interval": {
			[]history.Service{served(at(step), 10), served(at(3*step), 20)},
			3 * step, []int{10, 20, 20},
		},
		"a short pause": {[]history.Service{served(at(step), 10)}, 3 * step, []int{10, 10, 10}},
		"a long pause":  {[]history.Service{served(at(step), 10)}, time.Hour, nil},
		"a gap": {
			[]history.Service{served(at(step), 10), served(at(13*step), 20)},
			13 * step, slices.Concat([]int{10}, slices.Repeat([]int{-1}, 11), []int{20}),
		},
		"a clock set back a little": {
			[]history.Service{
				served(at(step), 10), served(at(2*step), 20), served(at(20*step), 30), served(at(3*step), 40),
			},
			3 * step, []int{10, 20, 40},
		},
		"a clock set back": {[]history.Service{served(at(day), 10), served(at(step), 20)}, step, []int{20}},
	} {
		var app history.App
		app.KeepDetail(true)
		for _, reading := range c.readings {
			app.Observe(reading, interval)
		}
		if got := loadsOf(&app, at(c.now)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestThePastIsFilledInBehindWhatWasMeasured(t *testing.T) {
	var app history.App
	app.KeepDetail(true)
	app.Observe(served(at(3*interval), 30), interval)
	app.Fill([]history.Service{served(at(interval), 10), served(at(2*interval), 20)}, at(3*interval))
	app.Observe(served(at(4*interval), 40), interval)
	if got, want := loadsOf(&app, at(4*interval)), []int{10, 20, 30, 40}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheDetailStopsGrowingAfterTwoWeeks(t *testing.T) {
	const each = 15 * time.Minute
	var app history.App
	app.KeepDetail(true)
	for elapsed := each; elapsed <= 3*week; elapsed += each {
		app.Observe(served(at(elapsed), 100), each)
	}
	kept := time.Duration(len(app.Detail.Levels(at(3*week)))) * history.DetailStep
	if kept < 2*week || kept > 2*week+day {
		t.Errorf("it holds %v", kept)
	}
}
