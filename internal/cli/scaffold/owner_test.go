package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform/kubevirt"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func clusterOf(t *testing.T, objects ...client.Object) client.Client {
	t.Helper()
	scheme := runtime.NewScheme()
	must(t, errors.Join(kubevirt.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).Build()
}

func running(namespace, name, app string) client.Object {
	vm := standin.NewVM(namespace, name, resources.Size{CPU: 2000, Memory: 2048})
	vm.Status.Created = true
	if app != "" {
		vm.Labels = map[string]string{"app": app}
	}
	return vm
}

// holding returns a real Prometheus with a histogram for each set of labels.
func holding(t *testing.T, series ...string) *prometheus.Source {
	t.Helper()
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		for _, labels := range series {
			fmt.Fprintf(w, "http_request_duration_seconds_bucket{%s,le=\"+Inf\"} 1\n", labels)
		}
	}))
	t.Cleanup(exporter.Close)
	server, err := controlplane.StartPrometheus(t.Context(),
		controlplane.PrometheusOptions{Targets: []string{exporter.Listener.Addr().String()}})
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	source, err := prometheus.NewSource("default", server.URL, http.DefaultTransport)
	must(t, err)
	query := prometheus.Query{Text: "count(http_request_duration_seconds_bucket)", Window: time.Minute}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if _, err = source.Value(t.Context(), query, time.Now()); err == nil {
			break
		}
	}
	must(t, err)
	return source
}

func TestALatencyIsAttachedOnlyToItsOwnApplication(t *testing.T) {
	source := holding(t,
		`namespace="many",app="shop1"`, `namespace="many",app="shop2"`, `namespace="many",service="checkout"`,
		`namespace="many",pod="virt-launcher-lone-x7k2p"`, `namespace="two",app="shop1"`, `namespace="one",app="store"`)
	api := clusterOf(t,
		running("many", "a", "shop1"), running("many", "b", "shop1"), running("many", "c", "shop2"),
		running("many", "redis", "redis"), running("many", "pay", ""), running("many", "lone", ""),
		&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: "many", Name: "checkout"},
			Spec:       corev1.ServiceSpec{Selector: map[string]string{"vm.kubevirt.io/name": "pay"}},
		},
		running("two", "web", "shop1"), running("two", "redis", "redis"),
		running("one", "shop-web", ""), running("one", "shop-db", ""))
	for name, test := range map[string]struct {
		options              Options
		selector             string
		own, question, noted string
	}{
		"by its label":   {options: Options{Namespace: "many"}, selector: "app=shop1", own: `"many", app="shop1"}`},
		"by its Service": {options: Options{Namespace: "many", VMs: []string{"pay"}}, own: `service="checkout"}`},
		"by its pod":     {options: Options{Namespace: "many", VMs: []string{"lone"}}, own: `launcher-lone-`},
		"the only one":   {options: Options{Namespace: "one"}, own: `{namespace="one"}`, noted: "is taken to be"},
		"with none":      {options: Options{Namespace: "many"}, selector: "app=redis", question: `app="NAME"`},
		"a neighbour's":  {options: Options{Namespace: "two"}, selector: "app=redis", question: "may be of other VMs"},
		"several":        {options: Options{Namespace: "many"}, question: "run init for each"},
		"one SLO":        {options: Options{Namespace: "two", SLO: time.Second}, question: "run init for each"},
		"two of its own": {options: Options{Namespace: "many", VMs: []string{"a", "c"}}, question: "both "},
		"half of a name": {options: Options{Namespace: "many", VMs: []string{"a", "redis"}}, question: "VMs too"},
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			test.options.Name = "draft"
			test.options.Selector, err = labels.Parse(test.selector)
			must(t, err)
			draft, err := New(t.Context(), api, test.options)
			must(t, err)
			err = draft.Measure(t.Context(), source, Series{})
			if test.question != "" {
				if err == nil || !strings.Contains(err.Error(), test.question) || draft.Requests != nil {
					t.Fatalf("got %+v, %v", draft.Requests, err)
				}
				return
			}
			var text bytes.Buffer
			must(t, errors.Join(err, draft.Write(&text)))
			noted := strings.Contains(text.String(), test.noted) && (test.noted == "") == (draft.Assumed == "")
			if !noted || !strings.Contains(draft.Requests.ResponseTime, test.own) {
				t.Errorf("the draft is:\n%s", &text)
			}
		})
	}
}
