package tuner

// Patience is how many intervals a name may be missing from the problem before its learning is dropped.
const Patience = 200

// Roster keeps learning by name. Its zero value is empty.
type Roster[T any] map[string]*Member[T]

// Member is one name's learning.
type Member[T any] struct {
	Absent int `json:"absent,omitempty"`
	Value  T   `json:"value"`
}

// Recall returns the learning kept under name, which starts as the zero value, and marks it as in use.
func (r *Roster[T]) Recall(name string) *T {
	if *r == nil {
		*r = Roster[T]{}
	}
	member := (*r)[name]
	if member == nil {
		member = &Member[T]{}
		(*r)[name] = member
	}
	member.Absent = 0
	return &member.Value
}

// Age starts an interval. It forgets the names that have not been recalled for Patience intervals.
func (r Roster[T]) Age() {
	for name, member := range r {
		if member == nil || member.Absent >= Patience {
			delete(r, name)
			continue
		}
		member.Absent++
	}
}

// Put adds to a map that is nil until it is needed, which is how an empty one comes back from JSON.
func Put[T any](into *map[string]T, name string, value T) {
	if *into == nil {
		*into = map[string]T{}
	}
	(*into)[name] = value
}
