package lab

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var build func() (string, error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "cotuner-build-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	// bin/cotuner may be missing or old.
	build = sync.OnceValues(func() (string, error) {
		binary := filepath.Join(dir, "cotuner")
		output, err := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", binary, "../..").CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("go build: %w\n%s", err, output)
		}
		return binary, nil
	})
	m.Run()
}

func builtBinary(t *testing.T) string {
	t.Helper()
	binary, err := build()
	return must(t, binary, err)
}

func kubectl(ctx context.Context, t *testing.T, l *Lab, args ...string) {
	t.Helper()
	_, err := l.Kubectl(ctx, args...)
	check(t, err)
}
