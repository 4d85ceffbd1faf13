package explain

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/resources"
)

const clusterYAML = `
metadata: {name: shop, namespace: shop, generation: 2}
spec: {mode: Auto, goal: Efficiency, interval: 90s}
status:
  observedGeneration: 2
  intervals: 40
  allocated: {cpu: 8, memory: 8Gi}
  saved: {coreHours: "12.50", gibHours: "3.00"}
  conditions:
  - {type: Ready, status: "True", reason: Tuning}
  - {type: Settled, status: "True", reason: Settled, message: at rest, lastTransitionTime: "2030-01-01T10:00:00Z"}
  vms:
  - {name: web, replicas: 2, recommendedReplicas: 3, message: it needs a restart,
     current: {cpu: 4, memory: 4Gi}, recommended: {cpu: 1, memory: 2Gi}}
`

var noon = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)

func TestWhatIsSaidOfEachState(t *testing.T) {
	move := v1alpha1.Move{VM: "web", Machine: "web-1", From: "hot", To: "cool", Reason: "hot is at 93%"}
	for name, test := range map[string]struct {
		edit func(*v1alpha1.VMCluster, *v1alpha1.AppTuning)
		want []string
	}{
		"waiting for a restart": {func(*v1alpha1.VMCluster, *v1alpha1.AppTuning) {}, []string{
			"Now: VM web: it needs a restart", "recommended: 3 CPU, 6Gi", "2 (3 recommended)", "12.50 core-hours",
		}},
		"money": {func(c *v1alpha1.VMCluster, _ *v1alpha1.AppTuning) {
			c.Status.Prices, c.Status.Saved.Amount = price.Prices{Core: 30, GiB: 5, Currency: "EUR"}.Status(), "0.53"
			c.Status.Recommended = new(resources.Size{CPU: 1500, Memory: 138368}.Quantities())
			c.Status.Monthly = &v1alpha1.Monthly{
				Cost: "2800.00", Possible: v1alpha1.MonthlySaving{Amount: "1200.00", Scheduler: "300.00"},
				Saved: v1alpha1.MonthlySaving{Amount: "-30.00", Scheduler: "-3.00"},
			}
		}, []string{
			"recommended: 1.5 CPU, 135.13Gi", "2,800 EUR a month. A core costs 30 EUR", "the GiB's price is the default",
			"1,200 EUR a month; what the scheduler gets back is worth 300 EUR", "adds 30 EUR", "worth 0.53 EUR",
		}},
		"a restart in a pool": {func(c *v1alpha1.VMCluster, _ *v1alpha1.AppTuning) {
			c.Status.Decisions = []v1alpha1.Decision{{
				Time: metav1.NewTime(noon), Action: v1alpha1.ActionChange, Method: v1alpha1.MethodRestart,
				Target: "web", Machine: "web-1", From: "4 CPU, 4Gi", To: "1 CPU, 2304Mi",
			}}
		}, []string{"Change Restart web-1 (web) 4 CPU, 4Gi 1 CPU, 2.25Gi"}},
		"a planned move": {func(c *v1alpha1.VMCluster, _ *v1alpha1.AppTuning) {
			c.Spec.Mode, c.Status.Moves = v1alpha1.ModeRecommend, []v1alpha1.Move{move}
		}, []string{"set mode: Auto", "web-1 hot cool planned hot is at 93%"}},
		"a move under way": {func(c *v1alpha1.VMCluster, _ *v1alpha1.AppTuning) {
			c.Status.Moves = []v1alpha1.Move{move}
			c.Status.Moves[0].Started = &metav1.Time{Time: noon.Add(-40 * time.Second)}
		}, []string{"Now: moving web-1 from hot to cool", "moving for 40s"}},
		"never seen": {func(c *v1alpha1.VMCluster, _ *v1alpha1.AppTuning) {
			c.Status = v1alpha1.VMClusterStatus{ObservedGeneration: -1}
		}, []string{"check that the manager runs"}},
		"just created": {func(c *v1alpha1.VMCluster, _ *v1alpha1.AppTuning) {
			c.Status = v1alpha1.VMClusterStatus{ObservedGeneration: -1}
			c.ManagedFields = []metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: noon}}}
		}, []string{"Now: the operator has not seen it yet"}},
		"no longer measured": {func(_ *v1alpha1.VMCluster, a *v1alpha1.AppTuning) {
			a.Status.Measured.Time.Time = noon.Add(-time.Hour)
		}, []string{"OperatorSilent"}},
		"measured seldom, as scrapes are slow": {func(c *v1alpha1.VMCluster, a *v1alpha1.AppTuning) {
			c.Status.EffectiveInterval = &metav1.Duration{Duration: 510 * time.Second}
			a.Status.Measured.Time.Time = noon.Add(-8 * time.Minute)
		}, []string{"Now: VM web: it needs a restart"}},
	} {
		cluster := new(v1alpha1.VMCluster)
		if err := yaml.UnmarshalStrict([]byte(clusterYAML), cluster); err != nil {
			t.Fatal(err)
		}
		app := v1alpha1.AppTuning{
			Status: v1alpha1.AppTuningStatus{
				Measured: &v1alpha1.Measurement{Time: metav1.NewTime(noon.Add(-time.Minute))},
			},
		}
		test.edit(cluster, &app)
		var out strings.Builder
		Explain(manifest.Policy{Cluster: cluster, Apps: []v1alpha1.AppTuning{app}}, noon).Write(&out, 5)
		for _, want := range test.want {
			if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
				t.Errorf("%s: want %q in:\n%s", name, want, &out)
			}
		}
	}
}
