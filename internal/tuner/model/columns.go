package model

import "math"

// columns has the delay of each shape of each term in each sample, for an anchor of zero. A column is worked out
// when it is first asked for: with many parameters, the chain never tries about half of them.
type columns struct {
	model *Model
	// uses has what each sample used of each VM.
	uses [][]smoothedUse
	// busiest is the share in use of each sample's busiest CPU.
	busiest []float64
	// busier has the logarithm of each sample's load over the reference load. It is indexed by a term's home
	// plus one: first the whole application's load, for terms with no home, then that of one replica of each VM.
	busier [][]float64
	// known is indexed by term and shape.
	known [][mostShapes][]float64
}

// smoothedUse is the millicores and MiB that a VM used, with gaps filled and less noise.
type smoothedUse struct{ cpu, memory float64 }

// readSamples returns the terms' columns, and each sample's target.
func (m *Model) readSamples() (c *columns, targets []target) {
	c = &columns{
		model: m, busier: make([][]float64, 1+len(m.app.VMs)), known: make([][mostShapes][]float64, len(m.terms)),
	}
	var features []float64
	for i, s := range m.state.Samples {
		features = m.cpuFeatures(features, s.Values, s.Load)
		c.busier[0] = append(c.busier[0], math.Log(s.Served/m.state.Latency.Reference))
		uses := make([]smoothedUse, len(s.VMs))
		var busiest, fullest float64
		for v, u := range s.VMs {
			uses[v].cpu, uses[v].memory = m.smoothed(s, v, features)
			busiest = max(busiest, max(uses[v].cpu, u.CPU)/1000/u.cores())
			fullest = max(fullest, u.Memory/u.memory())
			c.busier[1+v] = append(c.busier[1+v], math.Log(s.Served/u.count()/m.state.Latency.Reference))
		}
		c.uses = append(c.uses, uses)
		c.busiest = append(c.busiest, busiest)
		targets = append(targets, m.target(i, busiest, fullest))
	}
	return c, targets
}

// of returns the column of one shape of term j.
func (c *columns) of(j, shape int) []float64 {
	column := &c.known[j][shape]
	if *column == nil {
		*column = c.workOut(&c.model.terms[j], shape)
	}
	return *column
}

func (c *columns) workOut(t *term, shape int) []float64 {
	m, busier := c.model, c.busier[1+t.home]
	samples := m.state.Samples
	column := make([]float64, len(samples))
	var position float64
	for i := range samples {
		s := &samples[i]
		switch t.kind {
		case choice:
			column[i] = anchored * indicator(s.Values[t.index] == t.value)
			continue
		case overload:
			column[i] = anchored * excess(min(c.busiest[i], 1))
			continue
		case queue:
			used, vm := c.uses[i][t.index].cpu/1000, s.VMs[t.index]
			served := s.Served / vm.count()
			column[i] = anchored * used / served / m.unit * waiting(shape, used/vm.cores(), vm.cores())
			continue
		case tooLow, tooHigh:
			// Most samples have the value of the one before, and logarithms and exponentials are slow.
			if i == 0 || s.Values[t.index] != samples[i-1].Values[t.index] {
				position = m.position(*t, s.Values[t.index])
			} else if t.shapes[shape].elasticity == 0 {
				// Nor does the load matter to this shape.
				column[i] = column[i-1]
				continue
			}
		case blindCPU:
			position = math.Log(s.VMs[t.index].cores())
		case pageCache:
			position = math.Log(1 + max(s.VMs[t.index].memory()-c.uses[i][t.index].memory, 0)/cacheFloor)
		case crowding:
		}
		column[i] = t.shapes[shape].unitDelay(position, busier[i])
	}
	return column
}
