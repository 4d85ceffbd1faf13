// Package resources has amounts of CPU, in millicores, and of memory, in MiB, and the grids that they move on.
package resources

// Size is an amount of CPU and memory.
type Size struct {
	CPU    int64 `json:"cpu"`
	Memory int64 `json:"memory"`
}

// Unbounded is an amount of a resource that no machine has, yet that is safe to add and multiply.
const Unbounded = 1 << 40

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

// Span is an inclusive range of sizes.
type Span struct{ Floor, Ceiling Size }

// Holds reports whether size is inside the span.
func (s Span) Holds(size Size) bool {
	return s.Floor.CPU <= size.CPU && size.CPU <= s.Ceiling.CPU &&
		s.Floor.Memory <= size.Memory && size.Memory <= s.Ceiling.Memory
}
