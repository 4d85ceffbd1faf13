package guard

import (
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

// This file has what is remembered of each VM.

const maxFailures = 6

type vmRecord struct {
	// Hot counts the intervals in a row in which the CPU was saturated at its present size.
	Hot int `json:"hot,omitempty"`
	// Cool is when the present run of such intervals began.
	Cool time.Time `json:"cool,omitzero"`
	// Exhausted counts the intervals in a row in which the memory was full.
	Exhausted int `json:"exhausted,omitempty"`
	// Cached means that the memory figure seems to include a cache. Roomy means that it was seen well below
	// full since the VM last grew.
	Cached bool `json:"cached,omitempty"`
	Roomy  bool `json:"roomy,omitempty"`
	// Size and Count are what the VM had in the last interval.
	Size     resources.Size `json:"size"`
	Count    int64          `json:"count,omitempty"`
	Failures []failure      `json:"failures,omitempty"`

	// The rest serves the week's plan. First and FirstCount are what there was at first sight.
	First      resources.Size   `json:"first,omitzero"`
	FirstCount int64            `json:"firstCount,omitempty"`
	Advised    resources.Size   `json:"advised,omitzero"`
	KeptCPU    kept             `json:"keptCPU,omitzero"`
	KeptMemory kept             `json:"keptMemory,omitzero"`
	Minimums   grownForMinimums `json:"minimums,omitzero"`
	// Grown is when it last got more CPU, and TriedMemory when it last got more memory against an unexplained miss.
	Grown       time.Time     `json:"grown,omitzero"`
	TriedMemory time.Time     `json:"triedMemory,omitzero"`
	Restarts    restartRecord `json:"restarts,omitzero"`
	// Resized is when a decision last changed its size.
	Resized time.Time `json:"resized,omitzero"`
}

// forgetResize keeps a resize that was never begun from counting as tried.
func (r *vmRecord) forgetResize() {
	r.Exhausted = 0
	if r.Grown.Equal(r.Resized) {
		r.Grown = time.Time{}
	}
	if r.TriedMemory.Equal(r.Resized) {
		r.TriedMemory = time.Time{}
	}
}

// failure is a memory size that was too small for a load.
type failure struct {
	Memory int64   `json:"memory"`
	Load   float64 `json:"load"`
}

// kept is an amount that a VM does not go below for a time, because less was too little.
type kept struct {
	Amount int64     `json:"amount"`
	Until  time.Time `json:"until"`
}

func (k kept) at(now time.Time) int64 {
	if now.Before(k.Until) {
		return k.Amount
	}
	return 0
}

// watch records saturation and what proved too small, and finds out what the VM is short of.
func (g *Guard) watch(vm tuner.VM) {
	record := g.state.VMs.Recall(vm.Name)
	size := g.Seen.Config.VMs[vm.Name]
	if record.FirstCount == 0 {
		record.First = size
		record.FirstCount = vm.Count()
	}
	if g.Seen.Unmade[tuner.Knob{Name: vm.Name}] {
		record.forgetResize()
	}
	g.watchCache(vm.Name, record)
	g.watchCPU(vm.Name, record)
	if g.week != nil {
		record.Restarts.observe(g.Seen, vm.Name)
		g.keepUndone(vm, record)
		for _, f := range record.Failures {
			// Memory that was too small before there was a week's plan stays barred: the history may not show it.
			g.keepMemory(record, min(f.Memory+f.Memory/4, size.Memory))
		}
		record.Failures = nil
	} else if g.OutOfMemory(vm.Name) || g.memoryShrinkHurt(vm.Name, record.Size) {
		record.fail(failure{Memory: size.Memory, Load: g.load(vm.Name)})
	}
	record.Size, record.Count = size, vm.Count()
	g.shortages[vm.Name] = g.findShortage(vm, record)
}

// keepUndone keeps a shrink that hurt from being planned again. A later one goes at most half as far.
func (g *Guard) keepUndone(vm tuner.VM, record *vmRecord) {
	now := g.Seen.Config.VMs[vm.Name]
	halfway := func(a, b int64) int64 { return int64(math.Ceil(math.Sqrt(float64(a) * float64(b)))) }
	for _, app := range g.appsOn[vm.Name] {
		before := g.Regrows(app.Name, vm.Name)
		if before.Memory > now.Memory {
			g.keepMemory(record, halfway(now.Memory, before.Memory))
		}
		if before.CPU > now.CPU {
			record.KeptCPU = kept{before.CPU, g.Seen.Time.Add(time.Hour)}
			if slow(vm, g.Seen) {
				record.KeptCPU = kept{halfway(now.CPU, before.CPU), g.Seen.Time.Add(history.Kept)}
			}
		}
	}
}

// AnyApp reports whether any application on a VM has that verdict.
func (g *Guard) AnyApp(vm string, verdict tuner.Verdict) bool {
	return slices.ContainsFunc(g.appsOn[vm], func(app tuner.App) bool { return g.verdicts[app.Name] == verdict })
}

// memoryShrinkHurt reports whether a shrink of memory is being undone, and is the likely cause of the harm.
func (g *Guard) memoryShrinkHurt(vm string, before resources.Size) bool {
	size := g.Seen.Config.VMs[vm]
	return slices.ContainsFunc(g.appsOn[vm], func(app tuner.App) bool {
		back := g.undo[app.Name]
		if back == nil || back.vms[vm].Memory <= size.Memory {
			return false
		}
		alone := size.CPU >= before.CPU && len(back.parameters) == 0
		return alone || g.Seen.Apps[app.Name].Silent || g.shortOfMemory(vm)
	})
}

func (r *vmRecord) fail(latest failure) {
	covers := func(a, b failure) bool { return a.Memory >= b.Memory && a.Load <= b.Load }
	if slices.ContainsFunc(r.Failures, func(f failure) bool { return covers(f, latest) }) {
		return
	}
	r.Failures = append(slices.DeleteFunc(r.Failures, func(f failure) bool { return covers(latest, f) }), latest)
	if len(r.Failures) > maxFailures {
		// Merging two errs on the safe side, where dropping one would forget it.
		a, b := r.Failures[0], r.Failures[1]
		r.Failures[1] = failure{Memory: max(a.Memory, b.Memory), Load: min(a.Load, b.Load)}
		r.Failures = r.Failures[1:]
	}
}

// load is the last known load of a VM's applications, for each replica.
func (g *Guard) load(vm string) (total float64) {
	for _, app := range g.appsOn[vm] {
		total += g.state.Apps.Recall(app.Name).Load
	}
	return total / float64(g.vms[vm].Count())
}
