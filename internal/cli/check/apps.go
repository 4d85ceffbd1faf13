package check

import (
	"context"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cli/preview"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
)

func (r *run) checkApp(ctx context.Context, about recorder, app policy.App) {
	about.add(Fault, app.Fault)
	queries := app.Spec.Metrics
	throughput, known := r.try(ctx, about, query{name: "metrics.throughput", text: queries.Throughput, unit: rate})
	idle := known && throughput == 0
	responseTime, known := r.try(ctx, about, query{
		name: "metrics.responseTime", text: queries.ResponseTime, unit: seconds, idle: idle,
	})
	if objective := app.Spec.SLO.ResponseTime.Seconds(); known && responseTime > 30*objective {
		about.add(Warning,
			fault.New("UnitSuspect", "that is %.0f times the SLO; if the query gives milliseconds, divide it by 1000",
				responseTime/objective))
	}
	measured := time.Duration(responseTime * float64(time.Second))
	about.about("slo.responseTime").add(Warning, policy.DoubtSLO(app.Spec.SLO.ResponseTime.Duration, measured))
	r.try(ctx, about, query{name: "metrics.errorRatio", text: queries.ErrorRatio, unit: ratio, idle: idle})
	r.try(ctx, about, query{name: "metrics.offeredLoad", text: queries.OfferedLoad, unit: rate})
	for _, p := range app.Parameters {
		r.checkParameter(ctx, about.about("parameter %s", p.Name), app, p)
	}
}

func (r *run) checkParameter(ctx context.Context, about recorder, app policy.App, p parameter.Parameter) {
	stored := r.session.ReadFile(ctx, p)
	about.add(Fault, stored.Fault)
	present := stored.Value
	for _, m := range r.machines[p.VM] {
		if !p.ReadBack() {
			break
		}
		running, problem := r.session.ReadServer(ctx, p, m, time.Now())
		switch {
		case problem == nil:
			about.ok("%s runs with %s", m.Name, p.Scale.Display(running.Value))
			present = &running.Value
		case problem.Reason == fault.Applying:
			about.add(Warning, problem)
		case problem.Reason != fault.EffectiveValueUnknown || r.metrics.down == nil:
			about.add(Fault, problem)
		}
	}
	if stored.Fault != nil {
		return
	}
	value := r.nextValue(app, p, present)
	diff, err := r.diff(ctx, p, value)
	if err != nil {
		about.add(Fault, fault.From(err, "FileMalformed"))
		return
	}
	about.ok("a change to %s would make this edit to %s", p.Scale.Display(value), p.File)
	r.findings[len(r.findings)-1].Diff = diff
}

// nextValue is the operator's recommendation, or else a neighbour of the present value.
func (r *run) nextValue(app policy.App, p parameter.Parameter, present *int64) int64 {
	if present == nil {
		return p.Range.Min
	}
	if known := r.remembered.Apps[app.Name]; known != nil {
		state := known.Parameters[p.Name]
		advised := state != nil && state.Identity == p.Identity() && state.Recommended != nil
		if advised && *state.Recommended != *present && p.Range.Holds(*state.Recommended) {
			return *state.Recommended
		}
	}
	if above := p.Range.Floor(*present + p.Range.Step); above != *present {
		return above
	}
	return p.Range.Floor(*present - p.Range.Step)
}

func (r *run) diff(ctx context.Context, p parameter.Parameter, value int64) (string, error) {
	draft := &preview.Client{Base: r.API}
	configMap := client.ObjectKey{Namespace: r.cluster.Namespace, Name: p.File.ConfigMap}
	before, err := draft.Text(ctx, configMap, p.File.Key)
	if err != nil {
		return "", err
	}
	session := application.Session{Client: draft, Namespace: r.cluster.Namespace}
	if err := session.WriteFile(ctx, p, value); err != nil {
		return "", err
	}
	after, err := draft.Text(ctx, configMap, p.File.Key)
	if err != nil {
		return "", err
	}
	// No context: the lines around a setting may hold a password, and this goes into CI logs.
	name := p.File.ConfigMap + "/" + p.File.Key
	return udiff.ToUnified(name, name, before, udiff.Lines(before, after), 0)
}
