package main

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/standin"
	"cotuner.io/cotuner/test/workload"
)

const (
	hotNode, coolNode = "rack-1", "rack-2"
	// In millicores.
	nodeCPU, batchCPU = 8000, 5800
	// In requests per second.
	crowdedLoad = 300
)

// batch is a neighbour that no policy covers.
type batch struct{}

func (batch) Evaluate(sim.Input) sim.Result {
	return sim.Result{Tiers: []sim.Demand{{CPU: batchCPU, Memory: 512}}}
}

// hotNode starts a shop on the same node as a busy neighbour, and then adds an empty node.
func (s *tenant) hotNode(ctx context.Context) error {
	rack, node := map[string]string{"rack": s.namespace}, resources.Size{CPU: nodeCPU, Memory: 32 << 10}
	inRack := func(vm *virtv1.VirtualMachineSpec) { vm.Template.Spec.NodeSelector = rack }
	if err := s.lab.KubeVirt.AddNode(ctx, hotNode, node, rack); err != nil {
		return err
	}
	s.shop.SetLoad(crowdedLoad)
	s.serve(ctx, workload.App{Name: "batch", Model: batch{}, VMs: []string{"batch"}})
	for name, cpu := range map[string]int64{"web-0": 2000, "db": 2000, "batch": nodeCPU} {
		vm := standin.NewVM(s.namespace, name, resources.Size{CPU: cpu, Memory: 2048}, inRack)
		if err := s.create(ctx, vm); err != nil {
			return err
		}
		if err := s.lab.KubeVirt.WaitReady(ctx, s.key(name)); err != nil {
			return err
		}
	}
	if err := s.lab.KubeVirt.AddNode(ctx, coolNode, node, rack); err != nil {
		return err
	}
	err := s.applyPolicy(ctx, "placement: {goal: Balance}", "vms:",
		"- {name: web, kubevirt: {virtualMachine: web-0}}",
		"- {name: db, kubevirt: {virtualMachine: db}}")
	if err != nil {
		return err
	}
	s.progress.say("Meanwhile, in namespace %s: a shop shares node %s with a batch job, and %s is empty",
		s.namespace, hotNode, coolNode)

	err = s.until(ctx, "a move off the hot node", func(seen snapshot) bool {
		placed := meta.IsStatusConditionTrue(seen.cluster.Status.Conditions, v1alpha1.ConditionPlaced)
		return s.shopCPUOn(coolNode) > 0 && placed
	})
	if err != nil {
		return err
	}
	stayed, moved := s.shopCPUOn(hotNode), s.shopCPUOn(coolNode)
	before, after := 100*(batchCPU+stayed+moved)/nodeCPU, 100*(batchCPU+stayed)/nodeCPU
	s.progress.say("Node %s went from %.0f%% to %.0f%% of its CPU", hotNode, before, after)
	return nil
}

// shopCPUOn returns the millicores that the shop really uses on a node.
func (s *tenant) shopCPUOn(node string) (cpu float64) {
	tiers := s.shop.State().Tiers
	for i, name := range []string{"web-0", "db"} {
		if guest, _ := s.lab.KubeVirt.Guest(s.key(name)); guest.Node == node {
			cpu += tiers[i].CPU
		}
	}
	return cpu
}
