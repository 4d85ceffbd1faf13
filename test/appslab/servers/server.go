// Package servers runs throwaway copies of application and database servers on loopback.
package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"cotuner.io/cotuner/test/controlplane"
)

// Host is where every server listens.
const Host = "127.0.0.1"

// server is a program that can be started again after it has stopped.
type server struct {
	// Dir holds the server's files and its log.
	Dir string
	// Wrapper, if set, is a command that the server's own is appended to.
	Wrapper []string
	process *controlplane.Process
}

func (s *server) start(ctx context.Context, ready func(context.Context) bool, command ...string) error {
	command = slices.Concat(s.Wrapper, command)
	process, err := controlplane.StartProcess(s.LogPath(), command[0], command[1:]...)
	if err != nil {
		return err
	}
	s.process = process
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 5*time.Minute, true,
		func(ctx context.Context) (bool, error) {
			return ready(ctx), process.Err()
		})
	if err != nil {
		s.Stop()
	}
	return err
}

// LogPath is the file that holds the output of every start.
func (s *server) LogPath() string { return filepath.Join(s.Dir, "server.log") }

// Stop ends the server, if it runs.
func (s *server) Stop() {
	if s.process != nil {
		s.process.Stop()
	}
}

// need names the package to install when one of its files is missing.
func need(path, debianPackage string) error {
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("install Debian's %s: %w", debianPackage, err)
	}
	return nil
}

func run(ctx context.Context, program string, args ...string) error {
	if output, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func reservePorts(ports ...*int32) (err error) {
	for _, port := range ports {
		if *port, err = controlplane.ReservePort(); err != nil {
			return err
		}
	}
	return nil
}
