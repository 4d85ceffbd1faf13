package replicas

// coming is the cores of work to be ready for, and the count to have for it.
type coming struct {
	work   float64
	count  int64
	source string
	// timed means that the price of changing has been weighed, so a lower count need not wait for calm.
	timed bool
}

// expect goes by the week's history where that has a forecast. Otherwise it takes the work that recent intervals
// suggest, times a margin.
func (s *scaler) expect(recent, margin float64, cpu int64) coming {
	forecast, need := s.guard.Forecast(s.vm.Name)
	if forecast == nil {
		return coming{work: recent, count: s.machines(margin*recent, cpu), source: s.expectedWork.source}
	}
	// A job or a costlier release is work that the load does not explain.
	present := leastMargin * s.work
	count := forecast.Choose(s.present(), s.machines(margin*present, cpu), func(load float64) int64 {
		return s.machines(need.Work(load)/1000, cpu)
	})
	work := max(need.Work(forecast.Load)/1000, present)
	return coming{work: work, count: count, source: "forecast", timed: forecast.Valued}
}
