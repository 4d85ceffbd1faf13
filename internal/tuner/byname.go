package tuner

// ByName keeps what is remembered of each VM or application, however long it is left out of the problem.
// Its zero value is empty.
type ByName[T any] map[string]*Named[T]

// Named is what is remembered under one name.
type Named[T any] struct {
	// Absent is no longer counted. Stored records have it, and they must open whole.
	Absent int `json:"absent,omitempty"`
	Value  T   `json:"value"`
}

// Recall returns what is kept under name, which starts as the zero value.
func (b *ByName[T]) Recall(name string) *T {
	if (*b)[name] == nil {
		Put(b, name, &Named[T]{})
	}
	return &(*b)[name].Value
}

// Put adds to a map that is nil until it is needed, which is how an empty one comes back from JSON.
func Put[M ~map[string]T, T any](into *M, name string, value T) {
	if *into == nil {
		*into = M{}
	}
	(*into)[name] = value
}

// PutAll is Put for every entry of another map.
func PutAll[M ~map[string]T, T any](into *M, from M) {
	for name, value := range from {
		Put(into, name, value)
	}
}

// Pick returns the entries that have one of the names, or nil if there are none.
func Pick[M ~map[string]T, T any](from M, names []string) (picked M) {
	for _, name := range names {
		if value, found := from[name]; found {
			Put(&picked, name, value)
		}
	}
	return picked
}
