package replicas

import (
	"cmp"
	"math"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/noise"
)

const (
	// The knee, which is the highest CPU utilisation that meets the SLOs, starts at firstKnee and stays between
	// leastKnee and mostKnee.
	leastKnee, firstKnee, mostKnee = 0.5, guard.AssumedCPU, guard.BottleneckCPU
	// firstBan is how many intervals a limit holds. It doubles each time that it is found again.
	firstBan, longestBan = 240, 7680
)

// capacity is what one machine can carry within the SLOs.
type capacity struct {
	// Knee is the highest CPU utilisation at which they are thought to hold.
	Knee  float64 `json:"knee,omitempty"`
	Limit limit   `json:"limit,omitzero"`
}

// limit is the most work for one machine that a trial has shown, whatever ran out: threads, memory or CPU.
type limit struct {
	Work float64 `json:"work,omitempty"`
	// Size is what the machines had. Larger ones may carry more.
	Size resources.Size `json:"size,omitzero"`
	// Left counts down from Ban.
	Left int `json:"left,omitempty"`
	Ban  int `json:"ban,omitempty"`
}

func (c *capacity) knee() float64 { return cmp.Or(c.Knee, firstKnee) }

func (c *capacity) observe(s *scaler) {
	const rate, safety, regrown = 0.2, 1.1, 1.5
	knee, used := c.knee(), *s.cpu
	switch {
	case s.followsBands():
	case s.healthy:
		// Were all of the response time spent queueing for this CPU, it would grow as 1/(1-utilisation). So the SLO
		// holds up to here at least. Only a miss lowers the knee: the tuner spends any slack on other things.
		if safe := min(1-safety*s.strain*(1-used), mostKnee); safe > knee {
			knee += rate * (safe - knee)
		}
	case s.suffering != nil && s.guard.Suffers(s.suffering.Name) && leastKnee <= used && used < knee:
		knee = (knee + used) / 2
	}
	c.Knee = noise.Round(knee)

	l := &c.Limit
	l.Left = max(l.Left-1, 0)
	if s.problem.Price(s.size) > regrown*s.problem.Price(l.Size) {
		l.Left = 0
	}
	if s.healthy && l.Left > 0 {
		l.Work = noise.Round(max(l.Work, s.work/float64(s.serving)))
	}
}

// restrict records that a machine of this size carries no more than work.
func (c *capacity) restrict(work float64, size resources.Size) {
	ban := min(max(2*c.Limit.Ban, firstBan), longestBan)
	c.Limit = limit{Work: noise.Round(max(work, idleWork)), Size: size, Left: ban, Ban: ban}
}

// aim is the utilisation to plan for.
func (s *scaler) aim() float64 {
	band := s.problem.Bands.CPU
	switch s.problem.Goal {
	case tuner.Utilization:
		return band.High
	case tuner.Performance:
		return min(s.past.Capacity.knee(), (band.Low+band.High)/2)
	default:
		return s.past.Capacity.knee()
	}
}

// carries is the work that a machine with that much CPU is to take.
func (s *scaler) carries(cpu int64) float64 {
	work := s.aim() * cores(cpu)
	if l := s.past.Capacity.Limit; l.Left > 0 {
		return min(work, l.Work)
	}
	return work
}

// machines is how many it takes to carry work.
func (s *scaler) machines(work float64, cpu int64) int64 {
	const rounding = 1e-3
	return max(int64(math.Ceil(work/s.carries(cpu)-rounding)), 1)
}

// readyFor is the work of a plan that the goal provides for. The bands are a margin of their own.
func (s *scaler) readyFor(p plan) float64 {
	if s.followsBands() {
		return p.Expected
	}
	return p.High
}
