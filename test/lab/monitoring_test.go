package lab

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const allMonitoring = "monitoring.serviceMonitor.enabled=true,monitoring.alerts.enabled=true,monitoring.dashboard.enabled=true"

func TestServiceMonitorFindsTheServicesAndItsToken(t *testing.T) {
	objects := renderChart(t, allMonitoring+",xenAgent.enabled=true,monitoring.serviceMonitor.labels.release=prom")
	monitor := typed[struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			Selector  metav1.LabelSelector `json:"selector"`
			Endpoints []struct {
				Port          string `json:"port"`
				HonorLabels   bool   `json:"honorLabels"`
				Authorization struct {
					Credentials corev1.SecretKeySelector `json:"credentials"`
				} `json:"authorization"`
			} `json:"endpoints"`
		} `json:"spec"`
	}](t, objects, "ServiceMonitor/cotuner")
	endpoint := monitor.Spec.Endpoints[0]
	if monitor.Metadata.Labels["release"] != "prom" || !endpoint.HonorLabels {
		t.Errorf("ServiceMonitor = %+v", monitor)
	}
	for _, name := range []string{"cotuner-metrics", "cotuner-xen-agent"} {
		service := typed[corev1.Service](t, objects, "Service/"+name)
		if !labels.SelectorFromSet(monitor.Spec.Selector.MatchLabels).Matches(labels.Set(service.Labels)) || service.Spec.Ports[0].Name != endpoint.Port {
			t.Errorf("Service %s is not scraped", name)
		}
	}
	secret := typed[corev1.Secret](t, objects, "Secret/"+endpoint.Authorization.Credentials.Name)
	typed[corev1.ServiceAccount](t, objects, "ServiceAccount/"+secret.Annotations[corev1.ServiceAccountNameKey])
	if dashboard := typed[corev1.ConfigMap](t, objects, "ConfigMap/cotuner-dashboard"); !json.Valid([]byte(dashboard.Data["cotuner.json"])) {
		t.Error("the dashboard is not JSON")
	}
}

func TestAlertRules(t *testing.T) {
	l := offline(t)
	_, err := l.run(t.Context(), "", "promtool", "test", "rules", "test/lab/testdata/alerts_test.yaml")
	check(t, err)

	rendered, err := l.Helm(t.Context(), "template", "other", "charts/cotuner", "--set", allMonitoring)
	rules, err := json.Marshal(parse(t, must(t, rendered, err))["PrometheusRule/other-cotuner"].Object["spec"])
	if text := string(must(t, rules, err)); !strings.Contains(text, `\"other-cotuner-metrics\"`) || strings.Contains(text, `\"cotuner-metrics\"`) {
		t.Errorf("the rules do not select the release's own job: %s", text)
	}
	path := filepath.Join(l.Dir, "rules.json")
	check(t, os.WriteFile(path, rules, 0o600))
	_, err = l.run(t.Context(), "", "promtool", "check", "rules", path)
	check(t, err)
}

func TestMonitoringNeedsMetrics(t *testing.T) {
	if _, err := template(t, allMonitoring+",metrics.enabled=false"); err == nil || !strings.Contains(err.Error(), "need metrics.enabled") {
		t.Errorf("error = %v", err)
	}
}
