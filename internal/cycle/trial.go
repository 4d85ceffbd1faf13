package cycle

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy/parameter"
)

// An application is on trial from a change until the tuner has judged it. Only then do silence and
// crashes count as harm, so a trial that is dropped is an undo that is lost.

// endStep puts on trial what the step has changed, in a window that has yet to be opened.
func (p *pass) endStep() {
	step, window := p.record.Step, &record.Window{Spoilt: true}
	for _, a := range p.cluster.Apps {
		resized := func(vm string) bool {
			resize, rescale := step.VMs[vm], step.Replicas[vm]
			return resize.To != resize.From || rescale.To < rescale.From
		}
		changed := func(given parameter.Parameter) bool {
			_, found := step.Parameters[a.Name+"/"+given.Name]
			return found
		}
		if slices.Contains(step.Trials, a.Name) || slices.ContainsFunc(a.Spec.VMs, resized) || slices.ContainsFunc(a.Parameters, changed) {
			window.Trials = append(window.Trials, a.Name)
		}
	}
	for _, request := range step.Requests {
		window.AfterRestart = window.AfterRestart || request.Restarted
	}
	p.record.Step, p.record.Window = nil, window
}

// closeTrials ends the trials that this interval has judged. The cold one after a restart may judge none.
func (p *pass) closeTrials() {
	window := p.record.Window
	cold := window.AfterRestart && !window.Warm
	var open []string
	for _, a := range p.apps {
		if p.onTrial(a) && a.blocked() == nil && (cold || a.state.Sample == nil) {
			open = append(open, a.Name)
		}
	}
	window.Trials, window.AfterRestart = open, window.AfterRestart && open != nil
	window.Warm = window.AfterRestart
}

func (p *pass) onTrial(a *app) bool { return slices.Contains(p.record.Window.Trials, a.Name) }

func (p *pass) failsTrial(a *app) bool {
	return p.onTrial(a) && a.state.Sample != nil && a.SLO.Strain(*a.state.Sample) > 1
}

// inTransit reports whether one of the application's machines is moving or starting, and so cannot grow back yet.
func (a *app) inTransit() bool {
	return slices.ContainsFunc(a.groups, func(g *group) bool {
		return slices.ContainsFunc(g.machines, func(m platform.Machine) bool { return m.Progress == platform.Pending && !m.Unready })
	})
}

// crashed reports whether one of the application's guests or servers started anew during the window.
// A machine that merely joins or leaves a pool is no crash, nor is a value that was not in effect to begin with.
func (p *pass) crashed(a *app) bool {
	window := p.record.Window
	rebooted := func(g *group) bool {
		before, now := sets.New(strings.Split(window.Boots[g.Name], ";")...), sets.New(strings.Split(g.boots(), ";")...)
		return !now.IsSuperset(before) && !before.IsSuperset(now) && !p.rebuilding(g)
	}
	dropped := func(s *setting) bool {
		return s.lost() && window.Apps[a.Name] != "" && s.group.boots() == window.Boots[s.group.Name]
	}
	return slices.ContainsFunc(a.groups, rebooted) || slices.ContainsFunc(a.settings, dropped)
}
