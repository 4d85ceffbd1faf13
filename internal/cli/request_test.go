package cli

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

func TestAdviceIsApprovedAndRevertedByName(t *testing.T) {
	t.Parallel()
	l, key := shop(t), client.ObjectKey{Namespace: "steps", Name: "batch"}
	populate(t, key.Namespace, standin.NewVM(key.Namespace, key.Name, resources.Size{CPU: 1000, Memory: 1024}))
	// The bounds make the advice, and the queries give a constant use.
	_, err := l.Kubectl(t.Context(), "apply", "-f", write(t, t.TempDir()+"/policy.yaml", `---
{apiVersion: cotuner.io/v1alpha1,
kind: VMCluster, metadata: {name: batch, namespace: steps}, spec: {`+quick+`, goal: Utilization, vms: [{name: batch,
kubevirt: {virtualMachine: batch}, memory: {min: 2Gi, max: 2Gi},
usage: {cpu: "0.2 * min(avg_over_time(up[$window])) ^ 0", memory: "0.2 * min(avg_over_time(up[$window])) ^ 0"}}]}}`))
	must(t, err)
	run := func(stdin string, args ...string) outcome { return inShop(t, stdin, append(args, "-n", "steps")...) }
	wantMemory := func(want int64) {
		t.Helper()
		if guest, _ := l.KubeVirt.Guest(key); guest.Size.Memory != want {
			t.Fatalf("it has %s", guest.Size)
		}
	}

	eventually(t, func() outcome { return run("", "approve", "batch", "--dry-run") },
		"1 CPU, 1Gi  1 CPU, 2Gi  by a live migration  now")
	run("", "approve", "bacth").fails(t, `has a VM or AppTuning "bacth"`)
	run("", "approve", "batch").fails(t, "--yes")
	run("n\n", "approve", "batch").fails(t, "nothing was asked")
	run("", "revert", "batch", "--yes").fails(t, "Refused", "no original values")
	wantMemory(1024)

	run("y\n", "approve", "vm/batch", "--wait").succeeds(t, "To withdraw it", "Done: the advice was applied")
	wantMemory(2048)
	run("", "approve", "batch").fails(t, "no change is advised")
	run("", "explain").succeeds(t, "REQUEST", "Done")
	run("", "revert", "batch", "--yes", "--wait").succeeds(t, "1 CPU, 2Gi  1 CPU, 1Gi", "Done: the original")
	wantMemory(1024)

	var cluster v1alpha1.VMCluster
	must(t, l.Client.Get(t.Context(), key, &cluster))
	if cluster.Generation != 1 || !strings.Contains(cluster.Status.VMs[0].Message, "reverted") {
		t.Errorf("generation %d has the status %+v", cluster.Generation, cluster.Status.VMs)
	}
}
