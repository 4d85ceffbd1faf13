package policy

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestEntriesOverlapIfTheyCanMeanOneMachine(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"kubevirt: {virtualMachine: web}", "kubevirt: {virtualMachine: web}"}:                                  true,
		{"kubevirt: {virtualMachine: web-3}", "kubevirt: {pool: web}"}:                                          true,
		{"kubevirt: {virtualMachine: web-3}", "kubevirt: {virtualMachine: web-4}"}:                              false,
		{"kubevirt: {virtualMachine: web}", "kubevirt: {pool: web}"}:                                            false,
		{"kubevirt: {virtualMachine: web}", "xen: {domain: web}"}:                                               false,
		{"xen: {domain: b}", "{xen: {domain: a}, replicas: {standby: [b]}}"}:                                    true,
		{"kubevirt: {pool: web}", "{kubevirt: {virtualMachine: spare}, replicas: {standby: [web-0, another]}}"}: true,
	} {
		a, b := decode[v1alpha1.VM](t, pair[0]), decode[v1alpha1.VM](t, pair[1])
		if Overlap(a, b) != want || Overlap(b, a) != want {
			t.Errorf("%q: want %v either way", pair, want)
		}
	}
}

func TestAnInvalidApplicationIsRejectedAlone(t *testing.T) {
	cluster := decode[v1alpha1.VMCluster](t, "spec: {interval: 90s, vms: [{name: db, kubevirt: {pool: db}}]}")
	const connections = "preset: mysql/max_connections, min: 10, max: 99"
	for parameters, want := range map[string]string{
		"{" + connections + ", live: {mysql: {}}}":              "",
		"{" + connections + ", live: {mysql: {host: db.shop}}}": "each must be asked",
		"{" + connections + ", effectiveValue: up}":             "each must be asked",
		"{" + connections + "}, {name: twin, min: 1, max: 9, configMap: {name: app-tuned, key: tuned.cnf, path: Max-Connections}}": "both set",
	} {
		app := decode[v1alpha1.AppTuning](t,
			"{metadata: {name: app}, spec: {vms: [db], slo: {maxErrorRatio: 1%}, parameters: ["+parameters+"]}}")
		resolved, invalid := Resolve(&cluster, []v1alpha1.AppTuning{app})
		if invalid != nil {
			t.Fatal(invalid)
		}
		if why := resolved.Apps[0].Fault; (why == nil) != (want == "") ||
			why != nil && !strings.Contains(why.Message, want) {
			t.Errorf("%s: got %v, want %q", parameters, why, want)
		}
	}
}
