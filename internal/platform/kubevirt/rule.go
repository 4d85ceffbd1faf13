package kubevirt

import (
	"math"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// way is a set of ways to change a VM's size.
type way int

const (
	live way = 1 << iota
	restart
)

// unbounded is beyond any real amount, yet safe to add to.
const unbounded = math.MaxInt64 / 4

var (
	anySize = atMost(resources.Size{CPU: unbounded, Memory: unbounded})
	// noSize rules a way out, even for the present size.
	noSize = atMost(resources.Size{CPU: -1, Memory: -1})
)

func atMost(ceiling resources.Size) resources.Span { return resources.Span{Ceiling: ceiling} }

func cpuWithin(floor, ceiling int64) resources.Span {
	return resources.Span{Floor: resources.Size{CPU: floor}, Ceiling: resources.Size{CPU: ceiling, Memory: unbounded}}
}

func memoryWithin(floor, ceiling int64) resources.Span {
	return resources.Span{
		Floor: resources.Size{Memory: floor}, Ceiling: resources.Size{CPU: unbounded, Memory: ceiling},
	}
}

// rule confines the sizes that some ways can reach. Limits, obstacles and refusals all come from the
// same rules, so they cannot disagree.
type rule struct {
	ways way
	span resources.Span
	why  *platform.Refusal
	// inherent rules are how KubeVirt works. Nobody can fix them, so they are not obstacles.
	inherent bool
}

type rules []rule

func (r *rules) add(ways way, span resources.Span, why *platform.Refusal) {
	*r = append(*r, rule{ways: ways, span: span, why: why})
}

func (r *rules) addInherent(ways way, span resources.Span, why *platform.Refusal) {
	*r = append(*r, rule{ways: ways, span: span, why: why, inherent: true})
}

// check returns the first refusal of a size.
func (r rules) check(by way, size resources.Size) error {
	for _, rule := range r {
		if rule.ways&by != 0 && !rule.span.Holds(size) {
			return rule.why
		}
	}
	return nil
}

// reach is the span that all rules allow, on the grid of step. It is the present size alone if they rule that out.
func (r rules) reach(by way, size, step resources.Size) resources.Span {
	span := anySize
	for _, rule := range r {
		if rule.ways&by != 0 {
			span = resources.Span{Floor: span.Floor.Max(rule.span.Floor), Ceiling: span.Ceiling.Min(rule.span.Ceiling)}
		}
	}
	if !span.Holds(size) {
		return resources.Span{Floor: size, Ceiling: size}
	}
	span = onGrid(span, step)
	return resources.Span{Floor: span.Floor.Min(size), Ceiling: span.Ceiling.Max(size)}
}

func (r rules) limits(size, liveStep, step resources.Size) tuner.Limits {
	without, with := r.reach(live, size, liveStep), r.reach(restart, size, step)
	return tuner.Limits{
		Live:      without,
		Restart:   resources.Span{Floor: with.Floor.Min(without.Floor), Ceiling: with.Ceiling.Max(without.Ceiling)},
		OneWayCPU: true,
	}
}

// obstacles are the rules that exclude some size inside the user's bounds.
func (r rules) obstacles(bounds resources.Span, step resources.Size) []platform.Refusal {
	bounds = onGrid(bounds, step)
	var obstacles []platform.Refusal
	for _, rule := range r {
		if !rule.inherent && (!rule.span.Holds(bounds.Floor) || !rule.span.Holds(bounds.Ceiling)) {
			obstacles = append(obstacles, *rule.why)
		}
	}
	return obstacles
}

// onGrid narrows a span to multiples of step.
func onGrid(span resources.Span, step resources.Size) resources.Span {
	down := func(size resources.Size) resources.Size {
		return size.Minus(resources.Size{CPU: size.CPU % step.CPU, Memory: size.Memory % step.Memory})
	}
	return resources.Span{
		Floor: down(span.Floor.Plus(step).Minus(resources.Size{CPU: 1, Memory: 1})), Ceiling: down(span.Ceiling),
	}
}

// obstacles adds to those of the rules what keeps a size off the VM's grid, and what postpones a resize.
func (s *state) obstacles(r rules) []platform.Refusal {
	var obstacles []platform.Refusal
	if why := s.upgrading(); why != nil {
		obstacles = append(obstacles, *why)
	}
	obstacles = append(obstacles, r.obstacles(s.bounds(), s.step())...)
	if s.kept.cores && cpuOf(&s.template.Domain).Cores > 1 && s.bounds().Floor.CPU < s.layout.step {
		obstacles = append(obstacles, *declaredInGit("cores"))
	}
	return append(obstacles, s.unusable...)
}
