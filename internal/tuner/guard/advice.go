package guard

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/week"
)

// This file turns the week's need into the size that is recommended.

// target is the week's size as the VM can take it, with what has proved necessary since.
// spared is the MiB that its parameters are advised to give up. The peak fits even if they do not.
func (g *Guard) target(vm tuner.VM, spared int64) resources.Size {
	record := g.state.VMs.Recall(vm.Name)
	now := g.Seen.Config.VMs[vm.Name]
	need := g.week[vm.Name]
	size := need.Size
	size.Memory = min(size.Memory, week.RoundMemory(float64(max(need.Memory-spared, need.PeakMemory))))
	if record.Cached {
		size.Memory = now.Memory
	}
	least := max(record.KeptMemory.at(g.Seen.Time), int64(math.Ceil(float64(g.needs[vm.Name])/MemoryFill)))
	least = max(least, g.keptForMinimums(vm.Name))
	size.Memory = max(size.Memory, min(week.RoundMemory(float64(least)), max(least, now.Memory)))
	if slow(vm, g.Seen) {
		size.CPU = max(size.CPU, record.KeptCPU.at(g.Seen.Time))
	}
	if g.missingEvidence(vm.Name) != "" {
		size = size.Max(now)
	}
	if limits, limited := g.Seen.Limits[vm.Name]; limited {
		size = size.Max(limits.Restart.Floor)
	}
	return g.fit(vm, size)
}

// fit is the cheapest size that a VM can take and that covers want, or else the nearest. What it has already fits.
func (g *Guard) fit(vm tuner.VM, want resources.Size) resources.Size {
	now := g.Seen.Config.VMs[vm.Name]
	if len(vm.Shapes) > 0 {
		return g.nearestShape(vm, now, want, tuner.AnySize())
	}
	onGrid := func(grid resources.Range, now, want int64) int64 {
		if fitted := grid.Ceil(want); want != now && (want > now) == (fitted > now) || !grid.Holds(now) {
			return fitted
		}
		return now
	}
	return resources.Size{CPU: onGrid(vm.CPU, now.CPU, want.CPU), Memory: onGrid(vm.Memory, now.Memory, want.Memory)}
}

// missingEvidence says why nothing can be saved on a VM yet, or is empty.
func (g *Guard) missingEvidence(vm string) string {
	switch need := g.week[vm]; {
	case need == nil:
	case !need.Until.IsZero():
		required := week.Span(need.Known + need.Until.Sub(g.Seen.Time))
		known := week.Span(need.Known)
		if known == required {
			known = "nearly " + known
		}
		return fmt.Sprintf("savings wait for %s of history, of which %s known: until %s",
			required, is(known), g.clock(need.Until))
	case need.Starved != "":
		return "savings wait until the SLO has held for a day: " + need.Starved
	}
	return ""
}

func is(span string) string {
	if !strings.HasSuffix(span, "s") {
		return span + " is"
	}
	return span + " are"
}

// grown is the present size with the growth that the week needs.
func (g *Guard) grown(vm tuner.VM, target resources.Size) resources.Size {
	now, least := g.Seen.Config.VMs[vm.Name], g.week[vm.Name].Least
	if g.state.VMs.Recall(vm.Name).Cached {
		least.Memory = 0
	}
	size := now
	if least.CPU > now.CPU {
		size.CPU = max(target.CPU, now.CPU)
	}
	if least.Memory > now.Memory {
		size.Memory = max(target.Memory, now.Memory)
		if slow(vm, g.Seen) {
			// Each growth may be a migration, so none is a small one.
			size.Memory = max(target.Memory, week.RoundMemory(1.2*float64(now.Memory)))
		}
	}
	size = g.fit(vm, size)
	if size != now && slow(vm, g.Seen) {
		return g.fit(vm, size.Max(target))
	}
	return size
}

// advise is the size to recommend: the week's, if it differs enough to be worth the change.
func (g *Guard) advise(vm tuner.VM, spared int64) (resources.Size, string) {
	record := g.state.VMs.Recall(vm.Name)
	target := g.target(vm, spared)
	best := g.grown(vm, target)
	switch {
	case !slow(vm, g.Seen) && !g.Seen.Restarts(vm.Name, target) && len(vm.Shapes) == 0:
		best.CPU = target.CPU
		if clearlyLess(target.Memory, best.Memory) || target.Memory == record.Advised.Memory {
			best.Memory = target.Memory
		}
	case g.savesEnough(vm, best, target):
		best = target
	}
	// Advice that is followed by hand stands until it is too small, or clearly too large.
	before, now := record.Advised, g.Seen.Config.VMs[vm.Name]
	enough := before.Memory >= best.Memory && before.CPU >= min(g.week[vm.Name].Least.CPU, best.CPU) && before.CPU > 0
	open := g.Seen.Passive && before != now && g.fit(vm, before) == before
	if open && enough && g.missingEvidence(vm.Name) == "" && !g.savesEnough(vm, before, best) {
		best = before
	}
	record.Advised = best
	return best, cmp.Or(g.week[vm.Name].Evidence, "a smaller size has proved too small")
}

// savesEnough reports whether going from one size to another saves enough for what the change takes.
func (g *Guard) savesEnough(vm tuner.VM, from, to resources.Size) bool {
	if !slow(vm, g.Seen) && !g.Seen.Restarts(vm.Name, to) {
		return clearlyLess(to.CPU, from.CPU) || clearlyLess(to.Memory, from.Memory) ||
			to.Memory < from.Memory && !g.Seen.Passive
	}
	return g.Problem.Price(from)-g.Problem.Price(to) >= max(RestartShare*g.Problem.Price(to), leastSaving)
}

func clearlyLess(a, b int64) bool { return float64(a) < (1-liveShare)*float64(b) }
