package cli

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/check"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

func TestCheckPassesTheSampleAndWritesNothing(t *testing.T) {
	t.Parallel()
	edited := sample(t, "mode: Recommend", "mode: Auto", "min: 50", "min: 75")
	eventually(t, func() outcome { return inShop(t, edited, "check", "-n", "shop", "-f", "-") },
		"shop-db has 8 CPU, 8Gi", "query usage.cpu of shop-web gave", "query metrics.responseTime gave",
		"shop-web runs with 50",
		"-maxThreads=50\n", "+maxThreads=", "Faults: 0")
	eventually(t, func() outcome { return inShop(t, "", "check", "-n", "shop", "apptuning/storefront") }, "Faults: 0")

	var cluster v1alpha1.VMCluster
	var settings corev1.ConfigMap
	must(t, shop(t).Client.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: "shop"}, &cluster))
	must(t, shop(t).Client.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: "shop-settings"}, &settings))
	untouched := strings.Contains(settings.Data["tuned.properties"], "maxThreads=50\n")
	if cluster.Spec.Mode != v1alpha1.ModeRecommend || !untouched {
		t.Errorf("check changed the cluster: mode %s, file %q", cluster.Spec.Mode, settings.Data)
	}

	rival := sample(t, "name: shop\n", "name: rival\n", "{name: shop}", "{name: rival}", "name: storefront",
		"name: rival")
	inShop(t, rival, "check", "-n", "shop", "-f", "-").
		fails(t, "the older VMCluster shop also lists it", "the older AppTuning storefront also sets")
}

func TestCheckServesAUserWhoMayOnlyRead(t *testing.T) {
	t.Parallel()
	must(t, shop(t).Apply(t.Context(), `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
subjects: [{kind: User, name: reader}]
`))
	asReader := func(policy string) outcome {
		return inShop(t, policy, "check", "--as", "reader", "-n", "shop", "-f", "-")
	}
	eventually(t, func() outcome { return asReader(sample(t)) }, "+maxThreads=", "Faults: 0")
	asReader(sample(t, "min: 1Gi", "min: 1")).fails(t, "give a unit")
}

func TestTheConnectionCannotWrite(t *testing.T) {
	t.Parallel()
	c, err := (&kubeFlags{kubeconfig: shop(t).Kubeconfig}).connect()
	must(t, err)
	err = c.api.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "stray"},
	})
	if err == nil || !strings.Contains(err.Error(), "may only read") {
		t.Errorf("error = %v", err)
	}
}

const routedApp = `
---
apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata: {name: %[1]s}
spec:
  clusterRef: {name: routes}
  vms: [web]
  slo: {responseTime: 1s}
  metrics:
    responseTime: "vector(0.1) # $window"
    throughput: "vector(5) # $window"
    errorRatio: "vector(%[3]s) # $window"
  parameters:
  - {name: a, min: 1, max: 9, live: {http: {port: %[2]d, path: /%[1]s/a, secretRef: {name: login}}}}
  - {name: b, min: 1, max: 9, live: {http: {port: %[2]d, path: /%[1]s/b, secretRef: {name: login}}}}
`

const routedCluster = `
apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: routes}
spec:
  vms:
  - name: web
    kubevirt: {virtualMachine: web}
    cpu: {min: 1, max: 4}
    usage: {cpu: "vector(0.5) # $window", memory: "vector(0.5) # $window"}
`

func TestCheckOnlyReadsServersAndLogsInOnce(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	var refusing atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if requests.Add(1); request.Method != http.MethodGet {
			t.Errorf("the server got a %s", request.Method)
		}
		if refusing.Load() {
			reply.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(reply, 4)
	}))
	defer server.Close()
	vm := standin.NewVM("routes", "web", resources.Size{CPU: 1000, Memory: 1024}, standin.WithHostDisk())
	shared := map[string]string{v1alpha1.CredentialsLabel: "true"}
	populate(t, "routes", vm, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "routes", Name: "login", Labels: shared},
		StringData: map[string]string{"username": "tuner", "password": "hunter2"},
	})
	must(t, shop(t).KubeVirt.WaitReady(t.Context(), client.ObjectKey{Namespace: "routes", Name: "web"}))
	port := server.Listener.Addr().(*net.TCPAddr).Port
	run := func(errorRatio string, flags ...string) outcome {
		policy := routedCluster + fmt.Sprintf(routedApp, "one", port, errorRatio)
		policy += fmt.Sprintf(routedApp, "two", port, "0")
		arguments := []string{"check", "-n", "routes", "-f", "-", "--allow-local-targets"}
		return inShop(t, policy, append(arguments, flags...)...)
	}

	run("0").succeeds(t, "web runs with 4", "+5", "warning  VM web: web: a live resize or a move is",
		"give it shared disks")
	run("0", "--strict").fails(t, "Faults: 0, warnings: 1")
	inShop(t, routedCluster+"  mode: Auto\n  goal: Utilization\n", "check", "-n", "routes", "-f", "-").
		fails(t, "fault    VM web: web: a live resize")
	run("5").fails(t, "query metrics.errorRatio gave 5", "divide a percentage by 100")

	refusing.Store(true)
	requests.Store(0)
	refused := run("0", "-o", "json", "--ignore", "unauthorized").succeeds(t)
	var findings check.Findings
	must(t, json.Unmarshal([]byte(refused.out), &findings))
	warned := slices.ContainsFunc(findings, func(f check.Finding) bool {
		return f.Level == check.Warning && f.Reason == "Unauthorized"
	})
	if !warned || requests.Load() != 1 || strings.Contains(refused.String(), "hunter2") {
		t.Errorf("%d logins were tried for four parameters:\n%s", requests.Load(), refused)
	}
}

func TestCheckAsksARefusingPrometheusOnce(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		reply.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	inShop(t, "", "check", "-n", "shop", "--prometheus", server.URL).
		fails(t, "HTTP 401", "--prometheus-sources", "Faults: 1,")
	if requests.Load() != 1 {
		t.Errorf("Prometheus was asked %d times", requests.Load())
	}
}

// A test's API server proxies to no loopback address, so a server of the test's own stands for it.
func TestAServiceIsReachedThroughTheAPIServer(t *testing.T) {
	var path, token string
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		path, token = request.URL.Path, request.Header.Get("Authorization")
		fmt.Fprint(reply, `{"status": "success", "data": {"resultType": "scalar", "result": [1, "7"]}}`)
	}))
	defer server.Close()
	config := &rest.Config{Host: server.URL + "/prefix", BearerToken: "mine"}
	for address, want := range map[string]string{
		"http://prometheus.monitoring.svc:9090":             "monitoring/services/http:prometheus:9090/proxy",
		"https://mimir.obs.svc.cluster.local/../prometheus": "obs/services/https:mimir:443/proxy/prometheus",
	} {
		if _, proxied := throughProxy(address, config); !proxied {
			t.Fatalf("%s is not taken for a Service", address)
		}
		flags := &prometheusFlags{address: address}
		source, err := flags.source(t.Context(), &connection{config: config, unguarded: config}, "default")
		must(t, err)
		value, err := source.Value(t.Context(), prometheus.Query{Text: "1"}, metav1.Now().Time)
		want = "/prefix/api/v1/namespaces/" + want + "/api/v1/query"
		if err != nil || value != 7 || path != want || token != "Bearer mine" {
			t.Errorf("%s gave %v, %v from %s with %q; want %s", address, value, err, path, token, want)
		}
	}
}
