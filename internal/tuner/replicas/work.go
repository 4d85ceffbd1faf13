package replicas

import (
	"slices"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history/forecast"
	"cotuner.io/cotuner/internal/tuner/noise"
)

const (
	// remembered is how many intervals the quantiles are taken over.
	remembered = 200
	// covered is the share of past surprises that the margin would have covered.
	covered = 0.95
	// usual is the quantile of past work that the margin may take the plan up to.
	usual = 0.97
	// leastMargin is kept above any expectation, and mostMargin bounds what one surprise teaches.
	leastMargin, mostMargin = 1.05, 4
	// idleWork keeps ratios finite.
	idleWork = 0.01
	// rampSpan is how many rises in a row make a ramp.
	rampSpan = 3
)

// work tracks the cores that a VM is asked for.
type work struct {
	Series forecast.Series `json:"series,omitzero"`
	// History has the work of recent intervals, and Surprises its ratios to what was expected for them.
	History   []float64 `json:"history,omitempty"`
	Surprises []float64 `json:"surprises,omitempty"`
	// Coming has a plan for each interval up to the lead. It is empty where nothing was measured.
	Coming []plan `json:"coming,omitempty"`
}

type plan struct {
	Expected float64 `json:"expected,omitempty"`
	// High is the work to be ready for.
	High float64 `json:"high,omitempty"`
}

// expectedWork is the plan for the interval in which a machine that is started now would first serve.
type expectedWork struct {
	plan

	// until is the highest of the plans up to then, which a machine that is stopped now could not be back for.
	until plan
	// source names what the expectation rests on.
	source string
}

func (w *work) skip(lead int) {
	w.Series.Skip()
	w.Coming = tuner.AppendRecent(w.Coming, plan{}, lead)
}

// observe keeps a forecast of its own only while there is no seasonal one, from the week's history.
func (w *work) observe(now float64, lead int, seasonal bool) expectedWork {
	now = noise.Round(max(now, idleWork))
	if len(w.Coming) == lead && w.Coming[0].Expected > 0 {
		surprise := noise.Round(min(now/w.Coming[0].Expected, mostMargin))
		w.Surprises = tuner.AppendRecent(w.Surprises, surprise, remembered)
	}
	w.History = tuner.AppendRecent(w.History, now, remembered)

	o := expectedWork{plan: plan{Expected: now}, source: "present load"}
	if rise := w.rise(); rise > 0 {
		o.Expected = now + float64(lead)*rise
		o.source = "rising load"
	}
	if seasonal {
		w.Series = forecast.Series{}
	} else {
		w.Series.Observe(now)
		if prediction := w.Series.Predict(lead); prediction.Trusted {
			o.Expected = max(prediction.Value, idleWork)
			o.source = "forecast"
		}
	}
	// A surprise is a ratio, and is largest from a low level. It says little of how far a peak can be topped.
	least := leastMargin * o.Expected
	o.High = max(least, min(quantile(w.Surprises, covered)*o.Expected, quantile(w.History, usual)))
	o.plan = plan{Expected: noise.Round(o.Expected), High: noise.Round(o.High)}

	w.Coming = tuner.AppendRecent(w.Coming, o.plan, lead)
	o.until = plan{Expected: now, High: now}
	for _, p := range w.Coming {
		o.until = plan{Expected: max(o.until.Expected, p.Expected), High: max(o.until.High, p.High)}
	}
	return o
}

// rise is the least of the last few rises, which is positive only on a ramp. It needs no learning.
func (w *work) rise() float64 {
	last := len(w.History) - 1
	if last < rampSpan {
		return 0
	}
	least := w.History[last]
	for i := range rampSpan {
		least = min(least, w.History[last-i]-w.History[last-i-1])
	}
	return least
}

func quantile(values []float64, share float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[int(share*float64(len(values)))]
}
