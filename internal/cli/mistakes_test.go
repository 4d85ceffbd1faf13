package cli

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

// The API server refuses these, so they never reach explain. Simulate must say what the server does.
func TestMistakesThatTheSchemaCatches(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ right, wrong, want string }{
		"memory with no unit": {
			"{min: 1Gi, max: 4Gi}", "{min: 1, max: 4}",
			"spec.vms[0].memory: must be from 64Mi to 64Ti; give a unit, such as 2Gi",
		},
		"memory in GB": {
			"{min: 1Gi, max: 4Gi}", "{min: 1Gi, max: 4GB}",
			`spec.vms[0].memory.max: Invalid value: "4GB": give a quantity, such as`,
		},
		"budget in GB": {"memory: 12Gi", "memory: 8GB", `spec.budget.memory: Invalid value: "8GB": give a quantity`},
		"mode twice":   {"  budget:", "  mode: Auto\n  budget:", "line 7: mode is already set on line 6; keep one"},
		"time with no unit": {
			"responseTime: 200ms", "responseTime: 200", "spec.slo.responseTime: give it a unit, as in 200ms",
		},
		"half a core": {
			`{min: "1", max: "4"}`, `{min: 0.5, max: "4"}`,
			"spec.vms[0].cpu.min: give a whole number, or put a quantity in quotes",
		},
		"min above max": {
			`{min: "1", max: "4"}`, `{min: "6", max: "4"}`,
			"spec.vms[0].cpu: min must not be above max; lower min or raise max",
		},
		"misspelt field": {"  budget:", "  budgets:", "spec.budgets: there is no such field; check its spelling"},
		"misspelt mode":  {"mode: Recommend", "mode: auto", `supported values: "Recommend", "Auto"`},
	} {
		t.Run(name, func(t *testing.T) {
			policy := sample(t, test.right, test.wrong)
			for _, result := range []outcome{
				inShop(t, policy, "check", "-n", "shop", "-f", "-"), execute(t, policy, "simulate", "-f", "-"),
			} {
				if result.fails(t, test.want); strings.Contains(result.String(), "<nil>") {
					t.Errorf("the cause comes with noise:\n%s", result)
				}
			}
		})
	}
}

func TestAResponseTimeInMinutesIsQuestioned(t *testing.T) {
	t.Parallel()
	const question = "is a response time of 200m meant as 200ms?"
	policy := sample(t, "responseTime: 200ms", "responseTime: 200m")
	inShop(t, policy, "check", "-n", "shop", "-f", "-", "--strict").fails(t, question)
	execute(t, policy, "simulate", "-f", "-", "--intervals", "2", "--history", "0").succeeds(t, question)
	inShop(t, "", "init", "-n", "shop", "--slo", "200m").fails(t, question)
}

func TestMistakesThatCheckAndExplainName(t *testing.T) {
	t.Parallel()
	const effective = `effectiveValue: app_setting{namespace="$namespace", vm="$vm", setting="maxThreads"}`
	mistakes := []struct{ name, right, wrong, cause, fix string }{
		{
			"wrong unit", "max: 650", "max: 650Mi", `max: "650Mi" is not a whole number`,
			"for a size or a duration, set type",
		},
		{
			"wrong VM name", "virtualMachine: shop-db", "virtualMachine: shop-bd", "there is no VirtualMachine shop-bd",
			"correct kubevirt.virtualMachine",
		},
		{"wrong entry name", "vms: [web, db]", "vms: [web, database]", `has no VM "database"`, "it has web, db"},
		{
			"query with no data", `code="200"`, `code="2OO"`, "query metrics.throughput: the query gave no data",
			"check its metric and label names",
		},
		{"min above max", "min: 50", "min: 700", "min 700 is above max 650", "lower min or raise max"},
		{
			"missing Secret", effective, "live: {tomcat: {port: 8081, secretRef: {name: manager}}}",
			"Secret manager does not exist", "create it with the label",
		},
		{
			"wrong cluster name", "clusterRef: {name: shop}", "clusterRef: {name: shops}",
			"VMCluster shops does not exist", "correct spec.clusterRef",
		},
	}
	for i, mistake := range mistakes {
		t.Run(mistake.name, func(t *testing.T) {
			t.Parallel()
			namespace, size := fmt.Sprint("mistake-", i), resources.Size{CPU: 1000, Memory: 1024}
			populate(t, namespace, standin.NewVM(namespace, "shop-web", size),
				standin.NewVM(namespace, "shop-db", size), &corev1.ConfigMap{
					ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "shop-settings"},
					Data:       map[string]string{"tuned.properties": "maxThreads=50\n"},
				})
			// These VMs have no workload, so they borrow the shop's series.
			policy := sample(t, append([]string{mistake.right, mistake.wrong}, quickly...)...)
			policy = strings.ReplaceAll(policy, `namespace="$namespace"`, `namespace="shop"`)
			must(t, shop(t).Apply(t.Context(), policy, "--namespace", namespace))
			eventually(t, func() outcome { return inShop(t, "", "explain", "-n", namespace) }, mistake.cause,
				mistake.fix)

			inShop(t, policy, "check", "-n", namespace, "-f", "-").fails(t, mistake.cause, mistake.fix)
			_, err := shop(t).Kubectl(t.Context(), "delete", "vmcluster", "shop", "--namespace", namespace)
			must(t, err)
		})
	}
}
