package guard

import (
	"math"

	"cotuner.io/cotuner/internal/tuner"
)

// Ledger tracks what is left in each pool while VMs change size one after another.
type Ledger struct {
	guard *Guard
	sizes map[string]tuner.Size
	used  []tuner.Size
	// pools has the indexes of each VM's pools.
	pools map[string][]int
}

// Ledger starts from the observed sizes.
func (g *Guard) Ledger() *Ledger {
	l := &Ledger{
		guard: g,
		sizes: make(map[string]tuner.Size, len(g.vms)),
		used:  make([]tuner.Size, len(g.Problem.Pools)),
		pools: make(map[string][]int, len(g.vms)),
	}
	for i, pool := range g.Problem.Pools {
		for _, name := range pool.VMs {
			l.pools[name] = append(l.pools[name], i)
		}
	}
	for name := range g.vms {
		l.Set(name, g.Seen.Config.VMs[name])
	}
	return l
}

// Set gives a VM a new size.
func (l *Ledger) Set(vm string, size tuner.Size) {
	change := size.Minus(l.sizes[vm]).Times(l.guard.vms[vm].Count())
	l.sizes[vm] = size
	for _, i := range l.pools[vm] {
		l.used[i] = l.used[i].Plus(change)
	}
}

// Pools are the indexes in the problem of a VM's pools.
func (l *Ledger) Pools(vm string) []int { return l.pools[vm] }

// Free is what a pool has left. It is negative if the pool is overfull.
func (l *Ledger) Free(pool int) tuner.Size {
	capacity := l.guard.Problem.Pools[pool].Capacity
	free := capacity.Minus(l.used[pool])
	if capacity.CPU == 0 {
		free.CPU = math.MaxInt32
	}
	if capacity.Memory == 0 {
		free.Memory = math.MaxInt32
	}
	return free
}

// Ceiling is the largest size that a VM's pools have room for. It is at least the VM's size in the ledger.
func (l *Ledger) Ceiling(vm string) tuner.Size {
	room, count := tuner.Size{CPU: math.MaxInt32, Memory: math.MaxInt32}, l.guard.vms[vm].Count()
	for _, i := range l.pools[vm] {
		free := l.Free(i).Max(tuner.Size{})
		room = room.Min(tuner.Size{CPU: free.CPU / count, Memory: free.Memory / count})
	}
	return l.sizes[vm].Plus(room)
}
