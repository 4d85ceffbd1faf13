package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	readyTimeout = 3 * time.Minute
	stopTimeout  = 30 * time.Second
	pollInterval = 100 * time.Millisecond
	logTailBytes = 2000
)

// Process is a server running in the background, with its output in a file.
type Process struct {
	name    string
	logPath string
	stop    context.CancelFunc
	exited  chan struct{}
}

// StartProcess runs a program until Stop, appending its output to logPath.
func StartProcess(logPath, program string, args ...string) (*Process, error) {
	log, err := os.OpenFile(filepath.Clean(logPath), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	// In its own group Ctrl-C does not reach it, so its owner decides the order of the shutdown.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopTimeout
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		stop()
		return nil, fmt.Errorf("start %s: %w", program, err)
	}
	p := &Process{name: filepath.Base(program), logPath: logPath, stop: stop, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // Err reports the exit, with the log that explains it.
	}()
	return p, nil
}

// Stop ends the process and waits until it is gone. It may be called again.
func (p *Process) Stop() {
	p.stop()
	<-p.exited
}

// Err is nil while the process runs, and afterwards quotes the end of its log.
func (p *Process) Err() error {
	select {
	case <-p.exited:
		return p.failure("has exited")
	default:
		return nil
	}
}

// WaitReady polls url until it answers 200. It gives up as soon as the process exits.
func (p *Process) WaitReady(ctx context.Context, client *http.Client, url string) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, readyTimeout, true, func(ctx context.Context) (bool, error) {
		return answers(ctx, client, url), p.Err()
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return p.failure("did not become ready")
	}
	return err
}

func (p *Process) failure(what string) error {
	log, err := os.ReadFile(p.logPath)
	return errors.Join(fmt.Errorf("%s %s; its log ends:\n%s", p.name, what, log[max(0, len(log)-logTailBytes):]), err)
}

func answers(ctx context.Context, client *http.Client, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return false
	}
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	return response.Body.Close() == nil && response.StatusCode == http.StatusOK
}
