// Package demand tracks the load that an application is asked to serve, and says what it may be next.
package demand

import (
	"cmp"
	"math"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/noise"
)

const (
	historyLength = 200
	priorNoise    = 0.03
	// longestMean is how many intervals a level averages over.
	longestMean = 20
	// idleLoad and leastServed keep logarithms finite.
	idleLoad    = 1e-3
	leastServed = 0.01

	// healthy is the share of the SLO at which waiting clients are taken to hold back nothing.
	healthy = 0.8
	// jammed is the strain from which throughput may hide much of the demand.
	jammed = 2
	// mostHidden bounds a guess of demand, over what has been seen.
	mostHidden = 3.5
	// priorThink is the guess of a client's pause between requests, in SLOs.
	priorThink = 20
)

// Tracker is one application's demand. Its zero value knows nothing.
type Tracker struct {
	// Level is the requests per second that a healthy application would serve now, freed of noise.
	Level float64 `json:"level,omitempty"`
	// Count is how many samples the level rests on, and Drift their recent deviation from it.
	Count int            `json:"count,omitempty"`
	Drift float64        `json:"drift,omitempty"`
	Noise noise.Estimate `json:"noise,omitzero"`
	// History has the level of each recent interval.
	History []float64 `json:"history,omitempty"`
	// Guessed means that the application is jammed, so that the level is inferred and not seen.
	Guessed bool `json:"guessed,omitempty"`

	// Known is the last level that was not guessed.
	Known float64 `json:"known,omitempty"`

	// Last is the previous sample.
	Last tuner.Sample `json:"last,omitzero"`
	// Reading is the demand that Last showed.
	Reading float64 `json:"reading,omitempty"`
	// Share is throughput over offered load while the SLO is met.
	Share float64 `json:"share,omitempty"`
	// Counted is the evidence that throughput includes failed requests.
	Counted float64 `json:"counted,omitempty"`
	// Think is the pause of a client that waits for each answer, or zero until a jam has revealed it.
	Think float64 `json:"think,omitempty"`
}

// Observe takes a sample. It returns the rate that was really served, freed of noise as the level is.
// explained means that a miss has a known cause other than load.
func (t *Tracker) Observe(slo tuner.SLO, s tuner.Sample, explained bool) (served float64) {
	t.learnThink(slo, s)
	t.learnCounted(s)
	reading, guessed := t.read(slo, s)
	if guessed {
		// A jam is no sign of less demand, however little gets through.
		least := max(t.Known, s.Throughput)
		reading = min(max(reading, least), mostHidden*least)
		if explained && !t.Guessed {
			reading = least
		}
	}
	reading = max(reading, idleLoad)
	if t.Guessed && !guessed {
		t.History[len(t.History)-1] = noise.Round(reading)
	}
	if t.Guessed || guessed || t.Count == 0 {
		t.Level = noise.Round(reading)
		t.Count = 1
		t.Drift = 0
	} else {
		t.filter(reading)
	}
	t.Guessed = guessed
	t.Last = s
	t.Reading = noise.Round(reading)
	t.record()
	if !guessed {
		t.Known = t.Level
	}
	served = s.Throughput
	switch {
	case slo.Strain(s) <= 1 && t.Think == 0:
		return t.Level
	case s.ErrorRatio > slo.MaxErrorRatio:
		served = min(served, reading*(1-s.ErrorRatio))
	}
	return t.Level * min(max(served/reading, leastServed), 1/leastServed)
}

// Skip passes an interval that has no sample.
func (t *Tracker) Skip() {
	if t.Count > 0 {
		t.record()
	}
}

func (t *Tracker) record() {
	t.History = tuner.AppendRecent(t.History, t.Level, historyLength)
}

// read infers demand from one sample.
func (t *Tracker) read(slo tuner.SLO, s tuner.Sample) (demand float64, guessed bool) {
	strain := slo.Strain(s)
	if s.Offered > 0 && strain <= 1 {
		const rate = 0.1
		share := min(s.Throughput/s.Offered, 2)
		t.Share = noise.Round(cmp.Or(t.Share, share) + rate*(share-cmp.Or(t.Share, share)))
		return (s.Offered*t.Share + s.Throughput*t.heldBack(slo, s)) / 2, false
	}
	const evident = 1.1
	switch {
	case s.Offered > evident*s.Throughput || s.Offered > 0 && strain < jammed:
		return s.Offered * cmp.Or(t.Share, 1), false
	case s.Silent:
		return t.Level, true
	case s.ErrorRatio > slo.MaxErrorRatio:
		const slight = 0.1
		if t.Counted > slight {
			return s.Throughput, false
		}
		return arriving(s), s.ErrorRatio > slight
	}
	return s.Throughput * t.heldBack(slo, s), strain > jammed
}

// arriving is the load if throughput counts only the requests that succeed.
func arriving(s tuner.Sample) float64 { return s.Throughput / max(1-s.ErrorRatio, leastServed) }

// learnCounted finds out whether throughput counts failed requests: as failures come and go, the right
// reading of it stays put.
func (t *Tracker) learnCounted(s tuner.Sample) {
	const telling, most = 0.05, 2
	if before := t.Last; before.ErrorRatio > telling && before.Throughput > 0 && s.Throughput > 0 {
		moveIfUncounted := math.Abs(math.Log(arriving(s) / arriving(before)))
		evidence := moveIfUncounted - math.Abs(math.Log(s.Throughput/before.Throughput))
		t.Counted = noise.Round(min(max(t.Counted+evidence, -most), most))
	}
}

// heldBack is the factor by which slow answers have cut throughput, by the interactive response time law.
func (t *Tracker) heldBack(slo tuner.SLO, s tuner.Sample) float64 {
	if t.Think == 0 && s.ResponseTime <= jammed*slo.ResponseTime || slo.ResponseTime == 0 {
		return 1
	}
	think := cmp.Or(t.Think, priorThink*slo.ResponseTime)
	return (think + s.ResponseTime) / (think + min(s.ResponseTime, healthy*slo.ResponseTime))
}

// learnThink compares a jam with its relief: the same clients were there in both.
func (t *Tracker) learnThink(slo tuner.SLO, s tuner.Sample) {
	before := t.Last
	if !t.Guessed || before.Silent || s.Silent || s.Throughput <= 0 || before.Throughput <= 0 ||
		s.ResponseTime > before.ResponseTime/2 || slo.FailureStrain(s) > 1 || slo.FailureStrain(before) > 1 {
		return
	}
	const leastGain, shortest = 0.05, 2
	gain := max(s.Throughput/before.Throughput-1, leastGain)
	think := max((before.ResponseTime-s.ResponseTime)/gain-s.ResponseTime, shortest*slo.ResponseTime)
	t.Think = noise.Round(math.Sqrt(think * cmp.Or(t.Think, think)))
}

// filter averages readings until one of them, or a run of them, shows that the level has moved.
func (t *Tracker) filter(reading float64) {
	const jump, memory, run = 2.8, 0.6, 1.35
	sd := t.Noise.Value(priorNoise)
	t.Noise.Add(math.Log(reading/t.Reading)/math.Sqrt2, priorNoise)
	deviation := math.Log(reading / t.Level)
	spread := sd * math.Sqrt(1+1/float64(t.Count))
	t.Drift = noise.Round(memory*t.Drift + (1-memory)*deviation)
	switch {
	case math.Abs(deviation) > jump*spread:
		t.Level, t.Count, t.Drift = reading, 1, 0
	case math.Abs(t.Drift) > run*spread:
		t.Level = (reading + t.Reading) / 2
		t.Count = 2
		t.Drift = 0
	default:
		t.Count = min(t.Count+1, longestMean)
		t.Level += (reading - t.Level) / float64(t.Count)
	}
	t.Level = noise.Round(t.Level)
}

// Moved is the change in the logarithm of the level over the last interval.
func (t *Tracker) Moved() float64 {
	if len(t.History) < 2 {
		return 0
	}
	return math.Log(t.Level / t.History[len(t.History)-2])
}
