package main

import (
	"context"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/sim/world"
)

// autoscaler restates the Horizontal Pod Autoscaler's formula.
type autoscaler struct {
	// target is the CPU utilisation that it aims at.
	target float64
	// proposals are those of the last five minutes, with which a scale-in must agree.
	proposals []int64
}

// usualTarget is what the Horizontal Pod Autoscaler aims at if it is given no metric.
const usualTarget = 0.8

func autoscaling(target float64) driver {
	return func(ctx context.Context, w *world.World, cluster *policy.Cluster, until time.Duration) error {
		a, vm := autoscaler{target: target}, cluster.Spec.VMs[0]
		window := int(5*time.Minute/cluster.Interval) + 1
		for at := cluster.Interval; at <= until; at += cluster.Interval {
			if err := w.Advance(ctx, at); err != nil {
				return err
			}
			fleet, err := w.Fleet(ctx, cluster.Namespace, vm, nil)
			if err != nil {
				return err
			}
			used, _ := w.Used(vm.Name, at)
			count := a.count(fleet, used.CPU/float64(vm.CPU.Max.MilliValue()), window)
			if err := w.Scale(ctx, cluster.Namespace, vm, min(max(count, 1), fleet.Most), nil); err != nil {
				return err
			}
		}
		return nil
	}
}

func (a *autoscaler) count(fleet platform.Fleet, utilization float64, window int) int64 {
	const tolerance, leastStride = 0.1, 4
	present, serving := fleet.Wanted, float64(fleet.Wanted)-float64(len(fleet.Starting))
	ratio := utilization / a.target
	proposal := int64(math.Ceil(ratio * serving))
	// On the way up, machines that are not ready count as idle, which may not turn the direction round.
	withBooting := ratio * serving / float64(present)
	if math.Abs(ratio-1) <= tolerance || ratio > 1 && withBooting <= 1+tolerance {
		proposal = present
	}
	a.proposals = append(a.proposals[max(len(a.proposals)+1-window, 0):], proposal)
	return min(max(proposal, min(slices.Max(a.proposals), present)), present+max(present, leastStride))
}
