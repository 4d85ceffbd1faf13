package telemetry

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"cotuner.io/cotuner/internal/platform/xen/protocol"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile("../../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestDocsAndChartAgreeWithTheMetrics(t *testing.T) {
	descs := make(chan *prometheus.Desc)
	go func() {
		ctrlmetrics.Registry.(prometheus.Collector).Describe(descs)
		close(descs)
	}()
	page := read(t, "docs/metrics.md")
	known := []string{
		protocol.MetricCPUUsed, protocol.MetricCPUAllowed, protocol.MetricMemory,
		protocol.MetricCPUSize, protocol.MetricMemorySize,
	}
	described := regexp.MustCompile(`fqName: "(cotuner_\w+)", help: "(.*?)", .*variableLabels: \{(.*)\}\}`)
	for desc := range descs {
		parts := described.FindStringSubmatch(desc.String())
		if parts == nil {
			continue
		}
		known = append(known, parts[1])
		if row := fmt.Sprintf("| `%s` | %s | %s |", parts[1], strings.ReplaceAll(parts[3], ",", ", "),
			parts[2]); !strings.Contains(
			page,
			row,
		) {
			t.Errorf("docs/metrics.md lacks the row\n%s", row)
		}
	}

	alerts := read(t, "charts/cotuner/monitoring/alerts.yaml")
	for _, name := range regexp.MustCompile(`cotuner_\w+`).FindAllString(page+alerts+read(t, "charts/cotuner/monitoring/dashboard.json"), -1) {
		if !slices.Contains(known, strings.TrimSuffix(name, "_bucket")) {
			t.Errorf("there is no metric %s", name)
		}
	}
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(alerts, -1) {
		if !strings.Contains(page, "| `"+alert[1]+"` |") {
			t.Errorf("docs/metrics.md lacks the alert %s", alert[1])
		}
	}
}
