package published

import (
	"fmt"
	"slices"
	"strings"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

const (
	// regions are the paper's low, medium and high.
	regions = 3
	// levels is how many learning steps span an axis.
	levels = 4 * regions
)

// axis is one dimension of a search, which is one resource of a VM or one parameter, with the values that may be
// explored.
type axis struct {
	Situation
	knob  tuner.Knob
	grid  resources.Range
	value int64
	// machines is how many times a VM's value counts in a pool.
	machines int64
}

func (a axis) name() string { return fmt.Sprintf("%s/%s/%d", a.knob.App, a.knob.Name, a.Kind) }

// knobOf is the knob in an axis's name. Only a parameter's or a VM's name may have a slash in it.
func knobOf(axisName string) tuner.Knob {
	app, rest, _ := strings.Cut(axisName, "/")
	return tuner.Knob{App: app, Name: rest[:max(strings.LastIndex(rest, "/"), 0)]}
}

// position places a value in the unit interval.
func (a axis) position(value int64) float64 {
	return min(max(float64(value-a.grid.Min)/float64(max(a.grid.Max-a.grid.Min, 1)), 0), 1)
}

func (a axis) at(position float64) int64 {
	return a.grid.Nearest(float64(a.grid.Min) + position*float64(a.grid.Max-a.grid.Min))
}

// part is which of count equal parts a position falls into.
func part(position float64, count int) int { return min(int(position*float64(count)), count-1) }

func (a axis) region(value int64) int { return part(a.position(value), regions) }

func (a axis) median(region int) int64 { return a.at((float64(region) + 0.5) / regions) }

// moved is the value one learning step away.
func (a axis) moved(act action) int64 {
	if act == keep {
		return a.value
	}
	stride := max(float64(a.grid.Max-a.grid.Min)/levels, float64(max(a.grid.Step, a.grid.Coarse.Step)))
	return a.grid.Nearest(float64(a.value) + float64(act-keep)*stride)
}

func (a axis) write(plan guard.Plan, value int64, reason string) {
	if value == a.value {
		return
	}
	size := plan.Config.VMs[a.knob.Name]
	switch a.Kind {
	case CPU:
		size.CPU = value
	case Memory:
		size.Memory = value
	default:
		plan.Set(a.knob.App, a.knob.Name, value, reason)
		return
	}
	plan.Resize(a.knob.Name, size, reason)
}

// vmAxes leaves out whatever a live change could not take back.
func (c *appSet) vmAxes() []axis {
	g := c.guard
	var axes []axis
	var names []string
	for _, app := range c.apps {
		names = append(names, app.VMs...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		vm, tuned := g.VM(name)
		if !tuned || g.Seen.Frozen[tuner.Knob{Name: name}] {
			continue
		}
		limits, limited := g.Seen.Limits[name]
		span := resources.Span{Ceiling: c.capacity(vm)}
		if limited {
			span = resources.Span{Floor: limits.Live.Floor, Ceiling: span.Ceiling.Min(limits.Live.Ceiling)}
		}
		missed := g.AnyApp(name, tuner.Missed)
		add := func(kind Kind, grid resources.Range, value, floor, ceiling int64) {
			grid.Min, grid.Max = grid.Ceil(floor), grid.Floor(ceiling)
			if grid.Min < grid.Max {
				situation := Situation{
					Kind: kind, Usage: g.Seen.Usage[name], Bands: g.Problem.Bands,
					Missed: missed, Crowds: c.starved.beside(g, name, kind),
				}
				axes = append(axes, axis{
					Situation: situation, knob: tuner.Knob{Name: name}, grid: grid, value: value, machines: vm.Count(),
				})
			}
		}
		size := g.Seen.Config.VMs[name]
		if !limits.OneWayCPU {
			add(CPU, vm.CPU, size.CPU, span.Floor.CPU, span.Ceiling.CPU)
		}
		add(Memory, vm.Memory, size.Memory, span.Floor.Memory, span.Ceiling.Memory)
	}
	return axes
}

// capacity is the most that a VM's pools could ever give it.
func (c *appSet) capacity(vm tuner.VM) resources.Size {
	most := tuner.AnySize().Ceiling
	for _, pool := range c.guard.Pools(vm.Name) {
		capacity := c.guard.Problem.Pools[pool].Limit()
		most = most.Min(resources.Size{CPU: capacity.CPU / vm.Count(), Memory: capacity.Memory / vm.Count()})
	}
	return most
}

func (c *appSet) parameterAxes(app tuner.App) []axis {
	g := c.guard
	var axes []axis
	for _, p := range app.Parameters {
		if low, high := g.Interval(app.Name, p, guard.Now); low == high || p.Range.Min == p.Range.Top() {
			continue
		}
		axes = append(axes, axis{
			Situation: Situation{
				Kind: Parameter, Usage: g.Seen.Usage[p.VM], Bands: g.Problem.Bands,
				Missed: g.Verdict(app.Name) == tuner.Missed,
				Crowds: p.MemoryPerUnit > 0 && c.starved.beside(g, p.VM, Memory),
			},
			knob:  tuner.Knob{App: app.Name, Name: p.Name},
			grid:  p.Range,
			value: g.Seen.Config.Parameters[app.Name][p.Name],
		})
	}
	return axes
}
