package kubevirt

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	promapi "github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/test/controlplane"
)

// exportUsage serves a VM whose two vCPUs are 20% and 60% busy and whose memory is 75% used, and an idle namesake.
func exportUsage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	now := time.Now().UnixMilli()
	for namespace, load := range map[string]float64{"shop": 1, "other": 0} {
		vm := fmt.Sprintf(`namespace=%q,name="web",node="a"`, namespace)
		for id, busy := range []float64{0.2, 0.6} {
			fmt.Fprintf(w, "kubevirt_vmi_vcpu_seconds_total{%s,id=\"%d\",state=\"running\"} %f %d\n", vm, id,
				load*busy*float64(now)/1000, now)
		}
		fmt.Fprintf(w, "kubevirt_vmi_memory_available_bytes{%s} 4000\nkubevirt_vmi_memory_usable_bytes{%[1]s} %f\n",
			vm, 4000-3000*load)
		fmt.Fprintf(w, "kubevirt_vmi_memory_unused_bytes{%s} 200\n", vm)
	}
}

func TestUsageQueriesOnPrometheus(t *testing.T) {
	t.Parallel()
	f := &fixture{T: t}
	exporter := httptest.NewServer(http.HandlerFunc(exportUsage))
	defer exporter.Close()
	prometheus, err := controlplane.StartPrometheus(t.Context(),
		controlplane.PrometheusOptions{Targets: []string{exporter.Listener.Addr().String()}})
	f.must(err)
	defer func() { f.must(prometheus.Stop()) }()
	connection, err := promapi.NewClient(promapi.Config{Address: prometheus.URL})
	f.must(err)
	ask := func(query v1alpha1.WindowedQuery, vm string) model.Vector {
		filled := strings.NewReplacer("$namespace", "shop", "$vm", vm, "$window", "2s").Replace(string(query))
		answer, _, _, err := promv1.NewAPI(connection).Query(t.Context(), filled, time.Now())
		f.must(err)
		return answer.(model.Vector)
	}
	queriesOf := func(version string) v1alpha1.UsageQueries {
		return (&state{
			installation: &virtv1.KubeVirt{Status: virtv1.KubeVirtStatus{ObservedKubeVirtVersion: version}},
		}).usageQueries()
	}

	current := queriesOf("v1.6.0")
	for query, want := range map[v1alpha1.WindowedQuery]float64{
		current.CPU: 0.4, current.Memory: 0.75, current.Cache: 0.2, queriesOf("v1.5.2").CPU: 0.0004,
		pastSize.CPU: 2, pastSize.Memory: 4000,
	} {
		f.eventually(fmt.Sprint(query, " gives ", want), func() bool {
			got := ask(query, "web")
			return len(got) == 1 && math.Abs(float64(got[0].Value)/want-1) < 0.01
		})
		if got := ask(query, "absent"); len(got) != 0 {
			t.Errorf("%s gives %v for a VM without series, want nothing", query, got)
		}
	}
}
