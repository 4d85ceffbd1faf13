package controllers

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/policy"
)

// shownMoves is as many as status may hold.
const shownMoves = 20

func describeMoves(status *v1alpha1.VMClusterStatus, c conditions, cluster *policy.Cluster, rec *record.Record) {
	if status.Moves = nil; cluster.Spec.Placement == nil {
		c.remove(v1alpha1.ConditionPlaced)
		return
	}
	state := rec.Relocation
	var pending *fault.Fault
	switch {
	case state.Moving != nil:
		status.Moves = append(status.Moves, shownMove(state.Moving.Move, new(metav1.NewTime(state.Moving.Started.Truncate(time.Second)))))
		pending = fault.New("Moving", "%s is moving to %s", state.Moving.Machine, state.Moving.To)
	case len(state.Plan) > 0:
		pending = fault.New("MovesPlanned", "status.moves has the plan, which mode Auto carries out")
	case state.Note != "":
		pending = fault.New("NoUsefulMove", "%s", state.Note)
	}
	for _, move := range state.Plan[:min(len(state.Plan), shownMoves-len(status.Moves))] {
		status.Moves = append(status.Moves, shownMove(move, nil))
	}
	c.setUnless(v1alpha1.ConditionPlaced, "Placed", "no move is called for", rec.PlacementFault, pending)
}

func shownMove(move relocation.Move, started *metav1.Time) v1alpha1.Move {
	return v1alpha1.Move{VM: move.VM, Machine: move.Machine, From: move.From, To: move.To, Reason: clip(move.Reason), Started: started}
}
