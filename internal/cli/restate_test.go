package cli

import (
	"fmt"
	"testing"

	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// halvingPolicy has bounds that make the advice, and a restart window that is always open.
const halvingPolicy = `
apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: halve}
spec:
  goal: Utilization
  interval: 2s
  settle: 0s
  history: {required: 0s}
  restartWindow: {schedule: "0 * * * *", duration: 1h}
  vms:
  - name: db
    kubevirt: {virtualMachine: harvester-default}
    cpu: {min: 2, max: 2}
    memory: {min: 4Gi, max: 4Gi}
    usage: {cpu: "vector(0.05) # $window", memory: "vector(0.1) # $window"}
`

func TestEveryCommandAgreesOnWhatARestartRestates(t *testing.T) {
	t.Parallel()
	const (
		original = "4 cores, requests 400m 5461Mi, limits 4 8Gi"
		halved   = "2 cores, requests 200m 2730Mi, limits 2 4Gi"
		layout   = "%v cores, requests %v %v, limits %v %v"
		restated = "cores from 4 to 2, requests.cpu from 400m to 200m, limits.cpu from 4 to 2, " +
			"requests.memory from 5461Mi to 2730Mi, limits.memory from 8Gi to 4Gi"
	)
	l, key := shop(t), client.ObjectKey{Namespace: "harvester", Name: "harvester-default"}
	base := readFile(t, "../platform/kubevirt/testdata/shapes/harvester-default.yaml")
	populate(t, key.Namespace)
	must(t, l.Apply(t.Context(), base+"---"+halvingPolicy, "--namespace", key.Namespace))
	run := func(args ...string) outcome { return inShop(t, "", append(args, "-n", key.Namespace)...) }
	wantStated := func(want string) {
		t.Helper()
		var vm virtv1.VirtualMachine
		must(t, l.Client.Get(t.Context(), key, &vm))
		stated := vm.Spec.Template.Spec.Domain
		requests, limits := stated.Resources.Requests, stated.Resources.Limits
		got := fmt.Sprintf(layout, stated.CPU.Cores, requests.Cpu(), requests.Memory(), limits.Cpu(), limits.Memory())
		if got != want {
			t.Fatalf("the VM states %s, want %s", got, want)
		}
	}

	eventually(t, func() outcome { return run("approve", "db", "--dry-run") },
		"by a restart", "The restart of harvester-default also changes "+restated+".")
	run("check").succeeds(t, "a restart of harvester-default at 2 CPU, 4Gi would also change "+restated)
	field := kustomize(t, key.Namespace, base, run("export").succeeds(t, "only after a restart").out)
	in := func(path string) string { return field(key.Name, domain+path) }
	exported := fmt.Sprintf(layout, in("cpu/cores"), in("resources/requests/cpu"), in("resources/requests/memory"),
		in("resources/limits/cpu"), in("resources/limits/memory"))
	if exported != halved {
		t.Errorf("the export states %s, want %s", exported, halved)
	}
	wantStated(original)

	run("approve", "db", "--yes", "--wait", "--timeout", patience.String()).succeeds(t, "Done")
	wantStated(halved)
	run("revert", "db", "--yes", "--wait", "--timeout", patience.String()).succeeds(t, "cores from 2 to 4", "Done")
	wantStated(original)
}

func TestCheckNamesAMissingBalloonDriver(t *testing.T) {
	t.Parallel()
	l, key := shop(t), client.ObjectKey{Namespace: "windows", Name: "template-windows"}
	populate(t, key.Namespace)
	vm := readFile(t, "../platform/kubevirt/testdata/shapes/template-windows.yaml")
	must(t, l.Apply(t.Context(), vm, "--namespace", key.Namespace))
	must(t, l.KubeVirt.WaitReady(t.Context(), key))
	const policy = `
apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: desk}
spec:
  goal: Utilization
  vms: [{name: desk, kubevirt: {virtualMachine: template-windows}, cpu: {min: 1, max: 4}, usage: {%s}}]
`
	check := func(usage string) outcome {
		return inShop(t, fmt.Sprintf(policy, usage), "check", "-n", key.Namespace, "-f", "-")
	}
	check(`cpu: "vector(0.5) # $window"`).fails(t, "virtio balloon driver", "(NoBalloonDriver)")
	if unscraped := check(""); unscraped.lacks("NoBalloonDriver") == "" {
		t.Errorf("a VM with no series at all is no fault of its guest:\n%s", unscraped)
	}
}
