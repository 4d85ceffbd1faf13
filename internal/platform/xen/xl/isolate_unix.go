//go:build unix

package xl

import (
	"os/exec"
	"syscall"
)

// isolate runs a command under root, if that is set, and in a session of its own, so that signals
// to the agent miss it and a timeout ends its children too.
func isolate(cmd *exec.Cmd, root string) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: root, Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
