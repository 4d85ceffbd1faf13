package operation

import (
	"slices"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
)

// This file tells a user's request how its operations fare. Package decide acts on that.

// requestOf returns nil for an operation of the tuner, or of a request that has ended.
func requestOf(g *observe.Group, op *record.Operation) *record.Request {
	if !op.Requested {
		return nil
	}
	return g.Record.RequestOn(op.Target.VM)
}

func noteBegun(g *observe.Group, op *record.Operation) {
	if request := requestOf(g, op); request != nil {
		request.State, request.Unproven = v1alpha1.RequestApplying, request.Undoing == ""
	}
}

func noteEnded(g *observe.Group, op *record.Operation, last progress) {
	if request := requestOf(g, op); request != nil && last.stage == failed {
		request.Failure = last.why.Message
	}
}

// noteWaits says what each request waits for, unless it is on its way back.
func (r *run) noteWaits() {
	for _, request := range r.group.Record.Requests {
		busy := r.group.Has(func(op *record.Operation) bool { return slices.Contains(request.VMs, op.Target.VM) })
		switch {
		case busy && r.Waiting != nil && request.Undoing == "":
			request.Message = r.Waiting.Message
		case !busy && request.Unproven:
			request.Message = "a step has landed, and is watched for an interval"
		}
	}
}
