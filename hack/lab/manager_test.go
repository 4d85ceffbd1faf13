package lab

import (
	"context"
	"crypto/tls"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/hack/standin"
)

// The demo runs the manager with the default rights. This is the narrowest install.
func TestConfinedManager(t *testing.T) {
	ctx, l := forTest(t, func(ctx context.Context) (*Lab, error) {
		return assemble(func(l *Lab) error {
			l.binary = filepath.Join(l.Dir, "cotuner")
			if output, err := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", l.binary, l.root).CombinedOutput(); err != nil {
				t.Logf("go build:\n%s", output)
				return err
			}
			return l.startAll(ctx, Options{KubeVirt: &standin.Options{}, Set: []string{"namespaces={default}"}})
		})
	})
	kubectl := func(args ...string) {
		t.Helper()
		_, err := l.Kubectl(ctx, args...)
		check(t, err)
	}
	kubectl("apply", "--kustomize=config/samples")
	kubectl("patch", "vmcluster", "shop", "--namespace=shop", "--type=merge", `--patch={"spec": {"interval": "1s"}}`)
	kubectl("create", "serviceaccount", "scraper")
	checkMetrics(ctx, t, l, "", http.StatusUnauthorized)
	token, err := l.Token(ctx, "default", "scraper")
	checkMetrics(ctx, t, l, must(t, token, err), http.StatusForbidden)

	var cluster v1alpha1.VMCluster
	key := client.ObjectKey{Namespace: "shop", Name: "shop"}
	check(t, l.Client.Get(ctx, key, &cluster))
	if len(cluster.Status.Conditions) > 0 {
		t.Errorf("the manager worked outside its namespaces: %v", cluster.Status.Conditions)
	}

	kubectl("create", "clusterrolebinding", "scraper", "--clusterrole=cotuner-metrics-reader", "--serviceaccount=default:scraper")
	check(t, l.InstallChart(ctx, "namespaces={default,shop}", "prometheus.sources.default.url="+l.PrometheusURL))
	check(t, l.RestartManager(ctx))
	checkMetrics(ctx, t, l, token, http.StatusOK)
	check(t, l.Wait(ctx, "the sizes of the VMs", 3*time.Minute, func(ctx context.Context) (bool, error) {
		err := l.Client.Get(ctx, key, &cluster)
		return cluster.Status.Allocated != nil && cluster.Status.Allocated.CPU.Value() == 9, err
	}))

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
