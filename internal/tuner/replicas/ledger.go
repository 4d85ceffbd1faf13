package replicas

import (
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// ledger is what each pool has left. A machine that is to stop frees nothing until it has.
type ledger struct {
	pools []tuner.Pool
	free  []resources.Size
}

func newLedger(problem tuner.Problem, config tuner.Config) *ledger {
	totals := make(map[string]resources.Size, len(problem.VMs))
	for _, vm := range problem.VMs {
		totals[vm.Name] = config.VMs[vm.Name].Times(vm.Count())
	}
	l := &ledger{pools: problem.Pools}
	for _, pool := range problem.Pools {
		free := pool.Limit()
		for _, name := range pool.VMs {
			free = free.Minus(totals[name])
		}
		l.free = append(l.free, free.Max(resources.Size{}))
	}
	return l
}

func (l *ledger) holds(pool int, e *entry) bool { return slices.Contains(l.pools[pool].VMs, e.vm.Name) }

func (l *ledger) supplies(pool int, e *entry) bool {
	return l.holds(pool, e) && !slices.Contains(e.Outside, l.pools[pool].Name)
}

// room is how many new machines of a size fit, and the pool that says so.
func (l *ledger) room(e *entry, size resources.Size) (count int64, pool string) {
	count = resources.Unbounded
	for i, free := range l.free {
		if fit := min(free.CPU/max(size.CPU, 1), free.Memory/max(size.Memory, 1)); l.supplies(i, e) && fit < count {
			count, pool = fit, l.pools[i].Name
		}
	}
	return count, pool
}

// add books new machines.
func (l *ledger) add(e *entry, total resources.Size) {
	for i := range l.free {
		if l.supplies(i, e) {
			l.free[i] = l.free[i].Minus(total)
		}
	}
}

// spare is what the machines that serve can grow by together.
func (l *ledger) spare(e *entry) resources.Size {
	spare := resources.Size{CPU: resources.Unbounded, Memory: resources.Unbounded}
	for i, free := range l.free {
		if l.holds(i, e) {
			spare = spare.Min(free)
		}
	}
	return spare
}

// grow books their growth.
func (l *ledger) grow(e *entry, total resources.Size) {
	for i := range l.free {
		if l.holds(i, e) {
			l.free[i] = l.free[i].Minus(total)
		}
	}
}
