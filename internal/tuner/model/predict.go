package model

import (
	"math"

	"cotuner.io/cotuner/internal/resources"
)

// Prediction is what one posterior sample expects of some parameter values at one load, before the VMs' sizes are
// known.
type Prediction struct {
	// Delay is the part of the response time that no size changes, in SLOs.
	Delay float64
	VMs   []Demand

	overload float64
}

// Demand is a prediction's part for one VM.
type Demand struct {
	// CPU and Memory are the millicores and MiB in use. CPU is zero where it is not measured.
	CPU, Memory float64
	// Need is the MiB that the VM's overhead and parameters are declared to take.
	Need float64
	// Service is the delay of a request that has a core to itself.
	Service float64

	queueShape int
	// cache is the delay with no free memory, and blind that on one core where CPU is not measured.
	cache, blind           float64
	cachePower, blindPower int
}

// Predict returns a prediction for each load and, within it, each posterior sample. It reuses the storage of into.
func (m *Model) Predict(into []Prediction, values []int64, loads ...float64) []Prediction {
	vms := len(m.app.VMs)
	if len(into) != len(loads)*PosteriorSamples {
		into = make([]Prediction, len(loads)*PosteriorSamples)
		store := make([]Demand, len(into)*vms)
		for i := range into {
			into[i].VMs = store[i*vms : (i+1)*vms]
		}
	}
	for i, load := range loads {
		predictions := into[i*PosteriorSamples : (i+1)*PosteriorSamples]
		m.predictUse(predictions, values, load)
		recent := &m.recent[i%len(m.recent)]
		if *recent == nil {
			*recent = make([]termDelays, len(m.terms))
		}
		m.predictDelay(predictions, *recent, values, load)
	}
	return into
}

func (m *Model) predictUse(predictions []Prediction, values []int64, load float64) {
	m.scratch.cpu = m.cpuFeatures(m.scratch.cpu, values, load)
	for v := range m.app.VMs {
		cpu := m.cpu[v]
		memory := m.memory[v]
		load := load / float64(m.now.Counts[v])
		m.scratch.memory = m.memoryFeatures(m.scratch.memory, v, values, load)
		declared := m.declared(v, values)
		need := m.Need(v, values)
		for w := range predictions {
			d := Demand{Memory: need, Need: need}
			if !cpu.empty() {
				d.CPU = load * math.Exp(bounded(dot(cpu.draws[w], m.scratch.cpu)))
			}
			if !memory.empty() {
				d.Memory = max(declared+memory.scale*dot(memory.draws[w], m.scratch.memory), 1)
			}
			predictions[w].VMs[v] = d
		}
	}
}

// predictDelay fills in the delays. It uses the entries of recent that still apply, and replaces the others.
func (m *Model) predictDelay(predictions []Prediction, recent []termDelays, values []int64, load float64) {
	var sums [PosteriorSamples]float64
	for w := range sums {
		sums[w] = m.posterior[w].base
	}
	for j := range m.terms {
		t := &m.terms[j]
		if t.kind == choice && values[t.index] != t.value {
			continue
		}
		at := termInput{load: load}
		if t.home >= 0 {
			at.load /= float64(m.now.Counts[t.home])
		}
		if t.kind == tooLow || t.kind == tooHigh {
			at.value = values[t.index]
		}
		last := &recent[j]
		if !last.known || last.at != at {
			*last = m.termDelays(j, at)
		}
		switch t.kind {
		case tooLow, tooHigh, choice, crowding:
			for w := range sums {
				sums[w] += last.delays[w]
			}
		case queue, overload, blindCPU, pageCache:
			m.deferDelays(predictions, j, last)
		}
	}
	for w, sum := range sums {
		predictions[w].Delay = sum
	}
}

// termInput is all that a term's delay depends on: its share of the load, and its parameter's value.
type termInput struct {
	load  float64
	value int64
}

// termDelays is one term's delay in each posterior sample. A search moves few parameters at a time, so most terms
// stay the same from one prediction to the next.
type termDelays struct {
	known  bool
	at     termInput
	delays [PosteriorSamples]float64
}

func (m *Model) termDelays(j int, at termInput) termDelays {
	t, d := &m.terms[j], termDelays{known: true, at: at}
	var position float64
	if t.kind == tooLow || t.kind == tooHigh {
		position = m.position(*t, at.value)
	}
	var units [mostShapes]float64
	busier := math.Log(at.load / m.state.Latency.Reference)
	for w := range d.delays {
		p := m.posterior[w].parts[j]
		if p.shape == absent {
			continue
		}
		if units[p.shape] == 0 {
			units[p.shape] = t.shapes[p.shape].unitDelay(position, busier)
		}
		d.delays[w] = min(p.size*units[p.shape], largestDelay)
	}
	return d
}

// deferDelays keeps a term's delays apart in the predictions, since the VMs' sizes will scale them.
func (m *Model) deferDelays(predictions []Prediction, j int, unsized *termDelays) {
	t := &m.terms[j]
	for w, delay := range unsized.delays {
		shape := m.posterior[w].parts[j].shape
		if shape == absent {
			continue
		}
		power := int(t.shapes[shape].steepness)
		switch t.kind {
		case queue:
			d := &predictions[w].VMs[t.index]
			d.Service = delay * d.CPU / 1000 / unsized.at.load / m.unit
			d.queueShape = shape
		case overload:
			predictions[w].overload = delay
		case blindCPU:
			d := &predictions[w].VMs[t.index]
			d.blind, d.blindPower = delay, power
		case pageCache:
			d := &predictions[w].VMs[t.index]
			d.cache, d.cachePower = delay, power
		default:
		}
	}
}

// Delay is what a VM of that size adds to the response time, in SLOs, short of overload.
func (d *Demand) Delay(size resources.Size) float64 {
	cores := float64(max(size.CPU, 1)) / 1000
	onCPU := d.Service*waiting(d.queueShape, d.CPU/1000/cores, cores) + over(d.blind, cores, d.blindPower)
	return onCPU + d.CacheDelay(float64(size.Memory))
}

// CacheDelay is the part of Delay that comes from having little free memory.
func (d *Demand) CacheDelay(memory float64) float64 {
	if d.cache == 0 {
		return 0
	}
	return over(d.cache, 1+max(memory-d.Memory, 0)/cacheFloor, d.cachePower)
}

func over(x, base float64, power int) float64 {
	for range power {
		x /= base
	}
	return x
}

// Overload is the delay, in SLOs, when the busiest CPU is asked for that share of its time.
func (p *Prediction) Overload(busiest float64) float64 { return p.overload * excess(busiest) }
