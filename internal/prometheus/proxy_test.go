package prometheus

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/test/controlplane"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestBehindAGateway(t *testing.T) {
	prometheus, err := url.Parse(startPrometheus(t, controlplane.PrometheusOptions{}))
	must(t, err)
	forward := http.StripPrefix("/prometheus", httputil.NewSingleHostReverseProxy(prometheus))
	gateway := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer rotated" || r.Header.Get("X-Scope-OrgID") != "shop":
			http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
		case r.FormValue("partial_response") != "false" || r.URL.Query().Get("dedup") != "true":
			w.WriteHeader(http.StatusBadRequest)
		case r.Method != http.MethodGet:
			w.WriteHeader(http.StatusMethodNotAllowed)
		default:
			forward.ServeHTTP(w, r)
		}
	})
	dir := t.TempDir()
	token := writeFile(t, dir, "token", secret)
	source := load(t, dir, "timeout: 2m, url: '"+gateway+"/prometheus/?dedup=true&partial_response=true', "+
		"authorization: {credentials_file: token}, http_headers: {X-Scope-OrgID: {values: [shop]}}")

	wantFault(t, askOne(t, source), fault.Unreachable, "HTTP 401")
	writeFile(t, dir, "token", "rotated\n")
	must(t, askOne(t, source))
	must(t, os.Remove(token))
	wantFault(t, askOne(t, source), fault.Unreachable, token)
}

// TestAnswersOfOtherServers plays what Thanos, Prometheus 3 and broken gateways send.
func TestAnswersOfOtherServers(t *testing.T) {
	for _, c := range []struct {
		name   string
		status int
		body   string
		kind   fault.Reason
		says   string
	}{
		{"hint", 200, `{` + one + `,"infos":["PromQL info: metric might not be a counter"]}`, "", ""},
		{"hint as a warning", 200, `{` + one + `,"warnings":["PromQL info: metric might not be a counter"]}`, "", ""},
		{"partial", 200, `{` + one + `,"warnings":["no store at ` + secret + `"]}`, fault.Partial, "incomplete"},
		{
			"partial and empty", 200,
			`{"status":"success","data":{"resultType":"vector","result":[]},"warnings":["x"]}`,
			fault.Partial, "incomplete",
		},
		{"partial from a VictoriaMetrics cluster", 200, `{"isPartial":true,` + one + `}`, fault.Partial, "partial"},
		{"whole from a VictoriaMetrics cluster", 200, `{"isPartial":false,` + one + `}`, "", ""},
		{
			"store down", 422, `{"status":"error","errorType":"execution","error":"rpc error: ` + secret + `"}`,
			fault.Unreachable, "stores",
		},
		{
			"refused", 400,
			`{"status":"error","errorType":"bad_data","error":"` + secret + `"}`, fault.BadQuery, "refused",
		},
		{
			"native histogram", 200,
			`{"status":"success","data":{"resultType":"vector","result":[{"metric":{},` +
				`"histogram":[1,{"count":"1","sum":"1"}]}]}}`, fault.BadQuery, "histogram",
		},
		{
			"huge", 200, `{"status":"success","data":"` + strings.Repeat("x", 2*maxAnswerBytes),
			fault.ManySeries, "larger than",
		},
		{"huge error page", 502, strings.Repeat("x", 2*maxAnswerBytes), fault.Unreachable, "HTTP 502"},
		{"login page", 200, "<html>" + secret, fault.Unreachable, "Prometheus API"},
		{"other JSON", 200, `{"token":"` + secret + `"}`, fault.Unreachable, "Prometheus API"},
		{"forbidden", 403, secret, fault.Unreachable, "tenant"},
		{"wrong path", 404, secret, fault.Unreachable, "/prometheus"},
		{"wrong scheme", 400, secret, fault.Unreachable, "scheme"},
		{"overloaded", 503, secret, fault.Unreachable, "HTTP 503"},
		{"redirect", 307, secret, fault.Unreachable, "not followed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			err := askOne(t, connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/api/v1/query" {
					t.Errorf("followed a redirect to %s", r.URL.Path)
				}
				w.Header().Set("Location", "/"+secret)
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			})))
			if c.kind == "" {
				must(t, err)
			} else {
				wantFault(t, err, c.kind, c.says)
			}
		})
	}
}

func TestServerThatDoesNotAnswer(t *testing.T) {
	released := make(chan struct{})
	defer close(released)
	silent := serve(t, func(http.ResponseWriter, *http.Request) { <-released })
	wantFault(t, askOne(t, load(t, t.TempDir(), "timeout: 50ms, url: '"+silent+"'")), fault.Unreachable, "in time")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := connect(t, silent).Value(cancelled, Query{Text: "1"}, time.Now())
	wantFault(t, err, fault.Unreachable, "cancelled")

	notHTTP := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprintln(connection, secret)
			connection.Close()
		}
	}))
	wantFault(t, askOne(t, connect(t, notHTTP.URL)), fault.Unreachable, "check")
	notHTTP.Close()
	wantFault(t, askOne(t, connect(t, notHTTP.URL)), fault.Unreachable, "connection refused")
}
