// Package parallel runs calls side by side, so that a panic in one still reaches the caller.
package parallel

import (
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Each calls do for every item, at most limit at once, and returns when all have ended.
// If one panics, so does Each, in the caller's goroutine, where it can be recovered.
func Each[T any](items []T, limit int, do func(T)) {
	if len(items) == 1 {
		do(items[0])
		return
	}
	var workers errgroup.Group
	workers.SetLimit(limit)
	for _, item := range items {
		workers.Go(func() error { return Catch(func() { do(item) }) })
	}
	if err := workers.Wait(); err != nil {
		panic(err)
	}
}

// Panic is a panic that was caught.
type Panic struct{ Cause, Stack string }

func (p *Panic) Error() string { return p.Cause }

// Catch returns a *Panic if do panics.
func Catch(do func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Panic:
			err = cause
		default:
			err = &Panic{Cause: fmt.Sprint(cause), Stack: string(debug.Stack())}
		}
	}()
	do()
	return nil
}
