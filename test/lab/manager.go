package lab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/test/controlplane"
)

// StartManager does the kubelet's part for the chart's Deployment, and waits for its readiness probe.
func (l *Lab) StartManager(ctx context.Context) error {
	if l.manager != nil {
		return errors.New("the manager has already been started")
	}
	binary := l.binary
	if l.former != "" {
		binary = filepath.Join(l.former, "bin", "cotuner")
	}
	if _, err := os.Stat(binary); err != nil {
		return fmt.Errorf("run make build first: %w", err)
	}
	var deployment appsv1.Deployment
	if err := l.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: Release + "-manager"}, &deployment); err != nil {
		return err
	}
	pod := deployment.Spec.Template.Spec
	kubeconfig, kubeconfigErr := l.WriteKubeconfig(ctx, Namespace, pod.ServiceAccountName, l.Config.Host)
	sources, sourcesErr := l.mountSources(ctx, pod.Volumes[0].ConfigMap.Name)
	probes, probesErr := controlplane.ReserveAddress()
	metrics, metricsErr := controlplane.ReserveAddress()
	err := errors.Join(kubeconfigErr, sourcesErr, probesErr, metricsErr)
	if err != nil {
		return err
	}
	local := strings.NewReplacer(
		"$(POD_NAMESPACE)", Namespace,
		"=/etc/cotuner/sources", "="+sources,
		"=:8081", "="+probes,
		"=:8443", "="+metrics,
	)
	container := pod.Containers[0]
	var args []string
	for _, arg := range container.Args {
		args = append(args, local.Replace(arg))
	}
	args = append(args, "--kubeconfig="+kubeconfig)
	if l.manager, err = controlplane.StartProcess(l.ManagerLog(), binary, args...); err != nil {
		return err
	}
	l.MetricsURL = "https://" + metrics + "/metrics"
	if err := l.followManager(); err != nil {
		return err
	}
	return l.manager.WaitReady(ctx, http.DefaultClient, "http://"+probes+container.ReadinessProbe.HTTPGet.Path)
}

// mountSources writes out a ConfigMap and returns the folder.
func (l *Lab) mountSources(ctx context.Context, configMap string) (string, error) {
	var sources corev1.ConfigMap
	if err := l.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: configMap}, &sources); err != nil {
		return "", err
	}
	for name, content := range sources.Data {
		if err := os.WriteFile(filepath.Join(l.Dir, name), []byte(content), 0o600); err != nil {
			return "", err
		}
	}
	return l.Dir, nil
}

// StopManager ends the manager as the kubelet would, if it runs.
func (l *Lab) StopManager() {
	if l.manager != nil {
		l.manager.Stop()
		l.manager = nil
	}
}

// RestartManager replaces the manager with a new process.
func (l *Lab) RestartManager(ctx context.Context) error {
	l.StopManager()
	return l.StartManager(ctx)
}

// ManagerErr is not nil if the manager has exited without being stopped.
func (l *Lab) ManagerErr() error {
	if l.manager == nil {
		return nil
	}
	return l.manager.Err()
}

// ManagerLog is the path of the log of all the manager's runs.
func (l *Lab) ManagerLog() string { return filepath.Join(l.Dir, "manager.log") }
