package hybrid

import (
	"math"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// Losses are multiples of the application's usual bill for one interval.
const (
	// missCost is the loss of just missing the SLO. It doubles by twice the response time.
	missCost = 5
	// jamCost is the loss of a miss that is e times as long.
	jamCost = 2
	// killCost is the further loss of running out of memory.
	killCost = 10
	// Under the Performance goal the bill only breaks ties, and speed pays down to a twentieth of the SLO.
	performanceBill = 0.05
	speedValue      = 1
	fastEnough      = 0.05
)

// objective prices an interval.
type objective struct {
	// price is the loss of a core, and gibPrice that of a GiB in cores.
	price, gibPrice float64
	// speed is the loss of a response time that is e times as long, within the SLO or not.
	speed float64
	// aim is the highest delay at which noise rarely causes a miss.
	aim float64
	// reserves means that memory is kept for a surge.
	reserves bool
	// table has the expected loss by delay, noise included.
	table [tableSize + 1]float64
}

const (
	tableSize = 192
	tableEnd  = 3.0
)

func newObjective(g *guard.Guard, bill, noise float64) *objective {
	const modelError, rare = 0.02, 2.4
	noise = math.Hypot(noise, modelError)
	o := &objective{price: 1 / bill, gibPrice: g.Problem.GiBPrice, aim: math.Exp(-rare * noise)}
	o.reserves = keepsReserve(g)
	if g.Problem.Goal == tuner.Performance {
		o.price = performanceBill / bill
		o.speed = speedValue
	}
	for i := range o.table {
		delay := math.Log(max(float64(i)*tableEnd/tableSize, fastEnough))
		chance := math.Erfc(-delay/noise/math.Sqrt2) / 2
		o.table[i] = chance*missCost*(1+min(max(delay+noise/2, 0)/math.Ln2, 1)) + jamCost*max(delay, 0) + o.speed*delay
	}
	return o
}

// ofDelay is the expected loss of a response time, in SLOs. It never stops rising, so that even in a hopeless
// jam the lesser evil is chosen.
func (o *objective) ofDelay(delay float64) float64 {
	if delay >= tableEnd {
		return o.table[tableSize] + (jamCost+o.speed)*math.Log(delay/tableEnd)
	}
	place := delay * (tableSize / tableEnd)
	i := int(place)
	return o.table[i] + (place-float64(i))*(o.table[i+1]-o.table[i])
}

// ofFill is the expected loss of using that share of a VM's memory.
func ofFill(fill float64) float64 {
	const safe = 0.89
	if fill <= safe {
		return 0
	}
	if fill >= 1 {
		return 2*missCost + killCost + missCost*math.Log(fill)
	}
	memoryShortfall := (fill - safe) / (1 - safe)
	return (2*missCost + killCost) * memoryShortfall * memoryShortfall * memoryShortfall
}

func (o *objective) ofSize(cpu, memory float64) float64 {
	return o.price * (cpu/1000 + o.gibPrice*memory/1024)
}
