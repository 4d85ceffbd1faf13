package forecast

import (
	"math"
	"slices"
)

const (
	// MaxLead is the most intervals ahead that a series looks.
	MaxLead = 24
	// maxGap is how many intervals may be missing in a row before a series starts over.
	maxGap = Window
	// scoreSpan is about how many recent forecasts the errors are averaged over.
	scoreSpan = 32
	// A series is trusted once minScored forecasts have come due and its error is below trustRatio of the naive one.
	minScored  = 12
	trustRatio = 0.95
)

// Series forecasts one quantity that is never negative, such as a load. The zero value is ready to use.
// Each interval takes one call of Observe or Skip, then one of Predict.
//
// A copy is independent of its original. Apart from Kind, the fields are exported only to be stored.
type Series struct {
	Kind Kind `json:"kind,omitempty"`

	History history `json:"history,omitempty"`
	Last    float64 `json:"last,omitempty"`
	// Now counts intervals, and Gap the missing ones since the last value.
	Now int `json:"now,omitempty"`
	Gap int `json:"gap,omitempty"`

	Lead   int   `json:"lead,omitempty"`
	Period int   `json:"period,omitempty"`
	Duals  Duals `json:"duals,omitempty"`
	// Oldest is the interval of the sample that Duals begins with.
	Oldest int `json:"oldest,omitempty"`

	Pending []booking `json:"pending,omitempty"`
	Score   score     `json:"score,omitzero"`
}

// booking is a forecast that has not come due.
type booking struct {
	Due   int     `json:"due"`
	Value float64 `json:"value"`
	Naive float64 `json:"naive"`
}

type score struct {
	Count      int     `json:"count"`
	Error      float64 `json:"error"`
	NaiveError float64 `json:"naiveError"`
}

// Prediction is a forecast and the record of its predecessors.
type Prediction struct {
	// Value is the model's forecast, trusted or not. It is the last value until there is enough to learn from.
	Value float64
	// Error and NaiveError are recent means of RelativeError: the model's, and that of assuming no change.
	Error, NaiveError float64
	// Trusted means that the model has lately beaten the naive forecast, and has fresh data.
	Trusted bool
}

// RelativeError is the difference as a share of the larger value. It stays between 0 and 1, so that
// neither a zero nor an outlier dominates a mean.
func RelativeError(predicted, actual float64) float64 {
	if predicted == actual {
		return 0
	}
	return math.Abs(predicted-actual) / max(predicted, actual)
}

// Observe records this interval's value. One that is negative or not finite counts as missing.
func (s *Series) Observe(value float64) {
	if value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
		s.Skip()
		return
	}
	s.Last, s.Gap = min(value, largest), 0
	s.advance()
	for _, b := range s.Pending {
		if b.Due == s.Now {
			s.Score.add(RelativeError(b.Value, s.Last), RelativeError(b.Naive, s.Last))
		}
	}
}

// Skip records that this interval has no value. The last one stands in for it, but scores nothing.
func (s *Series) Skip() {
	if len(s.History) == 0 || s.Gap >= maxGap {
		*s = Series{Kind: s.Kind}
		return
	}
	s.Gap++
	s.advance()
}

func (s *Series) advance() {
	s.Now++
	s.History = s.History.with(s.Last)
}

func (s *score) add(modelError, naiveError float64) {
	s.Count = min(s.Count+1, scoreSpan)
	s.Error += (modelError - s.Error) / float64(s.Count)
	s.NaiveError += (naiveError - s.NaiveError) / float64(s.Count)
}

// Predict refits the model and forecasts lead intervals ahead, from 1 to MaxLead. The forecast is scored
// when it comes due. Trust is earned for one lead, so changing it starts the score over.
func (s *Series) Predict(lead int) Prediction {
	lead = min(max(lead, 1), MaxLead)
	if lead != s.Lead {
		s.Lead, s.Period, s.Duals, s.Pending, s.Score = lead, 0, nil, nil, score{}
	}
	value, fitted := s.refit()
	due := s.Now + lead
	s.Pending = slices.DeleteFunc(slices.Clone(s.Pending), func(b booking) bool {
		return b.Due <= s.Now || b.Due == due
	})
	if fitted {
		s.Pending = append(s.Pending, booking{Due: due, Value: value, Naive: s.Last})
	}
	return Prediction{
		Value:      value,
		Error:      s.Score.Error,
		NaiveError: s.Score.NaiveError,
		Trusted:    s.Score.Count >= minScored && s.Score.Error < trustRatio*s.Score.NaiveError && s.Gap <= lead,
	}
}

func (s *Series) refit() (value float64, fitted bool) {
	levels := s.History.levels()
	if len(levels) < s.Lead+minSamples {
		return s.Last, false
	}
	if s.Now%periodEvery == 0 {
		s.Period = findPeriod(levels, s.Lead, s.Period)
	}
	f := newFrame(levels, s.Lead, s.Period)
	samples := f.samples()
	oldest := s.Now - s.Lead - len(samples)
	model := Fit(DefaultSettings(s.Kind), samples, s.Duals.Slide(max(0, oldest-s.Oldest)))
	s.Duals, s.Oldest = model.Duals, oldest
	return s.Last * math.Exp(f.change(model)), true
}

// Samples returns the scaled window of the last Predict, so that another solver can be given the same.
func (s *Series) Samples() []Sample {
	if len(s.Duals) == 0 {
		return nil
	}
	return newFrame(s.History.levels(), s.Lead, s.Period).samples()
}
