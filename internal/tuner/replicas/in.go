package replicas

import (
	"fmt"
	"math"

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

	// loadedMemory is the share of a machine's undeclared memory that is taken to grow with its load, as sessions do.
	loadedMemory = 0.25
	// busier is the rise in work that explains a miss better than a scale-in does.
	busier = 1.12
)

// trial holds what there was before a scale-in.
type trial struct {
	From int64   `json:"from"`
	Work float64 `json:"work"`
}

// judgeTrial takes back a scale-in that hurt, and keeps it from being tried again soon.
func (e *entry) judgeTrial() wish {
	before := e.past.Trial
	if before == nil || e.suffering == nil && !e.healthy {
		return wish{}
	}
	if e.past.Trial = nil; e.suffering == nil || e.serving >= before.From {
		return wish{}
	}
	if e.work <= busier*before.Work || !e.hot() {
		// Halfway between what a machine carried, and what it failed to.
		e.past.Capacity.restrict((before.Work/float64(before.From)+before.Work/float64(e.serving))/2, e.size)
	}
	return wish{before.From, "undo: " + e.describeMiss() + " after the last scale-in"}
}

func (e *entry) scaleIn(pools *ledger) wish {
	hold := wish{count: e.present()}
	if e.measured && e.present() > e.Max {
		return wish{e.Max, outOfBounds}
	}
	if !e.healthy || e.Booting > 0 || e.followsBands() && *e.cpu >= e.problem.Bands.CPU.Low && e.reach(pools) == e.size.CPU {
		return hold
	}
	need := deadBand * e.readyFor(e.outlook.until)
	count := max(e.machines(need, e.reach(pools)), e.Min)
	if !e.Frozen {
		count = max(count, e.serving-max(e.serving/inStride, 1))
	}
	if count >= e.serving {
		return hold
	}
	if e.memory == nil {
		return wish{e.serving, "fewer machines would carry the CPU work, but their use of memory is unknown"}
	}
	for count < e.serving && !e.memoryFits(count) {
		count++
	}
	if count == e.serving {
		return wish{e.serving, fmt.Sprintf("fewer machines would carry the CPU work, but memory is at %.0f%%", 100**e.memory)}
	}
	size := e.sizeFor(count, e.reach(pools))
	if !e.pays(count, size) {
		return hold
	}

	e.wantsFewer = true
	if e.past.Calm = min(e.past.Calm+1, calm); e.past.Calm < calm || !e.Frozen && e.restarts() {
		return hold
	}
	reason := fmt.Sprintf("%s cores of work at %.0f%% CPU, and at most %s soon; a machine carries %s",
		guard.Figure(e.work), 100**e.cpu, guard.Figure(e.readyFor(e.outlook.until)), guard.Figure(e.carries(e.reach(pools))))
	e.grow(size, pools)
	if !e.Frozen {
		e.past.Calm, e.past.Trial = calm-2, &trial{From: e.serving, Work: noise.Round(e.work)}
	}
	return wish{count, reason}
}

// memoryFits reports whether the machines that stay have memory for the load of those that go.
func (e *entry) memoryFits(count int64) bool {
	used := *e.memory * float64(e.size.Memory)
	undeclared := max(used-float64(e.problem.MemoryNeeds(e.seen.Config)[e.vm.Name]), 0)
	used += loadedMemory * undeclared * (float64(e.serving)/float64(count) - 1)
	return used < guard.Exhausted*float64(e.planned().Memory)
}

// sizeFor is the size with which count machines carry the present work.
func (e *entry) sizeFor(count, reach int64) tuner.Size {
	size := e.planned()
	if cpu := int64(math.Floor(1000 * deadBand * e.work / e.aim() / float64(count))); cpu > size.CPU {
		size.CPU = max(size.CPU, min(e.vm.CPU.Ceil(cpu), reach))
	}
	return size
}

// pays reports whether fewer machines of a size cost less, the resize included.
func (e *entry) pays(count int64, size tuner.Size) bool {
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

// grow adds to the tuner's decision the CPU that the machines that stay take over.
func (e *entry) grow(size tuner.Size, pools *ledger) {
	name, added := e.vm.Name, size.CPU-e.planned().CPU
	if added == 0 {
		return
	}
	best := e.decision.Recommended.VMs[name]
	e.decision.Recommended.VMs[name] = best.Max(tuner.Size{CPU: size.CPU})
	if knob := (tuner.Knob{Name: name}); !e.Frozen || e.decision.Reasons[knob] == "" {
		e.decision.Reasons[knob] = "fewer, larger machines carry the same work for less"
	}
	if !e.Frozen {
		e.decision.Config.VMs[name] = size
		pools.grow(e, added*e.serving)
	}
}
