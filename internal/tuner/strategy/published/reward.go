package published

import "cotuner.io/cotuner/internal/tuner"

// Objective scores one application's sample; higher is better. due is the throughput that it should have served.
type Objective func(slo tuner.SLO, sample tuner.Sample, due float64) float64

// violationWeight is the paper's weight for both kinds of violation.
const violationWeight = 10

// Reward is the paper's reward. Failed requests count as slow ones, or shedding load would pay.
func Reward(slo tuner.SLO, sample tuner.Sample, due float64) float64 {
	const least = 1.0 / tuner.WorstStrain
	strain := max(slo.Strain(sample), least)
	served := 1.0
	if due > 0 {
		served = max(sample.Throughput/due, least)
	}
	reward := served + 1/strain
	if strain > 1 {
		reward -= violationWeight * strain
		if served < 1 {
			reward -= violationWeight / served
		}
	}
	return reward
}

// due is the throughput objective, or else 95% of the offered load or of recent healthy throughput.
func (h *appRecord) due(slo tuner.SLO, sample tuner.Sample) float64 {
	const share, memory = 0.95, 0.7
	if slo.Strain(sample) <= 1 {
		h.Healthy = memory*h.Healthy + (1-memory)*sample.Throughput
	}
	switch {
	case sample.Offered > 0 && slo.Throughput > 0:
		return min(slo.Throughput, share*sample.Offered)
	case sample.Offered > 0:
		return share * sample.Offered
	case slo.Throughput > 0:
		return slo.Throughput
	}
	return share * max(h.Healthy, sample.Throughput)
}
