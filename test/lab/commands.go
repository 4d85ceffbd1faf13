package lab

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"cotuner.io/cotuner/test/controlplane"
)

// Kubectl runs kubectl as the administrator, from the top of the checkout, and returns its output.
func (l *Lab) Kubectl(ctx context.Context, args ...string) (string, error) {
	return l.run(ctx, "", "kubectl", args...)
}

// Helm does the same for helm.
func (l *Lab) Helm(ctx context.Context, args ...string) (string, error) {
	return l.run(ctx, "", "helm", args...)
}

// CoTuner does the same for bin/cotuner.
func (l *Lab) CoTuner(ctx context.Context, args ...string) (string, error) {
	return l.runProgram(ctx, "", l.binary, args...)
}

// Apply pipes YAML to kubectl apply, with any further flags.
func (l *Lab) Apply(ctx context.Context, manifests string, flags ...string) error {
	_, err := l.run(ctx, manifests, "kubectl", append([]string{"apply", "--filename=-"}, flags...)...)
	return err
}

// InstallChart installs or upgrades the chart with values as helm's --set takes them.
// A running manager keeps its old arguments until RestartManager.
func (l *Lab) InstallChart(ctx context.Context, set ...string) error {
	chart := filepath.Join(l.former, "charts", "cotuner")
	args := []string{"upgrade", "--install", Release, chart, "--namespace", Namespace, "--create-namespace"}
	for _, value := range set {
		args = append(args, "--set", value)
	}
	if _, err := l.Helm(ctx, args...); err != nil {
		return err
	}
	return l.awaitCRDs(ctx)
}

// Upgrade replaces the chart of Options.Former with this checkout's, and passes flags on to helm.
// The former manager runs on until RestartManager.
func (l *Lab) Upgrade(ctx context.Context, flags ...string) error {
	l.former = ""
	args := []string{"upgrade", Release, "charts/cotuner", "--namespace", Namespace}
	if _, err := l.Helm(ctx, append(args, flags...)...); err != nil {
		return err
	}
	return l.awaitCRDs(ctx)
}

func (l *Lab) awaitCRDs(ctx context.Context) error {
	_, err := l.Kubectl(ctx, "wait", "crd", "--all", "--for=condition=Established", "--timeout=2m")
	return err
}

func (l *Lab) run(ctx context.Context, stdin, tool string, args ...string) (string, error) {
	program, err := controlplane.Tool(tool)
	if err != nil {
		return "", err
	}
	return l.runProgram(ctx, stdin, program, args...)
}

func (l *Lab) runProgram(ctx context.Context, stdin, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = l.root
	// Nothing of the developer's own settings, which could point at a real cluster.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.Dir, "TMPDIR=" + l.Dir, "KUBECONFIG=" + l.Kubeconfig}
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		return string(output), fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, &stderr)
	}
	return string(output), nil
}
