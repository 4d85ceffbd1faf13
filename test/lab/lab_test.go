package lab

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestABrokenPipeIsNoInterrupt(t *testing.T) {
	ctx, stop := Interruptible(t.Context())
	defer stop()
	reader, writer, err := os.Pipe()
	check(t, errors.Join(err, reader.Close()))
	defer writer.Close()
	if _, err := writer.WriteString("x"); !errors.Is(err, syscall.EPIPE) {
		t.Fatalf("got %v, want a broken pipe", err)
	}
	check(t, syscall.Kill(os.Getpid(), syscall.SIGTERM))
	<-ctx.Done()
	if cause := context.Cause(ctx); !strings.Contains(cause.Error(), syscall.SIGTERM.String()) {
		t.Errorf("the context ended with %q, want SIGTERM", cause)
	}
}

func TestAFailedStartUndoesItsWorkInReverse(t *testing.T) {
	var dir, undone string
	broken := errors.New("broken")
	_, err := assemble(func(l *Lab) error {
		dir = l.Dir
		l.Defer(func() error { undone += " first"; return nil })
		l.Defer(func() error { undone += " second"; return errors.New("stuck") })
		return broken
	})
	if !errors.Is(err, broken) || undone != " second first" {
		t.Errorf("got %v, having undone%s", err, undone)
	}
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("the lab's folder is still there: %v", err)
	}
}
