//go:build !unix

package xl

import "os/exec"

// isolate lets cotuner's other commands build for systems that cannot be dom0.
func isolate(*exec.Cmd, string) {}
