package cli

import (
	"strings"
	"testing"

	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

// borrowUsage gives every VM of a namespace's policy constant utilisation, as no workload runs on them.
func borrowUsage(t *testing.T, namespace string) {
	t.Helper()
	var cluster v1alpha1.VMCluster
	must(t, shop(t).Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: namespace}, &cluster))
	before := cluster.DeepCopy()
	for i, vm := range cluster.Spec.VMs {
		if vm.KubeVirt.Pool != "" {
			cluster.Spec.VMs[i].Replicas = &v1alpha1.Replicas{Min: 2, Max: 3}
		}
		cluster.Spec.VMs[i].Usage = &v1alpha1.UsageQueries{
			CPU: "vector(0.05) # $window", Memory: "vector(0.1) # $window",
		}
	}
	must(t, shop(t).Client.Patch(t.Context(), &cluster, client.MergeFrom(before)))
	_, err := shop(t).Kubectl(t.Context(), "patch", "vmcluster", namespace, "-n", namespace, "--type=merge",
		`--patch={"spec": {`+quick+`}}`)
	must(t, err)
}

func TestInitWithNoMetricsTunesByUtilisation(t *testing.T) {
	t.Parallel()
	size := resources.Size{CPU: 4000, Memory: 4096}
	populate(t, "mixed",
		standin.NewInstancetype("mixed", "small", resources.Size{CPU: 2000, Memory: 2048}),
		standin.NewInstancetype("mixed", "medium", size),
		standin.NewInstancetype("mixed", "huge", size.Times(8)),
		standin.NewInstancetype("mixed", "tiny", resources.Size{CPU: 1000, Memory: 1024}),
		standin.NewVM("mixed", "no", size), standin.NewVM("mixed", "a.b", size),
		standin.NewPool("mixed", "a-b", 2, size),
		standin.NewVM("mixed", "typed", size, standin.WithInstancetype("medium")),
		standin.NewVM("mixed", "off", size, standin.WithRunStrategy(virtv1.RunStrategyHalted)))
	draft := eventually(t, func() outcome { return inShop(t, "", "init", "-n", "mixed") },
		"goal: Utilization", "# Left out off: it is not running", `{virtualMachine: "no"}`, "{pool: a-b}",
		"name: a-b-2",
		"{virtualMachine: typed, instancetypes: [medium, small]}", `cpu: {min: "1", max: "8"}`,
		"memory: {min: 1Gi, max: 8Gi}", "give --histogram")
	inShop(t, "", "init", "-n", "mixed", "nope").fails(t, `no VM or pool "nope"; it has a-b, a.b`)
	inShop(t, "", "init", "-n", "mixed", "--histogram", "absent_seconds").fails(t, "no histogram")
	asJSON := inShop(t, "", "init", "-n", "mixed", "-o", "json").succeeds(t)
	must(t, shop(t).Apply(t.Context(), asJSON.out, "--dry-run=server"))
	_, commented, _ := strings.Cut(draft.out, "# ---\n")
	must(t, shop(t).Apply(t.Context(), strings.ReplaceAll("\n"+commented, "\n# ", "\n"), "--dry-run=server"))

	must(t, shop(t).Apply(t.Context(), draft.out))
	inShop(t, "", "init", "-n", "mixed").fails(t, "no VM is left to tune", "VMCluster mixed lists it")
	borrowUsage(t, "mixed")
	eventually(t, func() outcome { return inShop(t, "", "status", "-n", "mixed", "-o", "wide") }, "20 CPU, 20Gi",
		"waiting for you")
	inShop(t, "", "check", "-n", "mixed").succeeds(t, "2 replicas run or are starting, and up to 3 can")
	t.Run("export", testExportOfPoolsAndInstancetypes)
}

func TestInitCoversEveryNamespaceWithASelector(t *testing.T) {
	t.Parallel()
	for _, namespace := range []string{"estate-a", "estate-b"} {
		vm := standin.NewVM(namespace, "web", resources.Size{CPU: 2000, Memory: 2048})
		vm.Labels = map[string]string{"estate": "yes"}
		populate(t, namespace, vm)
	}
	scaffold := func(flags ...string) outcome {
		return inShop(t, "", append([]string{"init", "-A", "-l", "estate"}, flags...)...)
	}
	draft := scaffold().succeeds(t, "namespace: estate-a", "namespace: estate-b", "mode: Recommend")
	must(t, shop(t).Apply(t.Context(), scaffold("-o", "json").succeeds(t).out, "--dry-run=server"))
	must(t, shop(t).Apply(t.Context(), draft.out))
	eventually(t, func() outcome { return inShop(t, "", "status", "-n", "estate-b") }, "all-vms", "2 CPU, 2Gi")
	scaffold().fails(t, "namespace estate-a: no VM is left to tune")
	scaffold("web").fails(t, "not both")
}

func TestInitMeasuresTheApplication(t *testing.T) {
	t.Parallel()
	size := resources.Size{CPU: 2000, Memory: 2048}
	populate(t, "fresh", standin.NewVM("fresh", "web", size))
	scaffold := func() outcome { return inShop(t, "", "init", "-n", "fresh", "--matchers", `app="storefront"`) }
	draft := eventually(t, scaffold,
		"goal: Efficiency", "kind: AppTuning", "the last 5 minutes gave",
		`http_requests_total{app="storefront", code=~"5.."}`)
	must(t, shop(t).Apply(t.Context(), draft.out))
	borrowUsage(t, "fresh")
	eventually(t, func() outcome { return inShop(t, "", "check", "-n", "fresh") }, "query metrics.errorRatio gave",
		"Faults: 0")
	eventually(t, func() outcome { return inShop(t, "", "explain", "-n", "fresh", "-o", "yaml") }, "responseTime: ",
		"recommended:", "measured:")
}
