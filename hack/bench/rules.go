package main

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
)

// rule sizes one VM from its use alone.
type rule interface {
	observe(at time.Duration, used sim.Demand)
	// ranOut notes that the VM ran out of so much memory.
	ranOut(at time.Duration, memory float64)
	// advise says what the VM should have, which may be what it has.
	advise(at time.Duration, size resources.Size) sim.Demand
}

// margin is what both rules add to use.
const margin = 1.15

// percentileRule is in the manner of Robusta's KRR: the 95th percentile of CPU and the peak of memory over two weeks.
// It is run once an hour, and at once after a kill. KRR sets no CPU limit, whereas a VM's size is one, so here CPU
// gets the margin too.
type percentileRule struct {
	times       []time.Duration
	cpu, memory []float64
	advice      sim.Demand
	due         time.Duration
}

func newPercentileRule() rule { return new(percentileRule) }

func (r *percentileRule) observe(at time.Duration, used sim.Demand) {
	old, _ := slices.BinarySearch(r.times, at-2*sim.Week)
	r.times = append(r.times[old:], at)
	r.cpu = append(r.cpu[old:], used.CPU)
	r.memory = append(r.memory[old:], used.Memory)
}

func (r *percentileRule) ranOut(at time.Duration, memory float64) {
	const afterKill = 1.25
	r.memory[len(r.memory)-1], r.due = afterKill*memory, at
}

func (r *percentileRule) advise(at time.Duration, _ resources.Size) sim.Demand {
	if at >= r.due {
		cpu := stat.Quantile(0.95, stat.Empirical, slices.Sorted(slices.Values(r.cpu)), nil)
		r.advice, r.due = sim.Demand{CPU: margin * cpu, Memory: margin * slices.Max(r.memory)}, at+time.Hour
	}
	return r.advice
}

// decayingRule is in the manner of the Vertical Pod Autoscaler: the 90th percentile of CPU samples and of daily
// peaks of memory, whose weights halve in a day. It advises a change when the size leaves its bounds, or has been
// kept for 12 hours.
type decayingRule struct {
	cpu   histogram
	peaks []dailyPeak
	// size has been kept since then.
	size  resources.Size
	since time.Duration
}

type dailyPeak struct {
	day    time.Duration
	memory float64
}

const keptPeaks = 8

func newDecayingRule() rule { return &decayingRule{since: -sim.Day} }

func (r *decayingRule) observe(at time.Duration, used sim.Demand) {
	r.cpu.add(at, used.CPU)
	r.notePeak(at, used.Memory)
}

func (r *decayingRule) ranOut(at time.Duration, memory float64) {
	r.notePeak(at, max(1.2*memory, memory+100))
	r.since = at - sim.Day
}

func (r *decayingRule) notePeak(at time.Duration, memory float64) {
	if day := at - sim.Phase(at, sim.Day); len(r.peaks) == 0 || r.peaks[len(r.peaks)-1].day != day {
		r.peaks = append(r.peaks[max(len(r.peaks)+1-keptPeaks, 0):], dailyPeak{day: day})
	}
	today := &r.peaks[len(r.peaks)-1]
	today.memory = max(today.memory, memory)
}

func (r *decayingRule) advise(at time.Duration, size resources.Size) sim.Demand {
	if r.size != size && r.size != (resources.Size{}) {
		r.since = at
	}
	r.size = size
	var memory histogram
	for _, peak := range r.peaks {
		memory.add(peak.day, peak.memory)
	}
	inside := func(h histogram, amount int64) bool {
		doubt := 1 + 1/float64(len(r.peaks))
		return margin*h.percentile(0.5) <= float64(amount) && float64(amount) <= margin*h.percentile(0.95)*doubt
	}
	if at-r.since < 12*time.Hour && inside(r.cpu, size.CPU) && inside(memory, size.Memory) {
		return sim.Demand{CPU: float64(size.CPU), Memory: float64(size.Memory)}
	}
	return sim.Demand{CPU: margin * r.cpu.percentile(0.9), Memory: margin * memory.percentile(0.9)}
}

// histogram has the weight of each bucket. Each bucket ends 5% above the one before, and the first at 1.
type histogram []float64

const bucketRatio = 1.05

func (h *histogram) add(at time.Duration, value float64) {
	bucket := int(math.Ceil(math.Log(max(value, 1)) / math.Log(bucketRatio)))
	*h = append(*h, make([]float64, max(bucket+1-len(*h), 0))...)
	(*h)[bucket] += math.Exp2(at.Hours() / 24)
}

// percentile is the upper edge of the bucket that holds it.
func (h *histogram) percentile(share float64) float64 {
	sums := floats.CumSum(make([]float64, len(*h)), *h)
	bucket, _ := slices.BinarySearch(sums, share*sums[len(sums)-1])
	return math.Pow(bucketRatio, float64(bucket))
}
