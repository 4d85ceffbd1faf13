package cycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/gitops"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// sortMachines splits a group's machines into those that serve and those that are still on their way to it.
// The loop goes on measuring while replicas boot, as it may need yet more of them.
func (p *pass) sortMachines(g *group, all []platform.Machine) {
	var serving []string
	for _, m := range all {
		known := slices.Contains(g.state.Serving, m.Name)
		switch {
		case m.Progress == platform.Stopped:
			// It would start with the stored parameters, too.
			if len(all) > 1 && m.Requested.Memory > 0 {
				g.newMemberMemory = min(cmp.Or(g.newMemberMemory, m.Requested.Memory), m.Requested.Memory)
			}
			if known && p.record.Step != nil && p.restarting(g) {
				serving = append(serving, m.Name)
			}
			continue
		case g.Replicas != nil && len(g.state.Serving) > 0 && !known && !steady(m):
			g.booting, p.polling = append(g.booting, m), true
		default:
			g.machines, serving = append(g.machines, m), append(serving, m.Name)
			g.joined = g.joined || g.Replicas != nil && !known
		}
		if m.NewMemberMemory > 0 {
			g.newMemberMemory = min(cmp.Or(g.newMemberMemory, m.NewMemberMemory), m.NewMemberMemory)
		}
	}
	if g.Replicas != nil {
		g.state.Serving = serving
	}
	// A new member of a pool takes a moment to exist at all.
	p.polling = p.polling || p.now.Sub(g.state.Scale.Asked) < cacheLag
	if asked := g.state.Scale.Asked; g.joined && !asked.IsZero() {
		g.state.Scale.BootTime, g.state.Scale.Asked = p.now.Sub(asked), time.Time{}
	}
}

// welcome gives replicas that have just joined their size and parameters, and starts the window anew.
func (p *pass) welcome() {
	measuring := p.record.Window != nil
	for _, g := range p.groups {
		if !g.joined || !measuring {
			continue
		}
		p.spoilWindow()
		if p.cluster.Auto() && p.frozen(g) == nil && (g.hasNewcomer() || slices.ContainsFunc(g.settings, (*setting).lost)) {
			p.resizeTo(g, g.size(), reasonNewcomer)
		}
	}
}

const reasonNewcomer = "a new replica is brought to the size and parameters of the others"

// offerScaling asks the platforms which of the posed VMs can be scaled, and how far.
func (p *pass) offerScaling(ctx context.Context, posed []tuner.VM) {
	for _, g := range p.groups {
		scale := &g.state.Scale
		i := slices.IndexFunc(posed, func(vm tuner.VM) bool { return vm.Name == g.Name })
		if g.Replicas == nil || i < 0 {
			scale.Fault, scale.Recommended = nil, 0
			continue
		}
		fleet, err := g.platform.Fleet(ctx, p.cluster.Namespace, g.VM, &scale.Added)
		if err != nil {
			scale.Fault, scale.Recommended = fault.From(err, "ScalingFailed"), 0
			continue
		}
		g.fleet, scale.Fault = fleet, nil
		var writers gitops.Shared
		for _, shared := range fleet.Shared {
			scale.Fault, writers.Managers = cmp.Or(scale.Fault, g.managedIn(shared)), append(writers.Managers, shared.Managers...)
		}
		if scale.Count != 0 && scale.Count != fleet.Wanted && p.cluster.Auto() {
			if fleet.Refused != nil {
				p.backOff(&scale.Hold, g.Name, progress{stage: failed, why: fleet.Refused}, false)
			} else {
				p.yield(&scale.Hold, g.Name, changedByOthers(writers, "the number of replicas"))
			}
			scale.Count = 0
		}

		if need := g.need((*setting).onNewMachine); fleet.NewSize.Memory > 0 && need > fleet.NewSize.Memory {
			scale.Fault = cmp.Or(scale.Fault, fault.New("NewReplicaTooSmall",
				"a new replica would start with %d MiB, but its parameters and overhead need %d MiB; give it more", fleet.NewSize.Memory, need))
		}
		most := min(int64(g.Replicas.Max), fleet.Most)
		posed[i].Scaling = &tuner.Scaling{
			Min: min(int64(g.Replicas.Min), most), Max: most, Frozen: p.scaleHeld(g) != nil,
			Booting: max(fleet.Wanted-int64(len(g.machines)), 0), NewSize: fleet.NewSize,
			Boot: max(p.intervalsIn(scale.BootTime), 1), Patience: p.intervalsIn(fleet.BootDeadline), Outside: []string{hostPool(tightest(g.machines))},
		}
	}
}

func (p *pass) intervalsIn(duration time.Duration) int {
	return int((duration + p.cluster.Interval - 1) / p.cluster.Interval)
}

// scaleHeld says why a group's replicas are left as they are, or is nil.
func (p *pass) scaleHeld(g *group) *fault.Fault {
	return cmp.Or(g.state.Scale.Hold.Active(p.now), g.state.Scale.Fault)
}

func (p *pass) planScale(g *group, count tuner.Count) {
	scale := &g.state.Scale
	advised := scale.Recommended
	scale.Recommended, scale.Note = count.Count, ""
	switch {
	case count.Count == g.fleet.Wanted:
		scale.Note = count.Reason
	case p.cluster.Auto() && p.scaleHeld(g) == nil:
		p.scaleTo(g, g.fleet.Wanted, count.Count, count.Reason)
	case count.Count != advised:
		p.log(scaleDecision(v1alpha1.ActionRecommend, g, g.fleet.Wanted, count.Count, count.Reason))
	}
}

func (p *pass) scaleTo(g *group, from, to int64, reason string) {
	g.keepOriginal()
	g.state.Scale.Count = 0
	put(&p.step().Replicas, g.Name, record.Rescale{From: from, To: to})
	p.log(scaleDecision(v1alpha1.ActionChange, g, from, to, reason))
}

func scaleDecision(action v1alpha1.Action, g *group, from, to int64, reason string) v1alpha1.Decision {
	return v1alpha1.Decision{Action: action, Target: g.Name, From: fmt.Sprint("replicas ", from), To: fmt.Sprint("replicas ", to), Reason: reason}
}

// applyScale adds replicas as soon as the budget has room, but removes them only once the others have their new size.
func (p *pass) applyScale(ctx context.Context, g *group, resized progress) progress {
	rescale, scaling := p.record.Step.Replicas[g.Name]
	scale, present := &g.state.Scale, int64(len(g.machines)+len(g.booting))
	switch {
	case !scaling:
		return progress{}
	case scale.Count == rescale.To && present > rescale.To:
		return waiting(moving, "Scaling", "replicas of %s are stopping", g.Name)
	case scale.Count == rescale.To:
		return progress{}
	case rescale.To < rescale.From && (resized.stage != done || p.record.Step.Failed):
		return waiting(blocked, "Scaling", "%s keeps its replicas until the resizes have landed", g.Name)
	}

	fleet, err := g.platform.Fleet(ctx, p.cluster.Namespace, g.VM, &scale.Added)
	if err == nil {
		gain := fleet.NewSize.Times(max(rescale.To-fleet.Wanted, 0))
		if room := p.budgetLeft().Max(resources.Size{}); gain.Max(room) != room {
			return waiting(blocked, "WaitingForRoom", "the budget has no room for more replicas of %s", g.Name)
		}
		err = g.platform.Scale(ctx, p.cluster.Namespace, g.VM, rescale.To, &scale.Added)
		g.promised = gain
	}
	if err != nil {
		return platformTrouble(g.Name, err)
	}
	// A boot is timed from the request for it, and not from a later one for more.
	switch scale.Count = rescale.To; {
	case rescale.To < rescale.From:
		scale.Asked = time.Time{}
	case len(g.booting) == 0:
		scale.Asked = p.now
	}
	p.again = true
	return waiting(moving, "Scaling", "%s was asked for %d replicas", g.Name, rescale.To)
}

func (p *pass) abandonScale(g *group, last progress) {
	delete(p.record.Step.Replicas, g.Name)
	p.backOff(&g.state.Scale.Hold, g.Name, last, false)
}

func (g *group) keepOriginal() {
	g.state.Original = cmp.Or(g.state.Original, &record.VMPoint{Size: g.size(), Replicas: len(g.machines)})
}
