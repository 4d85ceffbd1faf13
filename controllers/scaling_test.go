package controllers_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	poolv1 "kubevirt.io/api/pool/v1alpha1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/test/standin"
	"cotuner.io/cotuner/test/workload"
)

func TestARampAddsAVMBeforeTheSLOIsMissed(t *testing.T) {
	s := newNamespace(t)
	pool := standin.NewPool(s.namespace, "web", 1, resources.Size{CPU: 1000, Memory: 2048})
	s.create(pool, standin.NewVM(s.namespace, "db", resources.Size{CPU: 4000, Memory: 2048}))
	web, db := &s.cluster.Spec.VMs[0], &s.cluster.Spec.VMs[1]
	web.KubeVirt, web.Replicas = &v1alpha1.KubeVirtTarget{Pool: "web"}, &v1alpha1.Replicas{Min: 1, Max: 3}
	web.Memory, db.CPU, db.Memory = nil, nil, nil
	s.cluster.Spec.Mode, s.app.Spec.Parameters = v1alpha1.ModeAuto, nil

	// One member is saturated by 290 requests per second.
	const low, high, rise = 100, 340, 24
	s.workload = workload.New(workload.App{
		Namespace: s.namespace,
		Name:      "store",
		Model:     sim.NewShop(),
		VMs:       []string{"web-0", "db"},
		Replicas:  []string{"web-1", "web-2"},
		ConfigMap: "none",
	})
	s.workload.SetLoad(low)
	scraped.MustRegister(untilDone{s.workload, t.Context()})
	go s.workload.Run(t.Context(), kubeVirt, api)
	startOperator(t, s.namespace, labels.Everything())
	s.create(&s.cluster, &s.app)

	// The ramp follows the operator's intervals, not the clock, so a slow machine does not make it steeper.
	measured := func() {
		s.awaitIntervals(1)
		s.await("a sample", func() bool {
			return meta.IsStatusConditionTrue(s.app.Status.Conditions, v1alpha1.ConditionSLOMet) &&
				s.cluster.Status.VMs[0].CPUPercent != nil ||
				meta.IsStatusConditionFalse(s.app.Status.Conditions, v1alpha1.ConditionSLOMet)
		})
	}
	measured()
	for load := float64(low); load <= high; load += rise {
		s.workload.SetLoad(load)
		measured()
		if truth := s.workload.State(); !truth.Meets(
			tuner.SLO{ResponseTime: 0.06, MaxErrorRatio: tuner.DefaultMaxErrorRatio}, load,
		) {
			t.Fatalf("at %.0f requests/s the SLO is missed: %+v\n%+v", load, truth, s.cluster.Status.Decisions)
		}
	}
	ahead := func(d v1alpha1.Decision) bool {
		return d.Action == v1alpha1.ActionChange && d.From == "replicas 1" &&
			strings.Contains(d.Reason, "cores of work")
	}
	if status := s.cluster.Status; status.VMs[0].Replicas < 2 || status.VMs[0].Current.CPU.Value() != 1 ||
		!slices.ContainsFunc(status.Decisions, ahead) {
		t.Fatalf("want more members of one core, with a reason; got %+v and %+v", status.VMs[0], status.Decisions)
	}

	s.workload.SetLoad(low)
	s.await("the scale-in", func() bool { return s.workload.State().Serving == 1 })
	var after poolv1.VirtualMachinePool
	s.must(api.Get(t.Context(), s.key("web"), &after))
	if _, running := kubeVirt.Guest(s.key("web-0")); !running || *after.Spec.Replicas < 2 {
		t.Errorf("a pool that deletes at random has %d members, and the owner's runs: %v", *after.Spec.Replicas,
			running)
	}
}
