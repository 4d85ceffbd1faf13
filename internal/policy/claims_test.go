package policy

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"cotuner.io/cotuner/api/v1alpha1"
)

func TestTwoJVMsOfOneScriptShareNoClaim(t *testing.T) {
	heapAt := func(path string) []string {
		return AppClaims(&v1alpha1.AppTuning{Spec: v1alpha1.AppTuningSpec{
			VMs: []string{"vm"},
			Parameters: []v1alpha1.Parameter{{
				Preset: "jvm/heap", Min: new(intstr.Parse("1Gi")), Max: new(intstr.Parse("2Gi")),
				ConfigMap: &v1alpha1.ConfigMapTarget{Name: "c", Key: "env.sh", Path: path},
			}},
		}})
	}
	server, tool := heapAt(`SERVER=.*-Xmx(\w+)`), heapAt(`TOOL=.*-Xmx(\w+)`)
	if len(server) < 2 || slices.ContainsFunc(server, func(claim string) bool { return slices.Contains(tool, claim) }) {
		t.Errorf("one claims %q, and the other %q", server, tool)
	}
}
