package operation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
)

// announce logs an operation that has just begun, and puts the applications that it touches on trial.
// Every restart and migration is logged. A live change of several machines is logged once.
func announce(g *observe.Group, op *record.Operation) {
	openTrials(g, op)
	noteBegun(g, op)
	decision := describe(g, op)
	decision.Action, decision.Reason = v1alpha1.ActionChange, reasonFor(g, op)
	if op.Kind != record.Restart && (op.Reason == "" || op.Logged && !disrupts(decision.Method)) {
		return
	}
	thinOut(g.Record, decision)
	g.Log(decision)
	for _, other := range g.Record.Operations {
		if other == op || op.Sizes() && other.Sizes() && other.Target.VM == op.Target.VM {
			other.Logged = true
		}
	}
}

func disrupts(method v1alpha1.Method) bool {
	return method == v1alpha1.MethodRestart || method == v1alpha1.MethodMigration
}

// reasonFor adds to a restart's reason the parameters that it is for.
func reasonFor(g *observe.Group, op *record.Operation) string {
	if !op.ForParameters {
		return op.Reason
	}
	var values []string
	for _, p := range g.VM(op.Target.VM).Parameters {
		running, known := p.Running[op.Target.Machine]
		if tuned := p.State.Tuned; p.NeedsRestart && tuned != nil && (!known || running.Value != *tuned) {
			values = append(values, p.Key()+" at "+p.Scale.Display(*tuned))
		}
	}
	purpose := "it starts anew with " + cmp.Or(strings.Join(values, " and "), "the stored parameters")
	return strings.TrimPrefix(op.Reason+"; "+purpose, "; ")
}

// thinOut makes room for the next machine of a change, so that a large pool leaves room for other decisions.
// Each machine still has its event.
func thinOut(rec *record.Record, next v1alpha1.Decision) {
	const mostMachines = 5
	machines := 1
	rec.Decisions = slices.DeleteFunc(slices.Clone(rec.Decisions), func(past v1alpha1.Decision) bool {
		if past.Machine == "" || past.Action != next.Action || past.Target != next.Target ||
			past.To != next.To || past.Reason != next.Reason {
			return false
		}
		machines++
		return machines > mostMachines
	})
}

func logAbandoned(g *observe.Group, op *record.Operation, why string) {
	decision := describe(g, op)
	decision.Action, decision.Reason = v1alpha1.ActionAbandon, why
	g.Log(decision)
}

func describe(g *observe.Group, op *record.Operation) v1alpha1.Decision {
	decision := v1alpha1.Decision{Target: op.Target.VM, Method: methodOf(g, op)}
	if disrupts(decision.Method) && op.Target.Machine != op.Target.VM {
		decision.Machine = op.Target.Machine
	}
	show := func(value record.Value) string { return value.Size.Exact() }
	switch op.Kind {
	case record.SetParameter:
		p := g.Parameter(op.Target)
		decision.Target, show = p.Key(), func(value record.Value) string { return p.Scale.Display(value.Parameter) }
	case record.Scale:
		show = func(value record.Value) string { return fmt.Sprint("replicas ", value.Replicas) }
	case record.Move:
		show = func(value record.Value) string { return "host " + value.Host }
	case record.Restart:
		if op.From == op.To {
			return decision
		}
	case record.Resize:
	}
	decision.To = show(op.To)
	if from := show(op.From); from != decision.To {
		decision.From = from
	}
	return decision
}

func methodOf(g *observe.Group, op *record.Operation) v1alpha1.Method {
	machine := g.VM(op.Target.VM).Machine(op.Target.Machine)
	switch {
	case op.Kind == record.Restart:
		return v1alpha1.MethodRestart
	case op.Kind == record.Scale:
		return v1alpha1.MethodScale
	case op.Kind == record.SetParameter:
		return ParameterMethod(g.Parameter(op.Target))
	case op.To.Host != "" || machine != nil && machine.Migrates:
		return v1alpha1.MethodMigration
	case machine == nil:
		// How a machine that is gone would have been resized is unknown.
		return ""
	}
	return v1alpha1.MethodLive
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

// ParameterMethod is how a parameter gets a new value.
func ParameterMethod(p *observe.Parameter) v1alpha1.Method {
	if p.NeedsRestart {
		return v1alpha1.MethodStored
	}
	return v1alpha1.MethodLive
}
