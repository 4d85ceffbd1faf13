package controllers_test

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy"
)

func TestDefaultsAreSafe(t *testing.T) {
	s := newNamespace(t)
	s.cluster.Spec.Interval, s.cluster.Spec.Settle, s.cluster.Spec.History = nil, nil, v1alpha1.History{}
	s.create(&s.cluster, &s.app)
	spec := s.cluster.Spec
	if spec.Mode != v1alpha1.ModeRecommend || spec.Strategy != v1alpha1.StrategyHybrid || spec.Goal != v1alpha1.GoalEfficiency ||
		spec.OnDelete != v1alpha1.OnDeleteKeep || spec.Interval.Seconds() != 90 ||
		spec.RestartWindow != nil ||
		spec.Placement != nil ||
		spec.History.Required != "7d" {
		t.Errorf("got %+v", spec)
	}
	if slo := s.app.Spec.SLO; slo.MaxErrorRatio != "1%" || slo.Weight != 1 {
		t.Errorf("got %+v", slo)
	}
}

func TestRequiredHistoryIsWrittenAsInPrometheus(t *testing.T) {
	s := newNamespace(t)
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"0s": 0, "0": 0, "7d": 7 * day, "168h": 7 * day, "168h0m0s": 7 * day, "1d12h": 36 * time.Hour,
		"4w": 28 * day, "672h": 28 * day, "90m500ms": 90*time.Minute + 500*time.Millisecond,
	} {
		object := s.cluster.DeepCopy()
		object.Namespace, object.Spec.History.Required = s.namespace, text
		s.must(api.Create(t.Context(), object, client.DryRunAll))
		if cluster, invalid := policy.Resolve(object, nil); invalid != nil || cluster.RequiredHistory != want {
			t.Errorf("%s: got %+v, %v; want %s", text, cluster, invalid, want)
		}
	}
}

// What the API server lets through must also decode, or one bad object would stop the operator's watch of all.
func TestTheAPIServerRefusesMistakes(t *testing.T) {
	s := newNamespace(t)
	freeze := func(start, end string) string {
		return `freezes: [{name: sale, start: "` + start + `", end: "` + end + `"}]`
	}
	for _, c := range []struct{ base, old, mistake, want string }{
		{clusterYAML, `interval: 1500ms`, `interval: "90"`, "such as 90s"},
		{clusterYAML, `interval: 1500ms`, `interval: 1d`, "such as 90s"},
		{clusterYAML, `interval: 1500ms`, `interval: 99999999999h`, "such as 90s"},
		{clusterYAML, `settle: 300ms`, `settle: 2s`, "shorter than interval"},
		{clusterYAML, `settle: 300ms`, `mode: auto`, `"Recommend", "Auto"`},
		{clusterYAML, `required: 0s`, `required: 29d`, "from 0s to 28d"},
		{clusterYAML, `required: 0s`, `required: 4w1s`, "from 0s to 28d"},
		{clusterYAML, `required: 0s`, `required: 673h`, "from 0s to 28d"},
		{clusterYAML, `required: 0s`, `required: 99999999999999999999d`, "from 0s to 28d"},
		{clusterYAML, `required: 0s`, `required: 1.5d`, "whole units"},
		{clusterYAML, `required: 0s`, `required: 1h2d`, "such as 7d"},
		{clusterYAML, `required: 0s`, `required: -1h`, "such as 7d"},
		{clusterYAML, `required: 0s`, `required: "7"`, "such as 7d"},
		{clusterYAML, `required: 0s`, `required: ""`, "such as 7d"},
		{clusterYAML, `required: 0s`, `required: 7`, "must be of type string"},
		{clusterYAML, `settle: 300ms`, freeze("2030-11-29T00:00:00Z", "2030-11-28T00:00:00Z"), "start must be before end"},
		{clusterYAML, `settle: 300ms`, freeze("2030-11-29", "2030-12-02T00:00:00Z"), "start"},
		{clusterYAML, `settle: 300ms`, freeze("2030-11-29t00:00:00z", "2030-12-02T00:00:00Z"), "start"},
		{clusterYAML, `settle: 300ms`, freeze("2030-11-29T00:00:00Z", "2030-11-31T00:00:00Z"), "end"},
		{clusterYAML, `settle: 300ms`, freeze("2030-11-29T00:00:00Z", "2030-12-02T00:00:00+99:00"), "end"},
		{clusterYAML, `memory: 10Gi`, `memory: 10`, "give a unit"},
		{clusterYAML, `min: 1Gi`, `min: 512m`, "give a unit"},
		{clusterYAML, `min: 1Gi`, `min: 1GB`, "memory.min"},
		{clusterYAML, `min: 1Gi`, `min: "1e9"`, "memory.min"},
		{clusterYAML, `min: "1"`, `min: 6`, "min must not be above max"},
		{clusterYAML, `max: "4"`, `max: 4000`, "1024 cores"},
		{clusterYAML, `name: db`, `name: web`, "Duplicate"},
		{clusterYAML, `{virtualMachine: web}`, `{virtualMachine: web, pool: web}`, "exactly one of virtualMachine, pool and selector"},
		{clusterYAML, `kubevirt: {virtualMachine: web}, `, ``, "exactly one of kubevirt and xen"},
		{clusterYAML, `{virtualMachine: web}`, `{virtualMachine: web}, replicas: {min: 1, max: 2}`, "a pool or a standby list"},
		{clusterYAML, `{virtualMachine: web}`, `{pool: web}, replicas: {min: 1, max: 2, standby: [b]}`, "a pool or a standby list"},
		{clusterYAML, `{virtualMachine: web}`, `{pool: web}, replicas: {min: 3, max: 2}`, "min must not be above max"},
		{clusterYAML, `{virtualMachine: web}`, `{virtualMachine: web}, replicas: {min: 1, max: 3, standby: [b]}`, "standby machines plus one"},
		{clusterYAML, `{virtualMachine: web}`, `{virtualMachine: 'web"} or up{a="'}`, "virtualMachine"},
		{appYAML, `responseTime: 200ms`, `responseTime: "200"`, "such as 200ms"},
		{appYAML, `responseTime: 200ms`, `responseTime: 200ms, maxErrorRatio: "0.01"`, "such as 0.5%"},
		{appYAML, `[$window]`, `[5m]`, "must use $window"},
		{appYAML, `vm: web`, `vm: cache`, "must be one of spec.vms"},
		{appYAML, `    min: 50` + "\n", ``, "both min and max"},
		{appYAML, `min: 50`, `min: 5000000000`, "in quotes"},
		{appYAML, `step: 25`, `live: {tomcat: {}, mysql: {}}`, "exactly one of"},
		{appYAML, `step: 25`, `live: {postgresql: {}, redis: {}}`, "exactly one of"},
		{appYAML, `step: 25`, `live: {postgresql: {database: "a\0options"}}`, "database"},
		{appYAML, `key: tuned.properties, `, ``, "name and key together"},
	} {
		var object unstructured.Unstructured
		kind := map[string]string{clusterYAML: "VMCluster", appYAML: "AppTuning"}[c.base]
		s.must(
			yaml.Unmarshal(
				[]byte("apiVersion: cotuner.io/v1alpha1\nkind: "+kind+strings.Replace(c.base, c.old, c.mistake, 1)),
				&object),
		)
		object.SetNamespace(s.namespace)
		if err := api.Create(t.Context(), &object, client.DryRunAll); err == nil ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.mistake, err, c.want)
		}
	}
}
