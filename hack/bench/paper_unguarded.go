package main

import (
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/strategy/published"
)

// stepUnguarded runs whatever Published proposes, as far as the hosts can hold it. As in the paper, nothing is
// undone, and nothing rescues a VM that is out of memory.
func stepUnguarded(
	options published.Options, problem tuner.Problem, state *engine.State, seen tuner.Observation,
) tuner.Config {
	g := guard.Review(problem, &state.Learning.Guard, &state.Past, seen)
	next := published.Propose(g, &state.Learning.Published, options).Next.Config
	// Shrinks go first, because they make room.
	ledger := g.Ledger()
	for _, vm := range problem.VMs {
		ledger.Set(vm.Name, next.VMs[vm.Name].Min(seen.Config.VMs[vm.Name]))
	}
	for _, vm := range problem.VMs {
		size := next.VMs[vm.Name].Min(ledger.Ceiling(vm.Name))
		size.CPU, size.Memory = vm.CPU.Floor(size.CPU), vm.Memory.Floor(size.Memory)
		ledger.Set(vm.Name, size)
		next.VMs[vm.Name] = size
	}
	return next
}

func (t tuning) withoutGuard() tuning {
	t.name, t.unguarded = t.name+", no safety rules", true
	return t
}
