package simulate

import (
	"fmt"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/cli/trace"
	"cotuner.io/cotuner/internal/sim"
)

// Recording is a file's load on the simulator's clock.
type Recording struct {
	Load sim.Curve
	// Begin is the file's first time, within its week, and Intervals how many the file covers.
	Begin     time.Duration
	Intervals int
	// Past says in a few words what the load was before Begin.
	Past  string
	Notes []string
}

// Recorded plays a trace by its times, or else one row an interval. It is scaled to a peak unless that is zero.
//
// Whole weeks or days are taken to have gone the same way before. A shorter file shows an episode, which repeated
// would be no surprise, so its past stays at the first value.
func Recorded(file trace.Trace, peak float64, interval time.Duration) Recording {
	r := Recording{Intervals: len(file.Loads), Past: "the load of the file's first row"}
	rows, scale := sim.Steps(interval, file.Loads...), 1.0
	length := time.Duration(len(file.Loads)) * interval
	if len(file.Times) > 1 {
		line := newTimeline(file)
		length, rows = line.length(), line.curve(interval)
		r.Begin = sim.Phase(file.Times[0].Sub(sim.Epoch), sim.Week).Truncate(interval)
		r.Intervals = int((length + interval - 1) / interval)
		r.Notes = line.notes(file.Times[0].UTC())
	} else {
		r.Notes = []string{fmt.Sprintf("Each row of the file was played as one interval of %s.", interval)}
	}
	if highest := slices.Max(file.Loads); peak > 0 && highest > 0 {
		scale = peak / highest
	}
	var period time.Duration
	switch {
	case length >= sim.Week:
		period, r.Past = length.Truncate(sim.Week), "the file's whole weeks, repeated"
	case length >= sim.Day:
		period, r.Past = length.Truncate(sim.Day), "the file's whole days, repeated"
	}
	r.Load = func(at time.Duration) float64 {
		switch at -= r.Begin; {
		case at >= 0:
			return scale * rows(at)
		case period == 0:
			return scale * file.Loads[0]
		}
		return scale * rows(sim.Phase(at, period))
	}
	return r
}

// timeline is a load that keeps each row's value until the next row.
type timeline struct {
	loads []float64
	// starts has each row's time since the first, and then the end. The last row lasts the usual step.
	starts []time.Duration
	// steps are the times between rows, sorted.
	steps []time.Duration
}

func newTimeline(file trace.Trace) timeline {
	t := timeline{loads: file.Loads, starts: []time.Duration{0}}
	for i, at := range file.Times[1:] {
		t.starts = append(t.starts, at.Sub(file.Times[0]))
		t.steps = append(t.steps, at.Sub(file.Times[i]))
	}
	slices.Sort(t.steps)
	t.starts = append(t.starts, t.starts[len(t.steps)]+t.usualStep())
	return t
}

func (t timeline) usualStep() time.Duration { return t.steps[(len(t.steps)-1)/2] }

func (t timeline) length() time.Duration { return t.starts[len(t.starts)-1] }

// curve gives the mean of the interval that begins at a time, so that no row of a finer file is lost.
func (t timeline) curve(interval time.Duration) sim.Curve {
	return func(at time.Duration) (mean float64) {
		from := sim.Phase(at, t.length())
		to := min(from+interval, t.length())
		row, exact := slices.BinarySearch(t.starts, from)
		if !exact {
			row--
		}
		for ; t.starts[row] < to; row++ {
			lasts := min(t.starts[row+1], to) - max(t.starts[row], from)
			mean += t.loads[row] * (float64(lasts) / float64(to-from))
		}
		return mean
	}
}

func (t timeline) notes(first time.Time) []string {
	notes := []string{fmt.Sprintf("The file was played by its times: a row every %s for %s, from %s UTC.",
		t.usualStep(), t.length(), first.Format("Monday at 15:04"))}
	if gap := t.steps[len(t.steps)-1]; gap > 3*t.usualStep() {
		notes = append(notes, fmt.Sprintf("It has gaps of up to %s, in which the load stayed as it was.", gap))
	}
	return notes
}
