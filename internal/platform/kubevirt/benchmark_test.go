package kubevirt

import (
	"fmt"
	"runtime"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkInspect inspects one of 1,000 VMs on 100 nodes, and reports the heap that caching them all takes.
func BenchmarkInspect(b *testing.B) {
	const vms, nodes = 1000, 100
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	for i := 3; i < nodes; i++ {
		must(kubeVirt.AddNode(b.Context(), fmt.Sprint("node-", i), size(256, 1024), nil))
	}
	targets := make([]v1alpha1.VM, vms)
	for i := range targets {
		name := fmt.Sprint("vm-", i)
		targets[i] = entry(v1alpha1.KubeVirtTarget{VirtualMachine: name})
		must(kubeVirt.Client.Create(b.Context(), standin.NewVM("default", name, size(2, 2))))
	}
	for _, target := range targets {
		must(kubeVirt.WaitReady(b.Context(),
			types.NamespacedName{Namespace: "default", Name: target.KubeVirt.VirtualMachine}))
	}

	before := liveHeap()
	_, err := shared.Inspect(b.Context(), "default", targets[0])
	must(err)
	cached := liveHeap() - before
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		_, err := shared.Inspect(b.Context(), "default", targets[i%vms])
		must(err)
	}
	b.ReportMetric(cached/resources.MiB, "cache-MiB")
}
