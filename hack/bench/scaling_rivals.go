package main

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/replicas/replicastest"
)

// autoscalerRun is one setting of the Horizontal Pod Autoscaler's formula, and how it did.
type autoscalerRun struct {
	fleetScore

	target float64
	// window is how many intervals of proposals a scale-in must agree with.
	window int
}

// autoscalerSweep has the default window of five minutes as it is for long intervals, and for those of 90 seconds.
func autoscalerSweep() (sweep []autoscalerRun) {
	for _, window := range []int{1, 4} {
		for target := 10; target <= 90; target++ {
			sweep = append(sweep, autoscalerRun{target: float64(target) / 100, window: window})
		}
	}
	return sweep
}

func (a autoscalerRun) policy() replicastest.Policy {
	const tolerance, leastStride = 0.1, 4
	var proposals []int64
	return func(problem tuner.Problem, group tuner.Scaling, seen tuner.Observation) tuner.Decision {
		serving := problem.VMs[0].Count()
		present := serving + group.Booting
		ratio := *seen.Usage[replicastest.Web].CPU / a.target
		proposal := int64(math.Ceil(ratio * float64(serving)))
		// On the way up, machines that are not ready count as idle, which may not turn the direction round.
		if withBooting := ratio * float64(serving) / float64(present); math.Abs(ratio-1) <= tolerance || ratio > 1 && withBooting <= 1+tolerance {
			proposal = present
		}
		proposals = append(proposals[max(len(proposals)+1-a.window, 0):], proposal)
		count := min(max(proposal, min(slices.Max(proposals), present)), present+max(present, leastStride))
		return counted(min(max(count, group.Min), group.Max))
	}
}

func fixedCount(count int64) replicastest.Policy {
	return func(tuner.Problem, tuner.Scaling, tuner.Observation) tuner.Decision { return counted(count) }
}

func counted(count int64) tuner.Decision {
	return tuner.Decision{Replicas: map[string]tuner.Count{replicastest.Web: {Count: count}}}
}
