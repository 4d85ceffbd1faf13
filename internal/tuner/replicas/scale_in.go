package replicas

import (
	"fmt"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/noise"
)

const (
	// calmIntervals is how many intervals in a row fewer machines must have been enough. A further step takes two.
	calmIntervals = 3
	// deadBand is how far the work may rise after a scale-in before a machine is needed again.
	deadBand = 1.05
	// One step stops at most a quarter of the machines, or one.
	inStride = 4
	// payback is the intervals in which a scale-in must earn the cost of the resize that it needs.
	payback = 20
)

// trial holds what there was before a scale-in.
type trial struct {
	From int64   `json:"from"`
	Work float64 `json:"work"`
}

// judgeTrial keeps a scale-in that hurt from being tried again soon.
func (s *scaler) judgeTrial() guard.DesiredCount {
	before := s.past.Trial
	undo := s.guard.Recount(s.vm.Name)
	judged := (s.suffering != nil || s.healthy) && !s.pending()
	if before == nil || undo.Count == 0 && !judged {
		return guard.DesiredCount{}
	}
	s.past.Trial = nil
	if undo.Count == 0 {
		return guard.DesiredCount{}
	}
	if s.work <= guard.Busier*before.Work || !s.hot() {
		// The limit leaves the former count its margin, but is too low for this step to be taken again.
		carried := before.Work / float64(before.From)
		failed := before.Work / float64(s.serving)
		s.past.Capacity.restrict(max((carried+failed)/2, deadBand*leastMargin*carried), s.size)
	}
	return undo
}

func (s *scaler) scaleIn(ledger *guard.Ledger) guard.DesiredCount {
	hold := guard.DesiredCount{Count: s.present()}
	if s.measured && s.present() > s.Max {
		return guard.DesiredCount{Count: s.Max, Reason: guard.OutOfBounds}
	}
	ceiling := s.ceiling(ledger)
	if !s.healthy || s.Booting > 0 {
		return hold
	}
	if s.followsBands() && *s.cpu >= s.problem.Bands.CPU.Low && ceiling.CPU == s.size.CPU {
		return hold
	}
	coming := s.expect(s.readyFor(s.expectedWork.until), deadBand, ceiling.CPU)
	count := max(coming.count, s.Min)
	if !s.Frozen {
		count = max(count, s.serving-max(s.serving/inStride, 1))
	}
	if count >= s.serving {
		return hold
	}
	fewest := s.guard.FewestMachines(s.vm)
	if fewest.Count >= s.serving {
		return guard.DesiredCount{Count: s.serving, Reason: "fewer machines would carry the work, but " + fewest.Reason}
	}
	count = max(count, fewest.Count)
	if s.memory == nil {
		reason := "fewer machines would carry the CPU work, but their use of memory is unknown"
		return guard.DesiredCount{Count: s.serving, Reason: reason}
	}
	for count < s.serving && s.memoryFor(count, s.expectedWork.until.Expected) > ceiling.Memory {
		count++
	}
	if count == s.serving {
		reason := "fewer machines would carry the CPU work, but might run out of memory, " +
			fmt.Sprintf("which is at %.0f%%", 100**s.memory)
		return guard.DesiredCount{Count: s.serving, Reason: reason}
	}
	size := s.sizeFor(count).Min(ceiling)
	if !s.pays(count, size) {
		return hold
	}

	s.wantsFewer = true
	s.past.Calm = min(s.past.Calm+1, calmIntervals)
	if !s.due(coming) {
		return hold
	}
	reason := fmt.Sprintf("%s cores of work at %.0f%% CPU, and at most %s soon; a machine carries %s",
		guard.Figure(s.work), 100**s.cpu, guard.Figure(coming.work), guard.Figure(s.carries(ceiling.CPU)))
	s.grow(size, ledger)
	if !s.Frozen {
		s.past.Calm = calmIntervals - 2
		s.past.Trial = &trial{From: s.serving, Work: noise.Round(s.work)}
	}
	return guard.DesiredCount{Count: count, Reason: reason}
}

// due reports whether a scale-in that is called for may begin now.
func (s *scaler) due(c coming) bool {
	return (c.timed || s.past.Calm >= calmIntervals) && (s.Frozen || !s.restarts())
}

// sizeFor is the size with which count machines carry the present work.
func (s *scaler) sizeFor(count int64) resources.Size {
	size := s.planned()
	if cpu := int64(1000 * deadBand * s.work / s.aim() / float64(count)); cpu > size.CPU {
		size.CPU = s.vm.CPU.Ceil(cpu)
	}
	if memory := s.memoryFor(count, s.expectedWork.until.Expected); memory > size.Memory {
		size.Memory = s.vm.Memory.Ceil(memory)
	}
	return size.Max(s.planned())
}

// pays reports whether fewer machines of a size cost less, the resize included.
func (s *scaler) pays(count int64, size resources.Size) bool {
	bill := s.problem.Price(s.planned().Times(s.serving))
	return size == s.planned() || payback*(bill-s.problem.Price(size.Times(count))) > s.vm.ResizeCost*bill
}

// restarts reports whether the tuner's decision restarts the machines, for which the others are needed.
func (s *scaler) restarts() bool {
	if s.seen.Restarts(s.vm.Name, s.planned()) {
		return true
	}
	for _, app := range s.apps {
		for _, p := range app.Parameters {
			changes := s.seen.Config.Parameters[app.Name][p.Name] != s.decision.Config.Parameters[app.Name][p.Name]
			if p.NeedsRestart && changes {
				return true
			}
		}
	}
	return false
}

// grow adds to the tuner's decision what the machines that stay take over.
func (s *scaler) grow(size resources.Size, ledger *guard.Ledger) {
	name := s.vm.Name
	if size == s.planned() {
		return
	}
	best := s.decision.Recommended.VMs[name]
	s.decision.Recommended.VMs[name] = best.Max(size)
	if knob := (tuner.Knob{Name: name}); !s.Frozen || s.decision.Reasons[knob] == "" {
		s.decision.Reasons[knob] = "fewer, larger machines carry the same work for less"
	}
	if !s.Frozen {
		s.decision.Config.VMs[name] = size
		ledger.Set(name, size)
	}
}
