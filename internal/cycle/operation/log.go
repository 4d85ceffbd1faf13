package operation

import (
	"cmp"
	"fmt"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
)

// announce logs an operation that has just begun, and puts the applications that it touches on trial.
func announce(g *observe.Group, op *record.Operation) {
	openTrials(g, op)
	if op.Reason == "" || op.Logged {
		return
	}
	decision := describe(g, op)
	decision.Action, decision.Reason = v1alpha1.ActionChange, op.Reason
	g.Log(decision)
	// The machines of one VM change for one reason, which is logged once.
	for _, other := range g.Record.Operations {
		if other == op || op.Sizes() && other.Sizes() && other.Target.VM == op.Target.VM {
			other.Logged = true
		}
	}
}

func logAbandoned(g *observe.Group, op *record.Operation, why string) {
	decision := describe(g, op)
	decision.Action, decision.Reason = v1alpha1.ActionAbandon, why
	g.Log(decision)
}

func describe(g *observe.Group, op *record.Operation) v1alpha1.Decision {
	target := op.Target.VM
	show := func(value record.Value) string { return value.Size.String() }
	switch op.Kind {
	case record.SetParameter:
		p := g.Parameter(op.Target)
		target, show = p.Key(), func(value record.Value) string { return p.Scale.Display(value.Parameter) }
	case record.Scale:
		show = func(value record.Value) string { return fmt.Sprint("replicas ", value.Replicas) }
	case record.Move:
		show = func(value record.Value) string { return "host " + value.Host }
	case record.Resize, record.Restart:
	}
	decision := v1alpha1.Decision{Target: target, To: show(op.To)}
	if from := show(op.From); from != decision.To {
		decision.From = from
	}
	return decision
}

func openTrials(g *observe.Group, op *record.Operation) {
	apps := g.VM(op.Target.VM).Apps
	switch {
	case op.Kind == record.Move, op.To.Replicas > op.From.Replicas:
		return
	case op.From == op.To && op.Kind != record.Restart:
		return
	case op.Kind == record.SetParameter:
		apps = []*observe.App{g.Parameter(op.Target).App}
	}
	for _, app := range apps {
		app.State.Trial = cmp.Or(app.State.Trial, new(record.Trial))
		if op.Kind == record.Restart {
			*app.State.Trial = record.Trial{AfterRestart: true}
		}
	}
}
