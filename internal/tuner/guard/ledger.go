package guard

import (
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Ledger tracks what is left in each pool while VMs change size one after another.
type Ledger struct {
	guard *Guard
	sizes map[string]resources.Size
	used  []resources.Size
}

// Ledger starts from the observed sizes.
func (g *Guard) Ledger() *Ledger { return g.LedgerOf(g.Seen.Config) }

// LedgerOf starts from the sizes of a configuration.
func (g *Guard) LedgerOf(config tuner.Config) *Ledger {
	l := &Ledger{
		guard: g,
		sizes: make(map[string]resources.Size, len(g.vms)),
		used:  make([]resources.Size, len(g.Problem.Pools)),
	}
	for name := range g.vms {
		l.Set(name, config.VMs[name])
	}
	return l
}

// Set gives a VM a new size.
func (l *Ledger) Set(vm string, size resources.Size) {
	change := size.Minus(l.sizes[vm]).Times(l.guard.vms[vm].Count())
	l.sizes[vm] = size
	for _, i := range l.guard.pools[vm] {
		l.used[i] = l.used[i].Plus(change)
	}
}

// Pools are the indexes in the problem of a VM's pools.
func (g *Guard) Pools(vm string) []int { return g.pools[vm] }

// Free is what a pool has left. It is negative if the pool is overfull.
func (l *Ledger) Free(pool int) resources.Size {
	return l.guard.Problem.Pools[pool].Limit().Minus(l.used[pool])
}

// Ceiling is the largest size that a VM's pools have room for. It is at least the VM's size in the ledger.
func (l *Ledger) Ceiling(vm string) resources.Size {
	room := tuner.AnySize().Ceiling
	count := l.guard.vms[vm].Count()
	for _, i := range l.guard.pools[vm] {
		free := l.Free(i).Max(resources.Size{})
		room = room.Min(resources.Size{CPU: free.CPU / count, Memory: free.Memory / count})
	}
	return l.sizes[vm].Plus(room)
}
