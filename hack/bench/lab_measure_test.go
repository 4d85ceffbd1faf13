package main

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
)

func mustRace(t *testing.T, labs []*lab, c contender) runs {
	t.Helper()
	results, err := race(labs, c)
	if err != nil {
		t.Fatal(err)
	}
	return results[c.name]
}

func answering(config tuner.Config) contender {
	return contender{"fixed", func(*lab) sim.Policy { return func(tuner.Observation) tuner.Config { return config } }}
}

func TestScoreCountsMissesBillAndChanges(t *testing.T) {
	l := shortOfMemory.labs(1)[0]
	l.Intervals = 4
	cure := answering(tuner.Config{VMs: map[string]resources.Size{"shop-web": {CPU: 3000, Memory: 2048}}})
	got := mustRace(t, []*lab{l}, cure).score(wholeRun)

	const first, later = 2 + 0.1875 + 2.5, 3.5 + 2.5
	bill := (first + 3*later) / 4 / l.cheapest(l.Problem.Apps[0], 0).bill
	want := score{served: got.served, missed: 0.25, outOfMemory: 0.25, bill: bill, changes: 0.25,
		regret: bill - 1 + 5*0.25 + 0.03/2/4}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(score{}), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestRefusedAnswerFailsTheRace(t *testing.T) {
	_, err := race(paperMixes.labs(1), answering(tuner.Config{VMs: map[string]resources.Size{"orders": paperHost}}))
	if err == nil || !strings.Contains(err.Error(), "a cannot hold") {
		t.Errorf("error = %v", err)
	}
}

func TestSettlingEndsAtTheLastExcursion(t *testing.T) {
	r := run{lab: shortOfMemory.labs(1)[0]}
	for i := range 60 {
		throughput := 100.0
		if i == 12 || i == 16 {
			throughput = 90
		}
		r.history = append(r.history,
			sim.Interval{Apps: map[string]sim.Outcome{"shop": {Load: 100, Result: sim.Result{Throughput: throughput}}}})
	}
	if got := r.settling(span{10, 60}); got != 7 {
		t.Errorf("settling = %v, want 7", got)
	}
}

func TestOracleIsCloseToExhaustiveSearch(t *testing.T) {
	l := paperMixes.labs(1)[0]
	app := l.Problem.Apps[1]
	found, least := l.cheapest(app, 0), math.Inf(1)
	model := l.Workloads[app.Name].Model
	grid := func(r resources.Range) (values []int64) {
		for value := r.Min; value <= r.Max; value += r.Step {
			values = append(values, value)
		}
		return values
	}
	for _, cpu := range grid(l.vms[app.Name].CPU) {
		for _, memory := range grid(l.vms[app.Name].Memory) {
			in := sim.Input{
				VMs: []resources.Size{{CPU: cpu, Memory: memory}}, Load: found.Load, Parameters: map[string]int64{},
			}
			if bill := l.bill(in.VMs); bill < min(least, found.bill) && bill > 0.85*found.bill {
				for _, in.Parameters[sim.BufferPool] = range grid(app.Parameters[0].Range) {
					for _, in.Parameters[sim.HeapTable] = range grid(app.Parameters[1].Range) {
						if model.Evaluate(in).Meets(app.SLO, in.Load) {
							least = bill
						}
					}
				}
			}
		}
	}
	if !model.Evaluate(found.Input).Meets(app.SLO, found.Load) || found.bill > 1.03*least {
		t.Errorf("found %+v, but %.2f would do", found, least)
	}
}

func TestRestrictedTuningStaysInItsLayer(t *testing.T) {
	labs := paperMixes.labs(1)
	initial := labs[0].Initial
	moved := func(c contender) (vms, parameters bool) {
		for _, interval := range mustRace(t, labs, c)[0].history {
			vms = vms || !cmp.Equal(interval.Config.VMs, initial.VMs)
			parameters = parameters || !cmp.Equal(interval.Config.Parameters, initial.Parameters)
		}
		return vms, parameters
	}
	if vms, parameters := moved(paperTuning.vmOnly()); !vms || parameters {
		t.Errorf("VM-only tuning moved VMs: %v, parameters: %v", vms, parameters)
	}
	if vms, parameters := moved(paperTuning.applicationOnly()); vms || !parameters {
		t.Errorf("application-only tuning moved VMs: %v, parameters: %v", vms, parameters)
	}
}
