// Package season decides what changes quickly, a Xen cap or a count of replicas, from two weeks of an application's
// load. Support vector regression says what load to be ready for. Temporal-difference learning values each size
// above that at this time of the week, and so says when a change is worth its price.
//
// Like the tuner, the package is pure.
package season

import (
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/internal/tuner/history/forecast"
	"cotuner.io/cotuner/internal/tuner/noise"
)

const (
	// Times are counted in steps of the history's detail.
	stepsInHour = int(time.Hour / history.DetailStep)
	stepsInDay  = 24 * stepsInHour
	stepsInWeek = 7 * stepsInDay

	// leastKnown is how many steps it takes to learn: a day, and the day before each moment of it.
	leastKnown = 2 * stepsInDay
	// mostLead keeps the same minute of the hour before wholly in the past.
	mostLead = stepsInHour - 2
	// relearn is how long a model is used.
	relearn = 24 * time.Hour
)

// Options vary the decision for comparison. The operator uses the zero value.
type Options struct {
	// NoForecast expects the highest load of the last minutes, with the margin that its own errors call for.
	NoForecast bool
	// NoValues keeps a size while it is inside a fixed band above the forecast.
	NoValues bool
}

// Task is what an application's sizes are to be decided for.
type Task struct {
	// Lead is the time from a decision to the end of the first interval that it is in time for.
	Lead time.Duration
	// ChangePrice is what a change costs, in time of the bill at a busy load.
	ChangePrice time.Duration
}

// Model is what has been learnt of one application. Loads are logarithms. It survives encoding/json exactly.
type Model struct {
	Learnt time.Time `json:"learnt"`
	Lead   int       `json:"lead"`
	// Busy is a load that is seldom passed, and Highest the most that there was.
	Busy    float64 `json:"busy"`
	Highest float64 `json:"highest"`
	// Rise predicts how far the load may rise within the lead, and Margin covers nearly all of its errors.
	Rise   forecast.Predictor `json:"rise,omitzero"`
	Margin float64            `json:"margin"`
	Values values             `json:"values,omitempty"`
}

// Review returns the model to keep, which is learnt anew each day, and its forecast. Both are nil while too little
// of the load is known, or if the lead is about an hour or more.
func Review(model *Model, detail *history.Detail, now time.Time, task Task, options Options) (*Model, *Forecast) {
	s := series{
		levels: detail.Levels(now), lastStep: history.StepOf(now),
		lead: max(int(math.Ceil(float64(task.Lead)/float64(history.DetailStep))), 1),
	}
	if s.lead > mostLead {
		return nil, nil
	}
	price := float64(task.ChangePrice) / float64(history.DetailStep)
	// A model that looks further ahead than it must will do for the rest of its day.
	if model == nil || now.Sub(model.Learnt).Abs() >= relearn || model.Lead < s.lead || model.Lead > mostLead {
		model = learn(s, now, price, options)
	}
	if model == nil || len(s.levels) == 0 {
		return model, nil
	}
	s.lead = model.Lead
	s.busy = model.Busy
	needAt := func(t int) float64 { return model.need(s.base(t), model.Rise.Predict(s.features(t))) }
	last := len(s.levels) - 1
	need := needAt(last)
	if math.IsNaN(need) {
		return model, nil
	}
	// A reading from early in a step has yet to see what was due in that step.
	if history.StepOf(now.Add(-history.DetailStep/2)) < s.lastStep {
		if due := needAt(last - 1); due > need {
			need = due
		}
	}
	f := &Forecast{Load: math.Exp(need), Busy: math.Exp(model.Busy), price: price, values: fixedBand(price)}
	if !options.NoValues {
		f.Valued = true
		f.values = model.Values.at(situationOf(s.lastStep, need-model.Busy))
	}
	return model, f
}

// need is the load to be ready for, given a predicted rise.
func (m *Model) need(base, rise float64) float64 {
	// A rise is a ratio, and is largest from a low level. It says little of how far a peak can be topped.
	const topped = 0.15
	return min(base+rise*unit+m.Margin, max(base, m.Highest)+topped)
}

// learn fits the forecast to the last week, and then replays that week to learn the values.
func learn(s series, now time.Time, price float64, options Options) *Model {
	const seldom = 0.99
	if len(s.levels) < leastKnown {
		return nil
	}
	known := slices.DeleteFunc(slices.Clone(s.levels), math.IsNaN)
	if len(known) < leastKnown {
		return nil
	}
	slices.Sort(known)
	m := &Model{
		Learnt: now.UTC(), Lead: s.lead,
		Busy: noise.Round(quantile(known, seldom)), Highest: noise.Round(quantile(known, 1)),
	}
	s.busy = m.Busy
	examples := s.examples()
	if len(examples) < stepsInDay/2 {
		return nil
	}
	if !options.NoForecast {
		m.Rise = fitRise(examples)
	}
	rises := make([]float64, len(examples))
	for i, e := range examples {
		rises[i] = m.Rise.Predict(e.X)
	}
	if options.NoValues {
		m.Margin = margin(examples, rises, coveredAlone)
		return m
	}
	m.Margin = margin(examples, rises, covered)

	replay := make([]moment, len(examples))
	for i, e := range examples {
		need := m.need(s.base(e.at), rises[i]) - m.Busy
		replay[i] = moment{situation: situationOf(s.step(e.at), need), need: need, came: s.at(e.at+s.lead) - m.Busy}
	}
	m.Values = learnValues(replay, price)
	return m
}

func quantile(sorted []float64, share float64) float64 {
	return sorted[int(share*float64(len(sorted)-1))]
}
