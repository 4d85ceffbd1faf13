package controllers_test

import (
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

// busyNeighbour is another tenant's VM, which reserves little and uses much.
type busyNeighbour struct {
	namespace, name, node string
	cores                 float64
	since                 time.Time
}

func (busyNeighbour) Describe(chan<- *prometheus.Desc) {}

func (n busyNeighbour) Collect(into chan<- prometheus.Metric) {
	now := time.Now()
	series := prometheus.NewDesc("kubevirt_vmi_vcpu_seconds_total", "CPU time of each vCPU.", nil,
		prometheus.Labels{"namespace": n.namespace, "name": n.name, "node": n.node, "id": "0", "state": "running"})
	into <- prometheus.NewMetricWithTimestamp(now, prometheus.MustNewConstMetric(series, prometheus.CounterValue, n.cores*now.Sub(n.since).Seconds()))
}

func TestHotNodeIsRelieved(t *testing.T) {
	s := newNamespace(t)
	own := map[string]string{"test": s.namespace}
	// Each node has eight cores. VMs start on the one with the most memory free.
	addNode := func(name string, gibibytes int64) string {
		s.must(
			kubeVirt.AddNode(t.Context(), s.namespace+"-"+name, resources.Size{CPU: 8000, Memory: gibibytes << 10},
				own),
		)
		return s.namespace + "-" + name
	}
	start := func(name string, size resources.Size) {
		s.create(
			standin.NewVM(s.namespace, name, size,
				func(vm *virtv1.VirtualMachineSpec) { vm.Template.Spec.NodeSelector = own }),
		)
		s.await(name+" to boot", func() bool { _, runs := kubeVirt.Guest(s.key(name)); return runs })
	}
	neighbour := func(name, node string, cores float64) {
		start(name, resources.Size{CPU: 8000, Memory: 1024})
		scraped.MustRegister(untilDone{busyNeighbour{s.namespace, name, node, cores, time.Now()}, t.Context()})
	}
	hot := addNode("hot", 32)
	start("web", resources.Size{CPU: 2000, Memory: 2048})
	start("db", resources.Size{CPU: 2000, Memory: 2048})
	neighbour("miner", hot, 7.5)
	// Going by requests alone, the scheduler would choose this node.
	neighbour("builder", addNode("warm", 40), 5.5)
	cool := addNode("cool", 32)
	s.serve("web", "db")

	for i := range s.cluster.Spec.VMs {
		// A resize would be a migration too.
		vm := &s.cluster.Spec.VMs[i]
		vm.CPU.Min.Set(2)
		vm.Memory.Min.Set(2 << 30)
		vm.CPU.Max, vm.Memory.Max = vm.CPU.Min, vm.Memory.Min
	}
	s.cluster.Spec.Placement = &v1alpha1.Placement{Goal: "Balance"}
	s.create(&s.cluster, &s.app)
	wantMigrations := func(want int) {
		t.Helper()
		var migrations virtv1.VirtualMachineInstanceMigrationList
		if s.must(api.List(t.Context(), &migrations, client.InNamespace(s.namespace))); len(migrations.Items) != want {
			t.Fatalf("there were %d migrations, want %d; the decisions are %+v", len(migrations.Items), want,
				s.cluster.Status.Decisions)
		}
	}

	s.await("a plan that sends both VMs to the cool node", func() bool {
		moves := s.cluster.Status.Moves
		return len(moves) == 2 && moves[0].To == cool && moves[1].To == cool &&
			strings.HasPrefix(moves[0].Reason, hot+" is at ")
	})
	s.awaitIntervals(2)
	wantMigrations(0)

	s.patch(&s.cluster, `{"spec":{"mode":"Auto"}}`)
	s.await("both VMs on the cool node", func() bool {
		web, _ := kubeVirt.Guest(s.key("web"))
		db, _ := kubeVirt.Guest(s.key("db"))
		return web.Node == cool && db.Node == cool
	})
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionPlaced, "Placed", "")
	s.awaitIntervals(3)
	wantMigrations(2)
}
