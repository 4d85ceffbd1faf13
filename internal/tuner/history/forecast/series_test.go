package forecast

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// signal gives a series's value in an interval. NaN is a gap.
type signal func(t int, random *rand.Rand) float64

func daily(period int, noise float64) signal {
	return func(t int, random *rand.Rand) float64 {
		return (300 - 200*math.Cos(2*math.Pi*float64(t)/float64(period))) * math.Exp(noise*random.NormFloat64())
	}
}

// spoiled replaces a share of a signal's values.
func spoiled(clean signal, share float64, replacements ...float64) signal {
	return func(t int, random *rand.Rand) float64 {
		if random.Float64() < share {
			return replacements[random.IntN(len(replacements))]
		}
		return clean(t, random)
	}
}

func randomWalk() signal {
	level := 100.0
	return func(_ int, random *rand.Rand) float64 {
		level *= math.Exp(0.05 * random.NormFloat64())
		return level
	}
}

func feed(s *Series, values signal, intervals, lead int) []Prediction {
	random := rand.New(rand.NewPCG(1, 2))
	predictions := make([]Prediction, intervals)
	for t := range predictions {
		s.Observe(values(t, random))
		predictions[t] = s.Predict(lead)
	}
	return predictions
}

func trustedShare(predictions []Prediction) float64 {
	var trusted float64
	for _, p := range predictions {
		if p.Trusted {
			trusted++
		}
	}
	return trusted / float64(len(predictions))
}

func TestTrustFollowsSkill(t *testing.T) {
	shifts := func(t int, _ *rand.Rand) float64 { return []float64{100, 400, 250}[t/10%3] }
	tests := []struct {
		name        string
		values      signal
		lead        int
		least, most float64
	}{
		{"daily cycle", daily(96, 0.03), 4, 0.95, 1},
		{"daily cycle with gaps", spoiled(daily(96, 0.03), 0.1, math.NaN()), 4, 0.95, 1},
		{"daily cycle with outliers and zeros", spoiled(daily(48, 0.03), 0.02, 0, 1e6), 4, 0.8, 1},
		{"shifts on a timetable", shifts, 2, 0.95, 1},
		{"random walk", randomWalk(), 1, 0, 0.1},
		{"constant", func(int, *rand.Rand) float64 { return 0.25 }, 1, 0, 0},
		{"zero", func(int, *rand.Rand) float64 { return 0 }, 1, 0, 0},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			for _, kind := range []Kind{Epsilon, Nu} {
				share := trustedShare(feed(&Series{Kind: kind}, test.values, 400, test.lead)[150:])
				if share < test.least || share > test.most {
					t.Errorf("kind %q is trusted %.2f of the time, want %.2f to %.2f",
						kind, share, test.least, test.most)
				}
			}
		})
	}
}

func TestForecastIsForTheLead(t *testing.T) {
	const lead = 6
	cycle, random := daily(48, 0), rand.New(rand.NewPCG(0, 0))
	for now, p := range feed(&Series{}, cycle, 300, lead) {
		if want := cycle(now+lead, random); now > 150 && RelativeError(p.Value, want) > 0.15 {
			t.Fatalf("forecast at %d = %.0f, want about %.0f", now, p.Value, want)
		}
	}
}

func TestTrustIsLost(t *testing.T) {
	tests := map[string]func(*Series) Prediction{
		"when the pattern ends": func(s *Series) Prediction { return feed(s, randomWalk(), 200, 2)[199] },
		"when the lead changes": func(s *Series) Prediction { return s.Predict(3) },
		"when data stops": func(s *Series) Prediction {
			return feed(s, func(int, *rand.Rand) float64 { return math.NaN() }, 3, 2)[2]
		},
	}
	var trusted Series
	if !feed(&trusted, daily(48, 0.02), 200, 2)[199].Trusted {
		t.Fatal("a daily cycle is not trusted")
	}
	for name, event := range tests {
		t.Run(name, func(t *testing.T) {
			s := trusted
			if p := event(&s); p.Trusted {
				t.Errorf("still trusted: %+v", p)
			}
		})
	}
}

func TestLongGapStartsOver(t *testing.T) {
	s := Series{Kind: Nu}
	feed(&s, daily(48, 0.02), 100, 1)
	for range maxGap + 1 {
		s.Skip()
	}
	if diff := cmp.Diff(Series{Kind: Nu}, s); diff != "" {
		t.Error(diff)
	}
}

func TestConstantIsForecastAsItself(t *testing.T) {
	for _, level := range []float64{0, 1e-4, 123.456} {
		for _, p := range feed(&Series{}, func(int, *rand.Rand) float64 { return level }, 100, 3) {
			if RelativeError(p.Value, level) > 1e-9 {
				t.Fatalf("forecast of a constant %v = %v", level, p.Value)
			}
		}
	}
}

func TestResumedRunEqualsUninterruptedOne(t *testing.T) {
	values := spoiled(daily(48, 0.1), 0.1, math.NaN(), math.Inf(1), -1, 0, 1e-300, 1e300)
	for _, kind := range []Kind{Epsilon, Nu} {
		random := rand.New(rand.NewPCG(3, 4))
		steady, resumed := Series{Kind: kind}, Series{Kind: kind}
		for now := range historyLength + 50 {
			value, lead := values(now, random), 1+now/200
			steady.Observe(value)
			resumed.Observe(value)
			want, got := steady.Predict(lead), resumed.Predict(lead)
			if got != want || !(got.Value >= 0 && got.Value <= 2.01*largest) {
				t.Fatalf("at %d: resumed %+v, uninterrupted %+v", now, got, want)
			}
			stored, err := json.Marshal(resumed)
			if err != nil || len(stored) > 3072 {
				t.Fatalf("at %d: stored %d bytes, error %v", now, len(stored), err)
			}
			resumed = Series{}
			if err := json.Unmarshal(stored, &resumed); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestPredictingTwiceScoresOnce(t *testing.T) {
	var s Series
	feed(&s, daily(48, 0.02), 20, 1)
	s.Predict(1)
	before := s.Score.Count
	s.Observe(100)
	if got := s.Score.Count - before; got != 1 {
		t.Errorf("scored %d forecasts, want 1", got)
	}
}

func BenchmarkObserveAndPredict(b *testing.B) {
	var s Series
	values, random := daily(96, 0.05), rand.New(rand.NewPCG(1, 2))
	feed(&s, values, historyLength, 2)
	for b.Loop() {
		s.Observe(values(s.Now, random))
		s.Predict(2)
	}
}
