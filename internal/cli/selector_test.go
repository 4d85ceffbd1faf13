package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/explain"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

// idleSelector covers a namespace whose VMs have no workload, and so get constant utilisation.
const idleSelector = `
apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: all}
spec:
  goal: Utilization
  interval: 2s
  settle: 0s
  history: {required: 0s}
  vms:
  - name: all
    kubevirt: {selector: {}}
    relative: {cpu: {min: 50%, max: 200%}}
    usage: {cpu: "vector(0.05) # $window", memory: "vector(0.1) # $window"}
`

func TestEveryCommandCoversMoreSelectedVMsThanStatusHolds(t *testing.T) {
	const count = 132
	var vms []client.Object
	for i := range count {
		vms = append(vms, standin.NewVM("many", fmt.Sprintf("vm%03d", i), resources.Size{CPU: 2000, Memory: 128}))
	}
	vms[0].SetLabels(map[string]string{v1alpha1.OptOutKey: "tuning"})
	populate(t, "many", vms...)
	t.Cleanup(func() {
		_, err := shop(t).Kubectl(context.Background(), "delete", "vmclusters,virtualmachines", "--all", "-n", "many",
			"--wait=false")
		must(t, err)
	})
	run := func(args ...string) func() outcome {
		return func() outcome { return inShop(t, idleSelector, append(args, "-n", "many")...) }
	}
	checked := eventually(t, run("check", "-f", "-"), "they get vm000, vm001", "all 132 without an application",
		"only gets advice", "it can take 2 to 4 CPU")
	if tried := strings.Count(checked.out, "query usage.cpu"); tried != 16 {
		t.Errorf("the queries of %d VMs were tried:\n%s", tried, checked)
	}

	must(t, shop(t).Apply(t.Context(), idleSelector, "--namespace", "many"))
	// Each is advised one CPU, but for the one that has opted out.
	listed := eventually(t, run("status", "-o", "json"), `"cpu": "133"`)
	var summaries []explain.Summary
	must(t, json.Unmarshal([]byte(listed.out), &summaries))
	if got := summaries[0]; got.Machines != count || got.Current.CPU.Value() != 2*count {
		t.Errorf("status gave %s", listed)
	}
	run("explain")().succeeds(t, "4 more VMs")
	run("explain", "-o", "wide")().succeeds(t, "vm000", "vm128", "vm131")
	run("report")().succeeds(t, "<svg")

	exported := run("export")().succeeds(t, "Left out by cotuner.io/opt-out: vm000",
		"Once this is applied, restart vm001, ", "and 123 more")
	patches := strings.Count(exported.out, "sockets: 1\n")
	if patches != count-1 || strings.Count(exported.out, "only after a restart") != patches {
		t.Errorf("%d VMs were exported:\n%s", patches, exported)
	}
	current := run("export", "--values", "current")().succeeds(t)
	if strings.Count(current.out, "sockets: 2\n") != count || strings.Contains(current.String(), "restart") {
		t.Errorf("the current sizes are:\n%s", current)
	}
}

func TestCheckWarnsOfASelectorThatGetsNothing(t *testing.T) {
	t.Parallel()
	inShop(t, idleSelector, "check", "-f", "-", "-n", "shop").succeeds(t, "belongs to another entry", "warnings: 1")
}

func TestSimulateGivesASelectorAStandIn(t *testing.T) {
	flags := []string{"--intervals", "20", "--history", "0"}
	alone := simulated(t, idleSelector, flags...)
	notes := strings.Join(alone.Notes, " ")
	if len(alone.Targets) != 1 || alone.Targets[0].First != "4 CPU, 8Gi" ||
		!strings.Contains(notes, "the selector of all got only all-stand-in") {
		t.Errorf("a selector alone gave %+v", alone)
	}
	named := simulated(t, sample(t, "name: db", "name: rest", "{virtualMachine: shop-db}", "{selector: {}}"), flags...)
	if named.Targets[1].Name != "db" || named.Applications[0].Met == 0 {
		t.Errorf("a selector whose VM an application names gave %+v", named)
	}
}
