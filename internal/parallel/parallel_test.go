package parallel

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAPanicReachesTheCallerWithItsOwnStackOnceAllHaveEnded(t *testing.T) {
	var ended atomic.Int64
	err := Catch(func() {
		Each([]int{0, 1, 2, 3}, 2, func(item int) {
			Each([]int{0, 1}, 2, func(inner int) {
				if item == 1 && inner == 1 {
					explode()
				}
				ended.Add(1)
			})
		})
	})
	caught, panicked := errors.AsType[*Panic](err)
	if !panicked || caught.Cause != "no such figure" || !strings.Contains(caught.Stack, "explode") ||
		ended.Load() != 7 {
		t.Errorf("got %+v, after %d others", caught, ended.Load())
	}
}

func explode() { panic("no such figure") }
