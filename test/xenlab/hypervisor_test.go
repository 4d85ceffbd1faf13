//go:build xen

package xenlab

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/test/controlplane"
)

// apiServerInDom0 is where dom0 finds the API server. It can reach nothing else.
const apiServerInDom0 = "10.0.2.100:6443"

// hypervisor is Xen under QEMU, with two CPUs and 1.5 GiB.
type hypervisor struct {
	qemu *controlplane.Process
	// share is /share in dom0.
	share   string
	console string
	// shell is a root shell in the throwaway dom0, and metrics is its port 8443. Both are on loopback.
	shell, metrics string
}

// boot starts Xen and does not wait for it. dom0's connections to apiServerInDom0 go to apiServer.
func boot(t *testing.T, apiServer string) *hypervisor {
	t.Helper()
	root := must(controlplane.Root())(t)
	images := filepath.Join(root, "bin", "xenlab")
	if _, err := os.Stat(filepath.Join(images, "dom0.cpio")); err != nil {
		t.Fatalf("run this test with make e2e-xen, which builds its images: %v", err)
	}
	h := &hypervisor{
		share: t.TempDir(), console: filepath.Join(t.TempDir(), "console.log"),
		shell: must(controlplane.ReserveAddress())(t), metrics: must(controlplane.ReserveAddress())(t),
	}
	h.put(t, filepath.Join(root, "bin", "cotuner"), "cotuner")

	// A guestfwd to a socket carries one connection only; one to a command carries any number.
	network := fmt.Sprintf(
		"user,id=net,restrict=on,hostfwd=tcp:%s-:2200,hostfwd=tcp:%s-:8443,guestfwd=tcp:%s-cmd:pkg/bin/busybox nc %s",
		h.shell, h.metrics, apiServerInDom0, strings.Replace(apiServer, ":", " ", 1))
	// -kernel is Xen, and -initrd lists dom0's kernel and root. Nested paging is for the PVH guest.
	h.qemu = must(controlplane.StartProcess(h.console, "env", "--chdir", images, "qemu-system-x86_64",
		"-accel", "tcg,thread=multi", "-cpu", "qemu64,+npt", "-smp", "2", "-m", "1536",
		"-nodefaults", "-display", "none", "-no-reboot", "-serial", "stdio",
		"-kernel", "xen", "-append", "console=com1 com1=115200,8n1 dom0_mem=512M,max:512M dom0_max_vcpus=1",
		"-initrd", "vmlinux console=hvc0 quiet mitigations=off cryptomgr.notests panic=1,dom0.cpio",
		"-netdev", network, "-device", "virtio-net-pci,netdev=net,romfile=",
		"-virtfs", "local,mount_tag=share,security_model=none,readonly=on,path="+h.share))(t)
	t.Cleanup(h.qemu.Stop)
	return h
}

// put copies a file into dom0's /share.
func (h *hypervisor) put(t *testing.T, path, name string) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(h.share, name), must(os.ReadFile(path))(t), 0o700))
}

func (h *hypervisor) booted(ctx context.Context) (bool, error) {
	console, err := os.ReadFile(h.console)
	if err != nil || !strings.Contains(string(console), "LAB READY") {
		return false, cmp.Or(err, h.qemu.Err())
	}
	// The shell may not be listening yet.
	_, err = h.run(ctx, "true")
	return err == nil, h.qemu.Err()
}

// run runs a shell command in dom0, and returns its output.
func (h *hypervisor) run(ctx context.Context, command string) (string, error) {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", h.shell)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	if err := connection.SetDeadline(time.Now().Add(patience)); err != nil {
		return "", err
	}
	if _, err := fmt.Fprintln(connection, base64.StdEncoding.EncodeToString([]byte(command))); err != nil {
		return "", err
	}
	// The status line ends the answer: a daemon that the command starts may keep the connection open.
	var output strings.Builder
	lines := bufio.NewScanner(connection)
	for lines.Scan() {
		switch status, last := strings.CutPrefix(lines.Text(), "lab-exit="); {
		case !last:
			fmt.Fprintln(&output, lines.Text())
		case status != "0":
			return "", fmt.Errorf("%s: exit status %s: %s", command, status, &output)
		default:
			return strings.TrimSpace(output.String()), nil
		}
	}
	return "", fmt.Errorf("%s: dom0 gave no answer: %w", command, cmp.Or(lines.Err(), io.ErrUnexpectedEOF))
}
