package lab

import (
	"context"
	"crypto/tls"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/test/standin"
)

// The demo runs the manager with the default rights. This is the narrowest install.
func TestConfinedManager(t *testing.T) {
	binary := builtBinary(t)
	ctx, l := forTest(t, func(ctx context.Context) (*Lab, error) {
		return assemble(func(l *Lab) error {
			l.binary = binary
			return l.startAll(ctx, Options{KubeVirt: &standin.Options{}, Set: []string{"namespaces={default}"}})
		})
	})
	kubectl(ctx, t, l, "apply", "--kustomize=config/samples")
	patchCluster(ctx, t, l, `{"interval": "1s"}`)
	kubectl(ctx, t, l, "create", "serviceaccount", "scraper")
	checkMetrics(ctx, t, l, "", http.StatusUnauthorized)
	token, err := l.Token(ctx, "default", "scraper")
	checkMetrics(ctx, t, l, must(t, token, err), http.StatusForbidden)

	var cluster v1alpha1.VMCluster
	check(t, l.Client.Get(ctx, sampleCluster, &cluster))
	if len(cluster.Status.Conditions) > 0 {
		t.Errorf("the manager worked outside its namespaces: %v", cluster.Status.Conditions)
	}

	kubectl(ctx, t, l, "create", "clusterrolebinding", "scraper", "--clusterrole=cotuner-metrics-reader", "--serviceaccount=default:scraper")
	check(t, l.InstallChart(ctx, "namespaces={default,shop}", "prometheus.sources.default.url="+l.PrometheusURL))
	check(t, l.RestartManager(ctx))
	checkMetrics(ctx, t, l, token, http.StatusOK)
	awaitCluster(ctx, t, l, "the sizes of the VMs", func(cluster v1alpha1.VMCluster) bool {
		return cluster.Status.Allocated != nil && cluster.Status.Allocated.CPU.Value() == 9
	})

	log, err := os.ReadFile(l.ManagerLog())
	if strings.Contains(string(must(t, log, err)), "is forbidden") {
		t.Error("the manager asked for something that its roles do not grant")
	}
}

func checkMetrics(ctx context.Context, t *testing.T, l *Lab, token string, want int) {
	t.Helper()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, l.MetricsURL, http.NoBody)
	check(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// The manager signs its own certificate.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	var got int
	err = l.Wait(ctx, "the metrics endpoint", 2*time.Minute, func(context.Context) (bool, error) {
		if response, err := transport.RoundTrip(request); err == nil {
			got = response.StatusCode
			return got == want, response.Body.Close()
		}
		return false, nil
	})
	if err != nil {
		t.Fatalf("got status %d, want %d: %v", got, want, err)
	}
}
