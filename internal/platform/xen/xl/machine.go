package xl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Command is one program to run in dom0.
type Command struct {
	Args []string
	// Detached commands, and what they leave running, outlive the agent. xl create and
	// xl migrate leave the process that carries out the guest's reboots.
	Detached bool
}

// Output is what a command printed, and how it ended.
type Output struct {
	Stdout, Stderr string
	ExitCode       int
}

// Machine is dom0.
type Machine interface {
	// Run gives an error only if the command did not run to its end.
	Run(ctx context.Context, command Command) (Output, error)
	// ReadFile reads a file by its path in dom0.
	ReadFile(path string) ([]byte, error)
}

// Local is the machine that this process runs on.
type Local struct {
	// FromContainer enters the namespaces of the host's first process, which takes a privileged
	// container that shares the host's process IDs.
	FromContainer bool
}

const (
	hostRoot = "/proc/1/root"
	// A container's or a service's own PATH may lack the folders that hold xl.
	hostPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

func (l Local) root() string {
	if l.FromContainer {
		return hostRoot
	}
	return ""
}

// ReadFile implements Machine.
func (l Local) ReadFile(path string) ([]byte, error) {
	return os.ReadFile(filepath.Join(l.root(), path))
}

// arguments wraps a command in those that take it to the host, and out of the agent's control group.
func (l Local) arguments(command Command, systemd bool) []string {
	args := []string{"/usr/bin/env"}
	if l.FromContainer {
		args = append(args, "nsenter", "-t", "1", "-m", "-n", "-u", "-i", "--")
	}
	if command.Detached && systemd {
		args = append(args, "systemd-run", "--scope", "--quiet", "--collect", "--")
	}
	return slices.Concat(args, command.Args)
}

// Run implements Machine. Output goes to files: with pipes, the agent's end would kill a migration.
func (l Local) Run(ctx context.Context, command Command) (Output, error) {
	stdout, err := scratchFile()
	if err != nil {
		return Output{}, err
	}
	defer stdout.Close()
	stderr, err := scratchFile()
	if err != nil {
		return Output{}, err
	}
	defer stderr.Close()

	_, err = os.Stat(filepath.Join(l.root(), "/run/systemd/system"))
	args := l.arguments(command, err == nil)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = "/"
	cmd.Env = []string{hostPath, "LC_ALL=C", "HOME=/root"}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	isolate(cmd, l.root())

	if err := cmd.Run(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited || ctx.Err() != nil {
			return Output{}, cmp.Or(ctx.Err(), err)
		}
	}
	output := Output{ExitCode: cmd.ProcessState.ExitCode()}
	if output.Stdout, err = readBack(stdout); err != nil {
		return Output{}, err
	}
	output.Stderr, err = readBack(stderr)
	return output, err
}

func scratchFile() (*os.File, error) {
	file, err := os.CreateTemp("", "cotuner-xl-")
	if err != nil {
		return nil, fmt.Errorf("the agent needs a writable temporary folder: %w", err)
	}
	return file, os.Remove(file.Name())
}

// maxOutput bounds what is read of a command's output, part of which guests control.
const maxOutput = 64 << 20

func readBack(file *os.File) (string, error) {
	text, err := io.ReadAll(io.NewSectionReader(file, 0, maxOutput))
	return string(text), err
}

// exists errs towards yes, as its callers look for reasons to keep their hands off.
func exists(machine Machine, path string) bool {
	_, err := machine.ReadFile(path)
	return !errors.Is(err, fs.ErrNotExist)
}
