package week_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner"
)

// randomShop has noise, a job, a leak, misses and gaps, each of which may be absent. It also returns the most
// memory that was measured.
func randomShop(seed uint64) (*shop, float64) {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...float64) float64 { return choices[random.IntN(len(choices))] }
	age := time.Duration(pick(0, 1, 5, 30, 100, 200, 400, 800)*(1+random.Float64()/25)) * time.Hour
	scale, slope, cost := pick(0, 0.001, 1, 1, 5), pick(0, 1, 20), pick(0, 1, 10, 50)
	noise, leak, misses, gaps := pick(0, 0.05, 0.5), pick(0, 0, 10), pick(0, 0, 0.05, 1), pick(0, 0.1, 0.6, 0.97)
	job, cache := nightlyJob(pick(0, 6000), pick(0, 9000)), pick(0, 1)
	outage, unmeasured := int(pick(0, 1, 3, 7, 16)), pick(0, 0, 0, 2, 40)

	var peak float64
	s := newShop(age, job, func(m *moment) {
		jitter := func() float64 { return math.Exp(noise * random.NormFloat64()) }
		m.load *= scale * jitter()
		m.cpuPerLoad, m.memoryPerLoad, m.memory = cost*jitter(), slope, m.memory*jitter()+leak*m.age.Hours()
		m.cache = cache * max(float64(m.size.Memory)-m.usedMemory(), 0)
		if random.Float64() < misses {
			m.responseTime, m.errorRatio, m.offered = pick(0, 10*slo), pick(0, 0.3, 1), pick(0, 3)*m.load
		}
		m.noUsage = random.Float64() < gaps || m.day() == outage
		m.noSample = random.Float64() < gaps || float64(m.day()) < unmeasured
		if !m.noUsage {
			peak = max(peak, min(m.usedMemory(), float64(m.size.Memory)))
		}
	})
	s.problem.Goal = []tuner.Goal{tuner.Efficiency, tuner.Performance, tuner.Utilization}[random.IntN(3)]
	s.seen.Passive = random.IntN(2) == 0
	if random.IntN(4) == 0 {
		s.withoutApp()
	}
	return s, peak
}

func TestAnyPastGivesASizeThatHoldsItsPeakMemory(t *testing.T) {
	for seed := range uint64(500) {
		s, peak := randomShop(seed)
		need := s.need(t)
		// JSON has no NaN and no infinity, and one that became an integer is out of range.
		if _, err := json.Marshal(need); err != nil {
			t.Errorf("seed %d: %v, in %+v", seed, err, need)
		}
		for _, amount := range []int64{
			need.Size.CPU, need.Size.Memory, need.Least.CPU, need.Least.Memory,
			need.HourCPU, need.Memory, need.PeakMemory, need.MostMemory,
		} {
			if amount < 0 || amount > 1<<30 {
				t.Errorf("seed %d: %d is out of range, in %+v", seed, amount, need)
			}
		}
		if float64(need.Size.Memory) < peak || float64(need.Least.Memory) < peak {
			t.Errorf("seed %d: %.0fMi was used, but the need is %+v", seed, peak, need)
		}
	}
}
