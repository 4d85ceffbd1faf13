package tuner

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"cotuner.io/cotuner/internal/resources"
)

// Clone returns a copy that shares no map with c. Its maps are never nil.
func (c Config) Clone() Config {
	clone := Config{
		VMs:        make(map[string]resources.Size, len(c.VMs)),
		Parameters: make(map[string]map[string]int64, len(c.Parameters)),
	}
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

// MemoryAdded is the MiB that each VM's parameters take up, or give back, between two configurations. Unlike
// MemoryNeeds, it also counts a change below a boot value.
func (p Problem) MemoryAdded(from, to Config) map[string]float64 {
	added := map[string]float64{}
	for _, app := range p.Apps {
		for _, parameter := range app.Parameters {
			change := to.Parameters[app.Name][parameter.Name] - from.Parameters[app.Name][parameter.Name]
			added[parameter.VM] += parameter.MemoryPerUnit * float64(change)
		}
	}
	return added
}

// Price is the bill for one replica of that size, in cores.
func (p Problem) Price(size resources.Size) float64 {
	return float64(size.CPU)/1000 + p.GiBPrice*float64(size.Memory)/1024
}

// Count is the number of machines, at least one.
func (vm VM) Count() int64 { return max(vm.Replicas, 1) }

// Allows reports whether a size is inside the VM's bounds.
func (vm VM) Allows(size resources.Size) bool {
	return vm.CPU.Holds(size.CPU) && vm.Memory.Holds(size.Memory)
}

// AnySize is the span that holds every size.
func AnySize() resources.Span {
	return resources.Span{Ceiling: resources.Size{CPU: resources.Unbounded, Memory: resources.Unbounded}}
}

// Priority is the application's weight, which is 1 if none is set.
func (a App) Priority() float64 {
	if a.Weight > 0 {
		return a.Weight
	}
	return 1
}

// Parameter looks a parameter of the application up by name.
func (a App) Parameter(name string) (Parameter, bool) {
	if k := slices.IndexFunc(a.Parameters, func(p Parameter) bool { return p.Name == name }); k >= 0 {
		return a.Parameters[k], true
	}
	return Parameter{}, false
}

// Among reports whether a set of knobs holds any of the application's VMs or parameters.
func (a App) Among(knobs map[Knob]bool) bool {
	return slices.ContainsFunc(a.VMs, func(vm string) bool { return knobs[Knob{Name: vm}] }) ||
		slices.ContainsFunc(a.Parameters, func(p Parameter) bool { return knobs[Knob{App: a.Name, Name: p.Name}] })
}

// Limit is the pool's capacity, with an unbounded resource as a very large one.
func (p Pool) Limit() resources.Size {
	return resources.Size{
		CPU: cmp.Or(p.Capacity.CPU, resources.Unbounded), Memory: cmp.Or(p.Capacity.Memory, resources.Unbounded),
	}
}

// AppsByVM has the applications that run on each VM.
func (p Problem) AppsByVM() map[string][]App {
	apps := make(map[string][]App, len(p.VMs))
	for _, app := range p.Apps {
		for _, name := range app.VMs {
			apps[name] = append(apps[name], app)
		}
	}
	return apps
}
