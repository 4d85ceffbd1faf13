package history

import (
	"encoding/binary"
	"math"
	"slices"
	"time"
)

const (
	// DetailStep is the time that one figure of a Detail stands for.
	DetailStep = 90 * time.Second
	// detailKept holds a week to learn from, and the week before each moment of it.
	detailKept  = 14 * 24 * time.Hour
	detailSteps = int64(detailKept / DetailStep)
	stepsInDay  = int64(24 * time.Hour / DetailStep)
	pauseSteps  = int64(longestPause / DetailStep)

	// A load is kept as its logarithm, in steps of detailPrecision above that of leastLoad.
	detailPrecision, leastLoad = 0.01, 0.01
	// mostCode is about that of plenty.
	mostCode = 3200
)

// Detail is an application's highest load in each DetailStep. An hour's figures do not say when its spike comes.
type Detail struct {
	// Step is the latest step that has a reading, counted from 1970, and Open its code.
	Step int64 `json:"step,omitempty"`
	Open int64 `json:"open,omitempty"`
	// Closed has the steps before that, oldest first, as varints of the change from one code to the next.
	// Sum is the last of those codes.
	Closed []byte `json:"closed,omitempty"`
	Sum    int64  `json:"sum,omitempty"`
}

// StepOf is the step that a reading belongs to. A reading covers the time just before it.
func StepOf(t time.Time) int64 { return (t.Unix() - 1) / int64(DetailStep/time.Second) }

// add appends a reading. It also stands for the steps since the last one, unless monitoring had a gap.
func (d *Detail) add(step, code int64) {
	gap := step - d.Step
	switch {
	case gap > detailSteps:
		*d = Detail{Step: step, Open: code}
		return
	case gap < -pauseSteps:
		// The clock was set back, so only what now lies in the future goes.
		codes := d.codes()
		d.Step = step
		d.store(append(codes[:max(int64(len(codes))-1+gap, 0)], code))
		return
	case gap <= 0:
		d.Open = max(d.Open, code)
		return
	}
	between := code
	if gap > pauseSteps {
		between = unknownCode
	}
	d.push(d.Open)
	for range gap - 1 {
		d.push(between)
	}
	newDay := step/stepsInDay != d.Step/stepsInDay
	d.Step = step
	d.Open = code
	if newDay {
		d.trim()
	}
}

func (d *Detail) push(code int64) {
	d.Closed = binary.AppendVarint(d.Closed, code-d.Sum)
	d.Sum = code
}

func (d *Detail) trim() {
	codes := d.codes()
	d.store(codes[max(int64(len(codes))-detailSteps, 0):])
}

// store replaces the steps up to the latest.
func (d *Detail) store(codes []int64) {
	last := len(codes) - 1
	*d = Detail{Step: d.Step, Open: codes[last]}
	for _, code := range codes[:last] {
		d.push(code)
	}
}

// codes returns every step up to the latest.
func (d *Detail) codes() []int64 { return decode[int64](d) }

// decode runs in every interval, so it makes only the kind of slice that is wanted, with room for a pause.
func decode[T int64 | float64](d *Detail) []T {
	codes := make([]T, 0, int64(len(d.Closed))+1+pauseSteps)
	var code int64
	for rest := d.Closed; len(rest) > 0; {
		change, n := binary.Varint(rest)
		if n <= 0 {
			break
		}
		code += change
		rest = rest[n:]
		codes = append(codes, T(code))
	}
	return append(codes, T(d.Open))
}

// merge takes in the readings of another Detail. Where both have one, the higher counts.
func (d *Detail) merge(other *Detail) {
	latest := max(d.Step, other.Step)
	var newestFirst []int64
	for _, part := range []*Detail{d, other} {
		codes := part.codes()
		for i, code := range codes {
			age := latest - part.Step + int64(len(codes)-1-i)
			if age < 0 || age >= detailSteps {
				continue
			}
			for int64(len(newestFirst)) <= age {
				newestFirst = append(newestFirst, unknownCode)
			}
			newestFirst[age] = max(newestFirst[age], code)
		}
	}
	slices.Reverse(newestFirst)
	d.Step = latest
	d.store(newestFirst)
}

func loadCode(load float64) int64 {
	return min(int64(math.Round(math.Log(max(load/leastLoad, 1))/detailPrecision)), mostCode)
}

// Levels returns the logarithm of the load in each step up to now, or NaN where it is unknown. The latest reading
// stands in for those of a short pause. After a longer one, there are no levels.
func (d *Detail) Levels(now time.Time) []float64 {
	pause := StepOf(now) - d.Step
	if pause < 0 || pause > pauseSteps {
		return nil
	}
	levels := decode[float64](d)
	for range pause {
		levels = append(levels, float64(d.Open))
	}
	least := math.Log(leastLoad)
	for i, code := range levels {
		levels[i] = least + detailPrecision*code
		if code < 0 || code > mostCode {
			levels[i] = math.NaN()
		}
	}
	return levels
}
