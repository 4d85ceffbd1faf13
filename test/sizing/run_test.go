package sizing

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
)

// run is a setup that has been played.
type run struct {
	*world.World

	statuses  []status
	decisions []v1alpha1.Decision
}

// status is what the operator reported at the end of an interval.
type status struct {
	cycle.Report

	at time.Duration
}

// build makes a variant's world. It leaves the setup as it is.
func (s *setup) build(t *testing.T, v variant) *world.World {
	t.Helper()
	own := *s
	own.Cluster, own.Apps = s.Cluster.DeepCopy(), (&v1alpha1.AppTuningList{Items: s.Apps}).DeepCopy().Items
	v.apply(&own)
	cluster, problem := own.Resolve()
	if problem != nil {
		t.Fatal(problem)
	}
	for _, app := range cluster.Apps {
		if app.Fault != nil {
			t.Fatal(app.Fault)
		}
	}
	own.Guests = map[string]world.Guest{}
	for _, vm := range cluster.Spec.VMs {
		own.Guests[vm.Name] = own.guest
	}
	w, err := world.New(t.Context(), cluster, own.Options)
	must(t, err)
	if own.unwatched {
		cluster.Apps = nil
	}
	return w
}

// play runs the operator on a variant. If the test fails, it shows what the operator did.
func (s *setup) play(t *testing.T, v variant, until time.Duration) *run {
	t.Helper()
	r := &run{World: s.build(t, v)}
	operator := r.Operator()
	operator.Watch = func(report cycle.Report) {
		r.decisions = append(r.decisions, report.Decided...)
		if report.Measured {
			r.statuses = append(r.statuses, status{report, r.Since(sim.Epoch)})
		}
	}
	must(t, operator.Run(t.Context(), until))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(r.story())
		}
	})
	r.checkRestartsAreRare(t)
	return r
}

// checkRestartsAreRare holds every run to one restart of a machine in a day, which is as often as any window here
// opens, and to one in a week for a saving.
func (r *run) checkRestartsAreRare(t *testing.T) {
	t.Helper()
	const longestWindow = 12 * hour
	latest, latestSaving := map[string]time.Duration{}, map[string]time.Duration{}
	for _, restart := range r.events(world.Restart) {
		if before, found := latest[restart.Machine]; found && restart.At-before < longestWindow {
			t.Fatalf("%s restarted twice in a window, at %v and %v", restart.Machine, before, restart.At)
		}
		latest[restart.Machine] = restart.At
		if restart.To.Max(restart.From) != restart.From {
			continue
		}
		if before, found := latestSaving[restart.Machine]; found && restart.At-before < sim.Week-longestWindow {
			t.Fatalf("%s restarted for a saving twice in a week, at %v and %v", restart.Machine, before, restart.At)
		}
		latestSaving[restart.Machine] = restart.At
	}
}

func (r *run) events(kinds ...world.Kind) []world.Event {
	return slices.DeleteFunc(slices.Clone(r.Events),
		func(e world.Event) bool { return !slices.Contains(kinds, e.Kind) })
}

// resizes are the changes of a machine's size, by any means.
func (r *run) resizes() []world.Event { return r.events(world.Resize, world.Migration, world.Restart) }

func during(when sim.Schedule, events []world.Event) []world.Event {
	return slices.DeleteFunc(events, func(e world.Event) bool { return !when(e.At) })
}

// between returns the statuses from one time up to another.
func (r *run) between(from, to time.Duration) []status {
	return slices.DeleteFunc(slices.Clone(r.statuses), func(s status) bool { return s.at < from || s.at > to })
}

// at returns the latest status at a time.
func (r *run) at(at time.Duration) status {
	statuses := r.between(0, at)
	return statuses[len(statuses)-1]
}

func (r *run) last() status { return r.statuses[len(r.statuses)-1] }

func (s status) vm() cycle.VMReport { return s.VMs[0] }

// reasons joins the reasons of the decisions about a VM.
func (r *run) reasons(vm string) string {
	var reasons []string
	for _, decision := range r.decisions {
		if decision.Target == vm {
			reasons = append(reasons, decision.Reason)
		}
	}
	return strings.Join(reasons, "\n")
}

func (r *run) story() string {
	const most = 12
	var story strings.Builder
	fmt.Fprintf(&story, "score: %+v; the first of %d decisions:", r.Score(), len(r.decisions))
	for _, d := range r.decisions[:min(len(r.decisions), most)] {
		at := d.Time.Sub(sim.Epoch)
		fmt.Fprintf(&story, "\n%v %s %s from %q to %q: %s", at, d.Action, d.Target, d.From, d.To, d.Reason)
	}
	return story.String()
}
