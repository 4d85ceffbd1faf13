package replicas

import (
	"fmt"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/noise"
)

const (
	// calm is how many intervals in a row fewer machines must have been enough. A further step takes two.
	calm = 3
	// deadBand is how far the work may rise after a scale-in before a machine is needed again.
	deadBand = 1.05
	// One step stops at most a quarter of the machines, or one.
	inStride = 4
	// payback is the intervals in which a scale-in must earn the cost of the resize that it needs.
	payback = 20

	// busier is the rise in work that explains a miss better than a scale-in does.
	busier = 1.12
)

// trial holds what there was before a scale-in.
type trial struct {
	From int64   `json:"from"`
	Work float64 `json:"work"`
}

// judgeTrial keeps a scale-in that hurt from being tried again soon.
func (e *entry) judgeTrial() guard.Wish {
	before, undo := e.past.Trial, e.guard.Recount(e.vm.Name)
	judged := (e.suffering != nil || e.healthy) && !e.pending()
	if before == nil || undo.Count == 0 && !judged {
		return guard.Wish{}
	}
	e.past.Trial = nil
	if undo.Count == 0 {
		return guard.Wish{}
	}
	if e.work <= busier*before.Work || !e.hot() {
		// The limit leaves the former count its margin, but is too low for this step to be taken again.
		carried, failed := before.Work/float64(before.From), before.Work/float64(e.serving)
		e.past.Capacity.restrict(max((carried+failed)/2, deadBand*leastMargin*carried), e.size)
	}
	return undo
}

func (e *entry) scaleIn(pools *guard.Ledger) guard.Wish {
	hold := guard.Wish{Count: e.present()}
	if e.measured && e.present() > e.Max {
		return guard.Wish{Count: e.Max, Reason: guard.OutOfBounds}
	}
	ceiling := e.ceiling(pools)
	if !e.healthy || e.Booting > 0 || e.followsBands() && *e.cpu >= e.problem.Bands.CPU.Low && ceiling.CPU == e.size.CPU {
		return hold
	}
	soon := e.readyFor(e.outlook.until)
	count := max(e.machines(deadBand*soon, ceiling.CPU), e.Min)
	if !e.Frozen {
		count = max(count, e.serving-max(e.serving/inStride, 1))
	}
	if count >= e.serving {
		return hold
	}
	fewest := e.guard.FewestMachines(e.vm)
	if fewest.Count >= e.serving {
		return guard.Wish{Count: e.serving, Reason: "fewer machines would carry the work, but " + fewest.Reason}
	}
	count = max(count, fewest.Count)
	if e.memory == nil {
		return guard.Wish{Count: e.serving, Reason: "fewer machines would carry the CPU work, but their use of memory is unknown"}
	}
	for count < e.serving && e.memoryFor(count, e.outlook.until.Expected) > ceiling.Memory {
		count++
	}
	if count == e.serving {
		return guard.Wish{Count: e.serving, Reason: fmt.Sprintf("fewer machines would carry the CPU work, but might run out of memory, which is at %.0f%%", 100**e.memory)}
	}
	size := e.sizeFor(count).Min(ceiling)
	if !e.pays(count, size) {
		return hold
	}

	e.wantsFewer = true
	if e.past.Calm = min(e.past.Calm+1, calm); e.past.Calm < calm || !e.Frozen && e.restarts() {
		return hold
	}
	reason := fmt.Sprintf("%s cores of work at %.0f%% CPU, and at most %s soon; a machine carries %s",
		guard.Figure(e.work), 100**e.cpu, guard.Figure(soon), guard.Figure(e.carries(ceiling.CPU)))
	e.grow(size, pools)
	if !e.Frozen {
		e.past.Calm, e.past.Trial = calm-2, &trial{From: e.serving, Work: noise.Round(e.work)}
	}
	return guard.Wish{Count: count, Reason: reason}
}

// sizeFor is the size with which count machines carry the present work.
func (e *entry) sizeFor(count int64) resources.Size {
	size := e.planned()
	if cpu := int64(1000 * deadBand * e.work / e.aim() / float64(count)); cpu > size.CPU {
		size.CPU = e.vm.CPU.Ceil(cpu)
	}
	if memory := e.memoryFor(count, e.outlook.until.Expected); memory > size.Memory {
		size.Memory = e.vm.Memory.Ceil(memory)
	}
	return size.Max(e.planned())
}

// pays reports whether fewer machines of a size cost less, the resize included.
func (e *entry) pays(count int64, size resources.Size) bool {
	bill := e.problem.Price(e.planned().Times(e.serving))
	return size == e.planned() || payback*(bill-e.problem.Price(size.Times(count))) > e.vm.ResizeCost*bill
}

// restarts reports whether the tuner's decision restarts the machines, for which the others are needed.
func (e *entry) restarts() bool {
	if limits, limited := e.seen.Limits[e.vm.Name]; limited && !limits.Live.Holds(e.planned()) {
		return true
	}
	for _, app := range e.tenants {
		for _, p := range app.Parameters {
			if p.NeedsRestart && e.seen.Config.Parameters[app.Name][p.Name] != e.decision.Config.Parameters[app.Name][p.Name] {
				return true
			}
		}
	}
	return false
}

// grow adds to the tuner's decision what the machines that stay take over.
func (e *entry) grow(size resources.Size, pools *guard.Ledger) {
	name := e.vm.Name
	if size == e.planned() {
		return
	}
	best := e.decision.Recommended.VMs[name]
	e.decision.Recommended.VMs[name] = best.Max(size)
	if knob := (tuner.Knob{Name: name}); !e.Frozen || e.decision.Reasons[knob] == "" {
		e.decision.Reasons[knob] = "fewer, larger machines carry the same work for less"
	}
	if !e.Frozen {
		e.decision.Config.VMs[name] = size
		pools.Set(name, size)
	}
}
