package tuner

// AppendRecent appends a value, and drops the oldest so that at most that many are left.
func AppendRecent[T any](values []T, value T, most int) []T {
	return append(values[max(len(values)+1-most, 0):], value)
}
