package hybrid

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/demand"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/model"
)

// candidate is a configuration with its expected loss over every posterior sample and every load that may come.
// Its parameter values are fixed; its sizes can be changed one VM at a time, cheaply.
type candidate struct {
	objective *objective
	vms       []tuner.VM
	values    []int64
	sizes     []resources.Size
	// least is the memory that the declared needs ask for, with headroom.
	least []int64
	// reserves is the memory that each VM would need in a surge, if the goal cares.
	reserves    []float64
	predictions []model.Prediction
	chances     []float64
	// delays has what each VM adds in each prediction, and own each VM's bill and memory risk.
	delays [][]float64
	own    []float64
	spare  []float64
}

func (p *planner) candidate(values []int64, cases []demand.Case) *candidate {
	loads := make([]float64, len(cases))
	o := &candidate{
		objective: p.objective, vms: p.vms, values: values, sizes: slices.Clone(p.now.Sizes),
		own: make([]float64, len(p.vms)),
	}
	for i, c := range cases {
		loads[i] = c.Load
		for range model.PosteriorSamples {
			o.chances = append(o.chances, c.Chance/model.PosteriorSamples)
		}
	}
	o.predictions = p.model.Predict(nil, values, loads...)
	o.spare = make([]float64, len(o.predictions))
	for v := range p.vms {
		need := p.model.Need(v, values)
		least := int64(math.Ceil(need / guard.MemoryFill))
		if need <= float64(min(p.now.Needs[v], p.now.Sizes[v].Memory)) {
			least = min(least, p.now.Sizes[v].Memory)
		}
		o.least = append(o.least, least)
		_, used := o.use(v)
		o.reserves = append(o.reserves, p.objective.reserve(used, need))
		o.delays = append(o.delays, make([]float64, len(o.predictions)))
		o.set(v, o.sizes[v])
	}
	return o
}

func (o *candidate) set(v int, size resources.Size) {
	o.sizes[v] = size
	o.own[v] = o.evaluate(o.delays[v], v, size)
}

func (o *candidate) setAll(sizes []resources.Size) {
	for v, size := range sizes {
		if size != o.sizes[v] {
			o.set(v, size)
		}
	}
}

func (o *candidate) evaluate(delays []float64, v int, size resources.Size) (own float64) {
	own = float64(o.vms[v].Count()) * o.objective.ofSize(float64(size.CPU), float64(size.Memory))
	if size.Memory < o.least[v] {
		own += killCost * (1 + math.Log(float64(o.least[v])/float64(max(size.Memory, 1))))
	}
	own += ofShortfall(o.reserves[v], float64(size.Memory))
	perMiB := 1 / float64(max(size.Memory, 1))
	for i := range o.predictions {
		d := &o.predictions[i].VMs[v]
		delays[i] = d.Delay(size)
		own += o.chances[i] * ofFill(d.Memory*perMiB)
	}
	return own
}

// with is the loss if one VM had another size.
func (o *candidate) with(v int, size resources.Size) float64 {
	was, own := o.sizes[v], o.own[v]
	o.delays[v], o.spare = o.spare, o.delays[v]
	o.set(v, size)
	loss := o.loss()
	o.delays[v], o.spare = o.spare, o.delays[v]
	o.sizes[v], o.own[v] = was, own
	return loss
}

func (o *candidate) loss() (total float64) {
	for _, own := range o.own {
		total += own
	}
	for i, chance := range o.chances {
		total += chance * o.objective.ofDelay(o.delay(i))
	}
	return total
}

// delay is one prediction's response time in SLOs. Only the busiest VM overloads: it holds the load back from the
// others.
func (o *candidate) delay(i int) float64 {
	prediction := &o.predictions[i]
	delay, busiest := prediction.Delay, 0.0
	for v := range o.sizes {
		delay += o.delays[v][i]
		if used := prediction.VMs[v].CPU; used > busiest*float64(o.sizes[v].CPU) {
			busiest = used / float64(max(o.sizes[v].CPU, 1))
		}
	}
	return delay + prediction.Overload(busiest)
}

// missChance is the share of the predictions that miss the SLO.
func (o *candidate) missChance() (chance float64) {
	for i := range o.predictions {
		if o.delay(i) > 1 {
			chance += o.chances[i]
		}
	}
	return chance
}

// typicalDelay is the geometric mean of the response time, in SLOs.
func (o *candidate) typicalDelay() float64 {
	var sum float64
	for i, chance := range o.chances {
		sum += chance * math.Log(min(o.delay(i), tuner.WorstStrain))
	}
	return math.Exp(sum)
}

// use is the CPU and memory that a VM is expected to use.
func (o *candidate) use(v int) (cpu, memory float64) {
	for i, chance := range o.chances {
		cpu += chance * o.predictions[i].VMs[v].CPU
		memory += chance * o.predictions[i].VMs[v].Memory
	}
	return cpu, memory
}
