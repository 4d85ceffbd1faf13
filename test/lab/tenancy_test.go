package lab

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
)

// builtInWrites lists the kinds that the manifests let the holders of Kubernetes' own roles write.
func builtInWrites(t *testing.T, objects manifests) (kinds []string) {
	t.Helper()
	aggregated := 0
	for key, object := range objects {
		if !strings.Contains(fmt.Sprint(object.GetLabels()), "rbac.authorization.k8s.io/aggregate-to-") {
			continue
		}
		aggregated++
		for _, rule := range typed[rbacv1.ClusterRole](t, objects, key).Rules {
			if !slices.Equal(rule.Verbs, []string{"get", "list", "watch"}) {
				kinds = append(kinds, rule.Resources...)
			}
		}
	}
	if aggregated == 0 {
		t.Error("not even the view role is aggregated")
	}
	return kinds
}

func TestTheBuiltInRolesWritePoliciesOnlyUnderTenancy(t *testing.T) {
	text, err := offline(t).Kubectl(t.Context(), "kustomize", "config/default")
	for name, objects := range map[string]manifests{
		"kustomize":    parse(t, must(t, text, err)),
		"the defaults": renderChart(t, ""),
		"older values": renderChart(t, "tenancy=null"),
	} {
		if kinds := builtInWrites(t, objects); len(kinds) > 0 {
			t.Errorf("with %s, they may write %v", name, kinds)
		}
	}
	got := builtInWrites(t, renderChart(t, "tenancy.enabled=true"))
	if diff := cmp.Diff([]string{"apptunings", "vmclusters"}, got); diff != "" {
		t.Errorf("under tenancy (-want +got):\n%s", diff)
	}
}

func TestTheAdministratorsLeaveReachesTheManager(t *testing.T) {
	objects := renderChart(t,
		"tenancy.enabled=true,tenancy.placement={shop,billing},tenancy.networks.shop={192.0.2.0/24,2001:db8::/32}")
	args := managerPod(t, objects).Spec.Containers[0].Args
	got := slices.DeleteFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "--tenancy-") })
	want := []string{
		"--tenancy-placement=shop,billing",
		"--tenancy-network=shop=192.0.2.0/24",
		"--tenancy-network=shop=2001:db8::/32",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
