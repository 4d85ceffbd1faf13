package tuner

// Load is the arriving requests per second, as far as the sample shows them.
func (s Sample) Load() float64 {
	if s.Offered > 0 {
		return s.Offered
	}
	return s.Throughput
}

// Plausible reports whether a working monitor could have given the sample.
func (s Sample) Plausible() bool {
	const largest = 1e12
	valid := func(v float64) bool { return v >= 0 && v < largest }
	return valid(s.ResponseTime) && valid(s.Throughput) && valid(s.ErrorRatio) && valid(s.Offered)
}

const (
	// servedShare is how much of a throughput objective must be served.
	servedShare = 0.95
	// shedShare is the served share of offered load below which an application is shedding. It is wide
	// because the two rates come from different counters.
	shedShare = 0.8
	// WorstStrain is the strain of an application that answers nothing.
	WorstStrain = 1000
)

// Strain is the sample's worst ratio to any part of the SLO: above 1, the SLO is missed.
func (slo SLO) Strain(s Sample) float64 {
	strain := slo.FailureStrain(s)
	if slo.ResponseTime > 0 {
		strain = max(strain, s.ResponseTime/slo.ResponseTime)
	}
	return min(strain, WorstStrain)
}

// FailureStrain is the strain from failed and unserved requests alone, or zero if they are within the SLO.
func (slo SLO) FailureStrain(s Sample) float64 {
	if s.Silent {
		return WorstStrain
	}
	// A lost tenth of the requests weighs as much as twice the response time.
	const lossWeight = 10
	lost := s.ErrorRatio - slo.MaxErrorRatio
	if s.Offered > 0 {
		due := max(shedShare*s.Offered, servedShare*min(s.Offered, slo.Throughput))
		lost = max(lost, 1-s.Throughput/due)
	}
	if lost <= 0 {
		return 0
	}
	return 1 + lossWeight*lost
}
