package controllers

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/policy"
)

// shownMoves is as many as status may hold.
const shownMoves = 20

func describeMoves(status *v1alpha1.VMClusterStatus, c conditions, cluster *policy.Cluster, report cycle.Report) {
	status.Moves = nil
	if refused := cluster.PlacementRefused; refused != nil {
		c.set(v1alpha1.ConditionPlaced, metav1.ConditionFalse, refused.Reason, refused.Message)
		return
	}
	if cluster.Spec.Placement == nil {
		c.remove(v1alpha1.ConditionPlaced)
		return
	}
	for _, move := range report.Moving {
		status.Moves = append(status.Moves,
			shownMove(move.Move, new(metav1.NewTime(move.Started.Truncate(time.Second)))))
	}
	for _, move := range report.Placement.Plan {
		status.Moves = append(status.Moves, shownMove(move, nil))
	}
	status.Moves = status.Moves[:min(len(status.Moves), shownMoves)]

	var pending *fault.Fault
	switch {
	case len(report.Moving) > 0:
		pending = fault.New("Moving", "%s is moving to %s", report.Moving[0].Machine, report.Moving[0].To)
	case len(report.Placement.Plan) > 0:
		pending = fault.New("MovesPlanned", "status.moves has the plan, which mode Auto carries out")
	case report.Placement.Note != "":
		pending = fault.New("NoUsefulMove", "%s", report.Placement.Note)
	}
	c.setUnless(v1alpha1.ConditionPlaced, "Placed", "no move is called for", report.PlacementFault, pending)
}

func shownMove(move relocation.Move, started *metav1.Time) v1alpha1.Move {
	return v1alpha1.Move{
		VM:      move.VM,
		Machine: move.Machine,
		From:    move.From,
		To:      move.To,
		Reason:  clip(move.Reason),
		Started: started,
	}
}
