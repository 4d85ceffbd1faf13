package lab

import (
	"context"
	"os"
	"testing"
)

// ForTest starts a lab that ends with the test, and logs the manager's output if the test fails.
// Use the context for everything: it ends on Ctrl-C, so that the test fails and cleans up.
func ForTest(t *testing.T, options Options) (context.Context, *Lab) {
	t.Helper()
	return forTest(t, func(ctx context.Context) (*Lab, error) { return Start(ctx, options) })
}

func forTest(t *testing.T, start func(context.Context) (*Lab, error)) (context.Context, *Lab) {
	t.Helper()
	ctx, stop := Interruptible(t.Context())
	t.Cleanup(stop)
	l, err := start(ctx)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if log, err := os.ReadFile(l.ManagerLog()); err == nil && t.Failed() {
			t.Logf("the manager's log:\n%s", log)
		}
		if err := l.Stop(); err != nil {
			t.Error(err)
		}
	})
	return ctx, l
}
