package xen

import (
	"math"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/platformtest"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/resources"
)

func TestAResizeSetsNoPeakInThePast(t *testing.T) {
	now := time.Now().Truncate(time.Hour).Add(-40 * time.Minute)
	began := now.Add(-3 * time.Hour)
	resized := now.Add(-100*time.Minute + 45*time.Second)
	// Each domain uses half a core and 768 MiB, and has its cores in GiB, before and after.
	sizes := map[string][2]float64{"grown": {1, 4}, "shrunk": {4, 1}, "steady": {2, 2}}
	past := platformtest.Scrapes(began, now, func(at time.Time, send platformtest.Send) {
		for name, both := range sizes {
			seconds, since, size := at.Sub(began).Seconds(), max(at.Sub(resized).Seconds(), 0), both[0]
			if since > 0 {
				size = both[1]
			}
			labels := map[string]string{protocol.LabelNamespace: "shop", protocol.LabelDomain: name}
			send(protocol.MetricCPUUsed, seconds/2, labels)
			send(protocol.MetricCPUAllowed, (seconds-since)*both[0]+since*both[1], labels)
			send(protocol.MetricMemory, 0.75/size, labels)
			send(protocol.MetricCPUSize, size, labels)
			send(protocol.MetricMemorySize, size*(1<<30), labels)
		}
	})
	var machines []platform.Machine
	for name, both := range sizes {
		machines = append(machines, platform.Machine{
			NamespacedName: types.NamespacedName{Namespace: "shop", Name: name},
			Target:         v1alpha1.VM{Xen: &v1alpha1.XenTarget{Domain: name}},
			Size:           resources.Size{CPU: int64(1000 * both[1]), Memory: int64(1024 * both[1])},
			Usage:          usage, PastSize: pastSize, Bulk: bulk,
		})
	}
	for i, hours := range platformtest.BulkAgrees(t, past, now, 3, machines...) {
		for _, h := range hours {
			if !(math.Abs(h.PeakCPU-500) < 15 && math.Abs(h.Memory-768) < 15) {
				t.Errorf("an hour of %s is %+v", machines[i].Name, h)
			}
		}
	}
}
