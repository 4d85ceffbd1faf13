package live

import (
	"errors"
	"fmt"
	"testing"
)

// A failed resize and the servers that have no status code cannot be brought about in the tests on real servers.
func TestResizeStatus(t *testing.T) {
	for _, test := range []struct {
		code, text string
		want       error
	}{
		{"0", "", nil},
		{"1", "Requested to resize buffer pool. (new size: 268435456 bytes)", ErrPending},
		{"4", "", ErrPending},
		{"7", "", ErrDiverged},
		{"", "", nil},
		{"", "Completed resizing buffer pool at 240101 12:00:00.", nil},
		{"", "Size did not change (old size = new size = 134217728. Nothing to do.", nil},
		{"", "Withdrawing blocks. (100/8000).", ErrPending},
		{"", "Resizing buffer pool failed, finished resizing at 240101 12:00:00.", ErrDiverged},
	} {
		status := map[string]string{resizeStatus: test.text}
		if test.code != "" {
			status[resizeStatusCode] = test.code
		}
		if got := interpretResize(status); !errors.Is(got, test.want) {
			t.Errorf("status %v means %v, want %v", status, got, test.want)
		}
	}
}

func TestPoolSizes(t *testing.T) {
	eightChunks := map[string]string{bufferPoolChunkSize: fmt.Sprint(128 << 20), bufferPoolInstances: "8"}
	wantError(t, checkPoolSize(fmt.Sprint(1<<30), fmt.Sprint(1<<30+128<<20), eightChunks), ErrRejected,
		"multiple of 1024Mi")
	if err := checkPoolSize(fmt.Sprint(1<<30), fmt.Sprint(2<<30), eightChunks); err != nil {
		t.Error(err)
	}
	if err := checkPoolSize(fmt.Sprint(16<<20), fmt.Sprint(32<<20), nil); err != nil {
		t.Errorf("a pool below the floor cannot grow: %v", err)
	}
}
