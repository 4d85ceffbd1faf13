package controlplane

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

func TestPrometheusKeepsTheTargetsLabelsAndLeavesNothing(t *testing.T) {
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, "answer{job=\"own\"} 42\n")
	}))
	defer target.Close()
	server, err := StartPrometheus(t.Context(), PrometheusOptions{Targets: []string{target.Listener.Addr().String()}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop() })
	client, err := api.NewClient(api.Config{Address: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	err = wait.PollUntilContextTimeout(t.Context(), pollInterval, readyTimeout, true,
		func(ctx context.Context) (bool, error) {
			value, _, _, err := promv1.NewAPI(client).Query(ctx, `answer{job="own"}`, time.Now())
			return err == nil && strings.Contains(value.String(), "=> 42 "), err
		})
	if err != nil {
		t.Fatalf("no sample with the target's own job label: %v", err)
	}

	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
	if answers(t.Context(), http.DefaultClient, server.URL+"/-/ready") {
		t.Error("the server still answers after Stop")
	}
	if _, err := os.Stat(server.dir); !os.IsNotExist(err) {
		t.Errorf("its folder is still there: %v", err)
	}
}

func TestPrometheusThatCannotStartSaysWhy(t *testing.T) {
	_, err := StartPrometheus(t.Context(), PrometheusOptions{Flags: []string{"--no-such-flag"}})
	if err == nil || !strings.Contains(err.Error(), "no-such-flag") {
		t.Fatalf("got %v, want the server's own complaint", err)
	}
}
