package lab

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

type relayTarget struct {
	address *url.URL
	token   string
}

// startRelay gives Prometheus a target before the manager has an address, or the scraper a token.
func (l *Lab) startRelay() string {
	proxy := &httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			target := l.relay.Load()
			request.Out.URL = new(*target.address)
			request.Out.Header.Set("Authorization", "Bearer "+target.token)
		},
		Transport:    &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
		ErrorHandler: func(reply http.ResponseWriter, _ *http.Request, _ error) { reply.WriteHeader(http.StatusBadGateway) },
	}
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if l.relay.Load() != nil {
			proxy.ServeHTTP(reply, request)
		}
	}))
	l.Defer(func() error { server.Close(); return nil })
	return server.Listener.Addr().String()
}

// aimRelay scrapes under the account that the chart makes for its ServiceMonitor.
func (l *Lab) aimRelay(ctx context.Context) error {
	rendered, err := l.Helm(ctx, "template", Release, "charts/cotuner", "--namespace", Namespace,
		"--set", "monitoring.serviceMonitor.enabled=true", "--show-only", "templates/monitoring.yaml")
	if err != nil {
		return err
	}
	// No Prometheus Operator runs here.
	builtIn := slices.DeleteFunc(strings.Split(rendered, "\n---\n"), func(document string) bool { return strings.Contains(document, "kind: ServiceMonitor") })
	if err := l.Apply(ctx, strings.Join(builtIn, "\n---\n")); err != nil {
		return err
	}
	if l.scraperToken, err = l.Token(ctx, Namespace, Release+"-scraper"); err != nil {
		return err
	}
	return l.followManager()
}

// followManager points the relay at the manager's present run, once there is a token to scrape it with.
func (l *Lab) followManager() error {
	address, err := url.Parse(l.MetricsURL)
	if err == nil && l.scraperToken != "" {
		l.relay.Store(&relayTarget{address, l.scraperToken})
	}
	return err
}

// CheckDashboard waits until every query of the chart's dashboard gives a number for one VMCluster,
// and returns how many there are. It needs Options.ScrapeManager.
func (l *Lab) CheckDashboard(ctx context.Context, namespace, cluster string, timeout time.Duration) (int, error) {
	queries, err := l.dashboardQueries()
	if err != nil {
		return 0, err
	}
	client, err := api.NewClient(api.Config{Address: l.PrometheusURL})
	if err != nil {
		return 0, err
	}
	variables := strings.NewReplacer("$namespace", namespace, "$vmcluster", cluster, "$__range", "6h")
	for _, query := range queries {
		if err := l.Wait(ctx, "data from "+query, timeout, func(ctx context.Context) (bool, error) {
			answer, _, _, err := promv1.NewAPI(client).Query(ctx, variables.Replace(query), time.Now())
			vector, _ := answer.(model.Vector)
			return len(vector) > 0 && !math.IsNaN(float64(vector[0].Value)), err
		}); err != nil {
			return 0, err
		}
	}
	return len(queries), nil
}

func (l *Lab) dashboardQueries() (queries []string, err error) {
	text, err := os.ReadFile(filepath.Join(l.root, "charts", "cotuner", "monitoring", "dashboard.json"))
	if err != nil {
		return nil, err
	}
	var dashboard struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal(text, &dashboard); err != nil {
		return nil, fmt.Errorf("the dashboard: %w", err)
	}
	for _, variable := range dashboard.Templating.List {
		if arguments, listsValues := strings.CutPrefix(variable.Query, "label_values("); listsValues {
			series, label, _ := strings.Cut(strings.TrimSuffix(arguments, ")"), ", ")
			queries = append(queries, fmt.Sprintf("count by (%s) (%s)", label, series))
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	return queries, nil
}
