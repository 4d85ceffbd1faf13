package kubevirt

import (
	"math"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/platformtest"
	"cotuner.io/cotuner/internal/resources"
)

// guestReport is what one node says of a guest. Memory is in GiB, and a total of zero means no balloon driver.
type guestReport struct {
	namespace, name, node   string
	vCPUs                   int
	cpuSeconds, total, used float64
}

func (g guestReport) to(send platformtest.Send) {
	labels := map[string]string{"namespace": g.namespace, "name": g.name, "node": g.node}
	send("kubevirt_vmi_memory_domain_bytes", 4<<30, labels)
	if g.total > 0 {
		send("kubevirt_vmi_memory_available_bytes", g.total*(1<<30), labels)
		send("kubevirt_vmi_memory_usable_bytes", (g.total-g.used)*(1<<30), labels)
		send("kubevirt_vmi_memory_unused_bytes", (g.total-g.used-0.5)*(1<<30), labels)
	}
	for id := range g.vCPUs {
		labels["id"] = strconv.Itoa(id)
		send("kubevirt_vmi_vcpu_seconds_total", g.cpuSeconds/float64(g.vCPUs), labels)
	}
}

func measuredMachine(name string, memory int64) platform.Machine {
	s := &state{installation: &virtv1.KubeVirt{}}
	return platform.Machine{
		NamespacedName: types.NamespacedName{Namespace: "shop", Name: name},
		Target:         v1alpha1.VM{KubeVirt: &v1alpha1.KubeVirtTarget{VirtualMachine: name}},
		Size:           resources.Size{CPU: 4000, Memory: memory},
		Usage:          s.usageQueries(), PastSize: pastSize, Bulk: s.bulkQueries(),
	}
}

func TestThePastKeepsShortPeaksButGetsNoneFromAMigrationThatResizes(t *testing.T) {
	t.Parallel()
	hour := time.Now().Truncate(time.Hour).Add(-time.Hour)
	began, now := hour.Add(-3*time.Hour), hour.Add(20*time.Minute+10*time.Second)
	// Both nodes report for two minutes, and the new memory comes a little later.
	arrived := hour.Add(-100*time.Minute + 40*time.Second)
	left, plugged := arrived.Add(2*time.Minute), arrived.Add(5*time.Minute)
	// The job fills the last reading of an hour.
	job := hour.Add(-time.Hour - 90*time.Second)
	past := platformtest.Scrapes(began, now, func(at time.Time, send platformtest.Send) {
		seconds, total := at.Sub(began).Seconds(), 4.0
		if at.After(plugged) {
			total = 16
		}
		if at.Before(left) {
			guestReport{"shop", "moved", "a", 2, seconds, total, 3}.to(send)
		}
		if at.After(arrived) {
			guestReport{"shop", "moved", "b", 4, at.Sub(arrived).Seconds(), total, 3}.to(send)
		}
		used := 1.0
		if at.Equal(job.Add(45 * time.Second)) {
			used = 3
		}
		busy := min(max(at.Sub(job).Seconds(), 0), 90)
		guestReport{"shop", "with.job", "a", 4, seconds/2 + 3*busy, 3.75, used}.to(send)
		guestReport{"other", "with.job", "a", 4, 4 * seconds, 3.75, 3.25}.to(send)
		guestReport{"shop", "no-balloon", "a", 2, seconds, 0, 0}.to(send)
		if at.After(arrived) && at.Before(now.Add(-40*time.Second)) {
			guestReport{"shop", "stopped", "a", 2, at.Sub(arrived).Seconds(), 4, 2}.to(send)
		}
	})
	hours := platformtest.BulkAgrees(t, past, now, 4, measuredMachine("absent", 4096), measuredMachine("moved", 16384),
		measuredMachine("with.job", 4096), measuredMachine("no-balloon", 4096), measuredMachine("stopped", 4096))

	near := func(got, want float64) bool { return math.Abs(got/want-1) < 0.03 }
	for i, h := range hours[1] {
		if !near(h.PeakCPU, 1000) || !near(h.Memory, 3072) {
			t.Errorf("hour %d of the VM that moved is %+v", i, h)
		}
	}
	// The guest's kernel keeps a sixteenth of its memory, which counts in proportion.
	if h := hours[2]; !near(h[1].PeakCPU, 3500) || !near(h[1].Memory, 3277) || !near(h[2].PeakCPU, 500) {
		t.Errorf("the hours of the VM with a job are %+v", h)
	}
}
