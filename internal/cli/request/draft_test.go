package request

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy"
)

// draft approves db on Monday at noon, under a policy with more in its spec.
func draft(t *testing.T, spec string) *Draft {
	t.Helper()
	var object v1alpha1.VMCluster
	var app v1alpha1.AppTuning
	if err := yaml.UnmarshalStrict([]byte(`{spec: {interval: 90s, vms: [{name: db, xen: {domain: db}}], `+spec+`},
status: {vms: [{name: db, current: {cpu: 4, memory: 8Gi}, recommended: {cpu: 2, memory: 2304Mi}, method: Restart}]}}`),
		&object); err != nil {
		t.Fatal(err)
	}
	if err := yaml.UnmarshalStrict([]byte(`{metadata: {name: store}, spec: {vms: [db],
slo: {responseTime: 1s, maxErrorRatio: 1%}, parameters: [{name: threads, min: 1, max: 99,
configMap: {name: settings, key: a.properties, path: threads}, live: {http: {port: 80, path: /threads}}}]},
status: {parameters: [{name: threads, current: "50", recommended: "20"}]}}`), &app); err != nil {
		t.Fatal(err)
	}
	cluster, invalid := policy.Resolve(&object, []v1alpha1.AppTuning{app})
	if invalid != nil || cluster.Apps[0].Fault != nil {
		t.Fatal(invalid, cluster)
	}
	d, err := New(cluster, v1alpha1.Request{
		Action: v1alpha1.RequestApprove, VM: "db", Time: metav1.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC),
	})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestAVMsApprovalHasItsExactSizeAndTheParametersOnIt(t *testing.T) {
	want := []v1alpha1.Change{
		{Target: "db", From: "4 CPU, 8Gi", To: "2 CPU, 2304Mi", Method: v1alpha1.MethodRestart},
		{Target: "store/threads", From: "50", To: "20"},
	}
	if diff := cmp.Diff(want, draft(t, "").Changes); diff != "" {
		t.Error(diff)
	}
}

func TestAnApprovalSaysWhenItCanBeCarriedOut(t *testing.T) {
	const nightly = `restartWindow: {schedule: "0 3 * * *", duration: 1h}`
	const freeze = `, freezes: [{name: sale, start: "2030-03-05T00:00:00Z", end: "2030-03-07T00:00:00Z"}]`
	for spec, want := range map[string]string{
		"":               "never, without spec.restartWindow",
		nightly:          "opens on Tue 5 Mar 03:00 UTC",
		nightly + freeze: "opens on Thu 7 Mar 03:00 UTC",
		`restartWindow: {schedule: "0 12 * * *", duration: 1h}`: "now",
		`restartWindow: {schedule: "0 3 1 * *", duration: 1h}`:  "it expires first",
	} {
		var out strings.Builder
		draft(t, spec).Write(&out)
		if strings.Count(out.String(), want) != 2 || !strings.Contains(out.String(), "by a restart") {
			t.Errorf("with %s, want %q in:\n%s", spec, want, &out)
		}
	}
}
