package tuner

import (
	"cmp"
	"maps"
	"math"
)

// Clone returns a copy that shares no map with c. Its maps are never nil.
func (c Config) Clone() Config {
	clone := Config{VMs: make(map[string]Size, len(c.VMs)), Parameters: make(map[string]map[string]int64, len(c.Parameters))}
	maps.Copy(clone.VMs, c.VMs)
	for app, values := range c.Parameters {
		clone.Parameters[app] = make(map[string]int64, len(values))
		maps.Copy(clone.Parameters[app], values)
	}
	return clone
}

// Memory is the MiB that the parameter can consume when it is tuned to value.
func (p Parameter) Memory(value int64) float64 {
	return p.MemoryPerUnit * float64(max(value, p.BootValue))
}

// MemoryNeeds is the least memory that each VM needs under config: its overhead and its parameters.
func (p Problem) MemoryNeeds(config Config) map[string]int64 {
	coupled := map[string]float64{}
	for _, app := range p.Apps {
		for _, parameter := range app.Parameters {
			coupled[parameter.VM] += parameter.Memory(config.Parameters[app.Name][parameter.Name])
		}
	}
	needs := make(map[string]int64, len(p.VMs))
	for _, vm := range p.VMs {
		needs[vm.Name] = vm.MemoryOverhead + int64(math.Ceil(coupled[vm.Name]))
	}
	return needs
}

// Price is the bill for one replica of that size, in cores.
func (p Problem) Price(size Size) float64 {
	return float64(size.CPU)/1000 + p.GiBPrice*float64(size.Memory)/1024
}

// Times is the total of count such sizes.
func (s Size) Times(count int64) Size { return Size{CPU: s.CPU * count, Memory: s.Memory * count} }

// Plus is the sum of two sizes.
func (s Size) Plus(other Size) Size {
	return Size{CPU: s.CPU + other.CPU, Memory: s.Memory + other.Memory}
}

// Minus is the difference of two sizes.
func (s Size) Minus(other Size) Size { return s.Plus(other.Times(-1)) }

// Max is the larger of each resource.
func (s Size) Max(other Size) Size {
	return Size{CPU: max(s.CPU, other.CPU), Memory: max(s.Memory, other.Memory)}
}

// Min is the smaller of each resource.
func (s Size) Min(other Size) Size {
	return Size{CPU: min(s.CPU, other.CPU), Memory: min(s.Memory, other.Memory)}
}

// Count is the number of machines, at least one.
func (vm VM) Count() int64 { return max(vm.Replicas, 1) }

// Priority is the application's weight, which is 1 if none is set.
func (a App) Priority() float64 {
	if a.Weight > 0 {
		return a.Weight
	}
	return 1
}

// Limit is the pool's capacity, with an unbounded resource as a very large one.
func (p Pool) Limit() Size {
	return Size{CPU: cmp.Or(p.Capacity.CPU, Unbounded), Memory: cmp.Or(p.Capacity.Memory, Unbounded)}
}

// Unbounded is an amount of a resource that no machine has, yet that is safe to add and multiply.
const Unbounded = 1 << 40
