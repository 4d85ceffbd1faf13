package hybrid

import (
	"math"

	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/model"
)

// This file is how the application agent values a set of parameter values.

// lossOnceSized is a posterior sample's loss once the VM agent has sized for it, and the part of that which is misses.
// The queues' delay falls with the spare CPU, which is best shared by the square roots of their service times.
// What a VM cannot give back for now is saved only later, if at all.
func (s *search) lossOnceSized(prediction *model.Prediction) (loss, miss float64) {
	const (
		// The utilisations that the VM agent tends to reach: of memory, of the least CPU, and of CPU at most.
		fill, busy, busiest = 0.86, guard.AssumedCPU, 0.88
		// leastSlack is the delay always left for queues, and usualSpare the cores that a VM has idle.
		leastSlack, usualSpare = 0.03, 0.3
		// sunk is the share of a deferred saving that is lost.
		sunk = 0.65
	)
	o, delay := s.objective, prediction.Delay
	var roots, used, billed, paid, room, mostLoaded float64
	for v := range prediction.VMs {
		d := &prediction.VMs[v]
		count := float64(s.vms[v].Count())
		ceiling := s.ceilings[v]
		need, reserve := d.Need/guard.MemoryFill, o.reserve(d.Memory, d.Need)
		size := min(max(d.Memory/fill, need, d.Memory+s.free[v], reserve), float64(ceiling.Memory))
		loss += ofShortfall(reserve, size)
		miss += ofFill(d.Memory / size)
		if need > size && need > float64(s.now.Needs[v])/guard.MemoryFill {
			miss += killCost * need / size
		}
		memoryBill := max(size, float64(s.vms[v].Memory.Min))
		loss += count * o.ofSize(0, memoryBill+sunk*max(float64(s.paid[v].Memory)-memoryBill, 0))
		billed += count * max(d.CPU, busy*float64(s.vms[v].CPU.Min))
		paid += count * float64(s.paid[v].CPU)
		delay += d.CacheDelay(size) + d.Service
		roots += math.Sqrt(count * d.Service * d.CPU / 1000 / (d.CPU/1000 + usualSpare))
		used += count * d.CPU / 1000
		room += count * (float64(ceiling.CPU) - d.CPU) / 1000
		mostLoaded = max(mostLoaded, d.CPU/float64(max(ceiling.CPU, 1)))
	}
	queues := roots * roots
	spare := max(queues/max(o.aim-delay, leastSlack), math.Sqrt(o.speed*queues/(o.price*delay)), used*(1/busiest-1))
	spare = min(spare, room, 2*used+1)
	if queues > 0 {
		delay += queues / max(spare, 0.05*used)
	}
	risk := o.ofDelay(delay + prediction.Overload(mostLoaded))
	billed += 1000 * max(spare, 0)
	loss += o.ofSize(billed+sunk*max(paid-billed, 0), 0)
	return loss + miss + risk, miss + risk - o.speed*math.Log(min(max(delay, fastEnough), 1))
}

// evaluate weighs a change over the horizon, in every posterior sample.
func (s *search) evaluate(values []int64) scoredValues {
	c := scoredValues{values: values}
	if s.rejected(values) || s.outgrowsReserve(values) {
		c.score = 2 * missCost
		return c
	}
	s.predictions = s.model.Predict(s.predictions, values, s.load)
	for w := range s.predictions {
		loss, _ := s.lossOnceSized(&s.predictions[w])
		change := loss - s.present[w]
		c.gain -= change / model.PosteriorSamples
		if change < 0 {
			c.helps += 1.0 / model.PosteriorSamples
		}
	}
	c.score = s.changeCost(values) - s.horizon*c.gain
	return c
}

// A limit gives no warning, and a few posterior samples cannot stand for every place where it may be. So lowering a
// parameter has costs of its own.
const (
	// unknownRisk and leapRisk price the distance below all that has been seen to work, and its square: a
	// short step over a limit is a slight miss, and a long one an outage.
	unknownRisk = 0.5
	leapRisk    = 4
)

func (s *search) changeCost(values []int64) (cost float64) {
	for k, a := range s.model.Scales() {
		if values[k] == s.now.Values[k] {
			continue
		}
		cost += s.guard.Problem.ParameterCost + s.horizon*s.requiredGain()
		if position, now := a.Position(values[k]), a.Position(s.now.Values[k]); !a.Unordered && position < now {
			beyond := max(min(s.proven[k], now)-position, 0)
			cost += beyond * (unknownRisk + leapRisk*beyond)
		}
		if vm, known := s.guard.VM(a.VM); known && a.NeedsRestart && s.reach == guard.Now {
			cost += vm.RestartCost / float64(len(s.vms))
		}
	}
	return cost
}
