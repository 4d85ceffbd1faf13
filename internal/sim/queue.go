package sim

import "math"

// server is a pool of workers behind a bounded backlog. Requests arrive at random; one that finds
// every worker busy and the backlog full is refused.
type server struct {
	workers, backlog int
	// stations has the seconds that a request needs of each resource that it queues for.
	stations []float64
	// delay is time that a request spends without queueing.
	delay float64
	// linger is how long a worker stays taken after it has answered.
	linger float64
}

// addCPU adds a station. One request cannot use more than one core, so the rest of its work is delay.
func (s *server) addCPU(work, cores float64) {
	s.stations = append(s.stations, work/cores)
	s.delay += work * max(0, 1-1/cores)
}

// solve returns the share of requests that are admitted, and their mean response time.
//
// Mean value analysis gives the completion rate with n workers busy. Those rates drive a birth-death
// chain over the number of requests present, and Little's law turns its mean into time.
func (s server) solve(load float64) (admitted, responseTime float64) {
	// Without load, answer for a lone request.
	load = max(load, 1e-6)
	queues := make([]float64, len(s.stations))
	// weight is the unnormalised probability of n requests; total and present sum it, and n times it.
	weight, total, present := 1.0, 1.0, 0.0
	var rate float64
	for n := 1; n <= s.workers+s.backlog; n++ {
		if n <= s.workers {
			rate = s.admitOneMore(queues, n)
		}
		weight *= load / rate
		total += weight
		present += float64(n) * weight
		if weight < 1e-13*total {
			break
		}
		if total > 1e100 {
			weight, present, total = weight/total, present/total, 1
		}
	}
	admitted = 1 - weight/total
	return admitted, present/total/(load*admitted) - s.linger
}

// solveClosed returns the requests per second of clients who wait for each answer and then think, and their mean
// response time. None is refused, as the backlog cannot outgrow their number.
//
// The chain is that of solve, but only the clients who are not waiting can send.
func (s server) solveClosed(clients, think float64) (throughput, responseTime float64) {
	if clients <= 0 {
		_, responseTime = s.solve(0)
		return 0, responseTime
	}
	// A client already thinks while its worker lingers, and takes the same worker again if it is back by then.
	s.linger = min(s.linger, 0.99*think)
	away := think - s.linger
	queues := make([]float64, len(s.stations))
	weight, total, present, completed := 1.0, 1.0, 0.0, 0.0
	var rate float64
	for n := 1; n <= int(math.Ceil(clients)); n++ {
		if n <= s.workers {
			rate = s.admitOneMore(queues, n)
		}
		weight *= (clients - float64(n-1)) / away / rate
		total += weight
		present += float64(n) * weight
		completed += rate * weight
		if weight < 1e-13*total {
			break
		}
		if total > 1e100 {
			weight, present, completed, total = weight/total, present/total, completed/total, 1
		}
	}
	return completed / total, present/completed - s.linger
}

// admitOneMore advances the mean queue lengths from n-1 busy workers to n, and returns the completion rate.
func (s server) admitOneMore(queues []float64, n int) float64 {
	cycle := s.delay + s.linger
	for i, need := range s.stations {
		queues[i] = need * (1 + queues[i])
		cycle += queues[i]
	}
	rate := float64(n) / cycle
	for i := range queues {
		queues[i] *= rate
	}
	return rate
}
