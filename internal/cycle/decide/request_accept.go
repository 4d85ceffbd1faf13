package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy"
)

// accept adds a request to the record, refused if it cannot be carried out.
func accept(g *observe.Group, asked policy.Request) {
	r := request{&record.Request{RequestStatus: asked.Status(v1alpha1.RequestWaiting, "")}, g}
	g.Record.Requests = append(g.Record.Requests, r.Request)
	if known := asked.Among(g.Cluster.Status.Requests); known != nil {
		r.RequestStatus = *known
		if !known.State.Ended() {
			r.stop("the operator's record of it was lost; ask again")
		}
		return
	}
	vms := vmsOf(g, asked)
	if why := cmp.Or(whyUntimely(g, asked), whyUnavailable(vms, asked)); why != "" {
		r.stop(why)
		return
	}
	// A request holds its VMs only once it is accepted, so that a refusal disturbs nothing.
	draft := request{&record.Request{RequestStatus: r.RequestStatus}, g}
	for _, vm := range vms {
		draft.VMs = append(draft.VMs, vm.Name)
	}
	var why string
	if asked.Action == v1alpha1.RequestApprove {
		why = draft.takeAdvice(asked.Changes)
	} else {
		why = draft.takeOriginals()
	}
	if why != "" {
		r.stop(why)
		return
	}
	for _, vm := range vms {
		if earlier := vm.Request(); earlier != nil {
			request{earlier, g}.stop("request " + r.ID + " has taken its place")
		}
	}
	*r.Request = *draft.Request
	r.Due, r.Expires, r.Message = true, g.Now.Add(policy.RequestLife), "it was accepted"
	r.dropPlanned()
	r.log(v1alpha1.ActionHold)
}

func vmsOf(g *observe.Group, asked policy.Request) []*observe.VM {
	for _, app := range g.Apps {
		if app.Name == asked.App {
			return app.VMs
		}
	}
	return []*observe.VM{g.VM(asked.VM)}
}

func whyUntimely(g *observe.Group, asked policy.Request) string {
	switch {
	case g.Now.Sub(asked.Time.Time).Abs() > policy.RequestPickup:
		return "its time is more than an hour from now; ask again"
	case g.Policy.Leaving():
		return "the policy is being deleted"
	case asked.Action == v1alpha1.RequestApprove && g.Cluster.Auto():
		return "mode Auto applies advice by itself"
	}
	return ""
}

// whyUnavailable lets a revert take the place of an earlier request, but not an approval.
func whyUnavailable(vms []*observe.VM, asked policy.Request) string {
	for _, vm := range vms {
		if vm.Fault != nil {
			return vm.Fault.About("VM " + vm.Name).Message
		}
		if earlier := vm.Request(); earlier != nil && asked.Action == v1alpha1.RequestApprove {
			return fmt.Sprintf("%s is under request %s; wait for it, or remove its annotation", vm.Name, earlier.ID)
		}
	}
	return ""
}

// candidates has all that the request could change, each from and to its present value.
func (r request) candidates() (changes []*record.Change) {
	add := func(kind record.Kind, target record.Target) {
		c := &record.Change{Kind: kind, Target: target}
		c.From = r.present(c)
		c.To = c.From
		changes = append(changes, c)
	}
	for _, vm := range r.vms() {
		add(record.Resize, record.Target{VM: vm.Name})
		if vm.Replicas != nil {
			add(record.Scale, record.Target{VM: vm.Name})
		}
	}
	for _, p := range r.parameters() {
		if p.Value() != nil {
			add(record.SetParameter, p.Target())
		}
	}
	return changes
}

func (r request) present(c *record.Change) record.Value {
	switch vm := r.group.VM(c.Target.VM); c.Kind {
	case record.SetParameter:
		p := r.group.Parameter(c.Target)
		// An approved value that has done harm is there for as long as one replica runs it.
		if r.Undoing != "" && r.Action == v1alpha1.RequestApprove && p.HalfRestarted() &&
			p.RunsSomewhere(c.From.Parameter) {
			return c.From
		}
		return record.Value{Parameter: *cmp.Or(p.Value(), &c.From.Parameter)}
	case record.Scale:
		return record.Value{Replicas: int64(len(vm.Machines) + len(vm.Booting))}
	default:
		return record.Value{Size: vm.Size()}
	}
}

// advised is the present value where there is no advice.
func (r request) advised(c *record.Change) record.Value {
	value, state := r.present(c), r.group.VM(c.Target.VM).State
	switch c.Kind {
	case record.SetParameter:
		value.Parameter = *cmp.Or(r.group.Parameter(c.Target).State.Recommended, &value.Parameter)
	case record.Scale:
		value.Replicas = cmp.Or(state.Scale.Recommended, value.Replicas)
	default:
		value.Size = *cmp.Or(state.Recommended, &value.Size)
	}
	return value
}

// original is unknown for what CoTuner has never changed.
func (r request) original(c *record.Change) (value record.Value, known bool) {
	switch state := r.group.VM(c.Target.VM).State; {
	case c.Kind == record.SetParameter:
		if original := r.group.Parameter(c.Target).State.Original; original != nil {
			return record.Value{Parameter: *original}, true
		}
	case state.Original == nil:
	case c.Kind == record.Scale:
		return record.Value{Replicas: int64(state.Original.Replicas)}, state.Scale.Changed
	default:
		return record.Value{Size: state.Original.Size}, true
	}
	return value, false
}

// written is a change between two values as users see it.
func (r request) written(c *record.Change, from, to record.Value) v1alpha1.Change {
	switch c.Kind {
	case record.SetParameter:
		p := r.group.Parameter(c.Target)
		return v1alpha1.Change{
			Target: p.Key(), From: p.Scale.Display(from.Parameter), To: p.Scale.Display(to.Parameter),
		}
	case record.Scale:
		return v1alpha1.Change{
			Target: c.Target.VM, From: fmt.Sprint("replicas ", from.Replicas), To: fmt.Sprint("replicas ", to.Replicas),
		}
	default:
		return v1alpha1.Change{Target: c.Target.VM, From: from.Size.Exact(), To: to.Size.Exact()}
	}
}

func (r request) name(c *record.Change) string { return r.written(c, c.From, c.To).Target }

// takeAdvice makes the approved changes the request's, if each is the present advice. Otherwise it says why not.
func (r request) takeAdvice(approved []v1alpha1.Change) string {
	candidates := r.candidates()
	for _, seen := range approved {
		method := seen.Method
		seen.Method = ""
		why := fmt.Sprintf("%s is not advised to go from %q to %q", seen.Target, seen.From, seen.To)
		i := slices.IndexFunc(candidates, func(c *record.Change) bool {
			c.To = r.advised(c)
			now := r.written(c, c.From, c.To)
			if now.Target == seen.Target && now != seen && c.Kind != record.Scale {
				why += fmt.Sprintf("; it has %q, and the advice is %q", now.From, now.To)
			}
			return now == seen && c.From != c.To
		})
		if i < 0 {
			return why
		}
		c := candidates[i]
		if why := r.obstacle(c); why != "" {
			return why
		}
		c.Live = c.Kind == record.Resize && method != v1alpha1.MethodRestart && (method != "" || !r.needsRestart(c))
		r.Changes = append(r.Changes, c)
		candidates = slices.Delete(candidates, i, i+1)
	}
	return ""
}

// outdated says how the advice, or what it was for, has changed since it was approved, or is empty.
func (r request) outdated() string {
	for _, c := range r.Changes {
		now, then := r.written(c, r.present(c), r.advised(c)), r.written(c, c.From, c.To)
		switch {
		case now.From != then.From:
			return fmt.Sprintf("%s has changed from %s to %s since the approval", now.Target, then.From, now.From)
		case now.To != then.To:
			return fmt.Sprintf("the advice for %s has changed from %s to %s since the approval",
				now.Target, then.To, now.To)
		}
	}
	return ""
}

// takeOriginals makes the originals the request's goal, as far as nothing stands in the way.
func (r request) takeOriginals() string {
	r.Omitted = r.outOfReach()
	for _, c := range r.candidates() {
		original, known := r.original(c)
		if !known {
			continue
		}
		c.To = original
		if why := r.obstacle(c); why != "" && c.From != c.To {
			r.Omitted = append(r.Omitted, why)
		} else {
			r.Changes = append(r.Changes, c)
		}
	}
	switch {
	case len(r.Changes) > 0:
		return ""
	case len(r.Omitted) > 0:
		return r.Omitted[0]
	}
	return "no original values are known: CoTuner has not changed it, or its record was lost"
}

// outOfReach names the tuned parameters that a revert cannot even look at.
func (r request) outOfReach() (omitted []string) {
	for _, app := range r.group.Apps {
		concerned := r.App == app.Name || slices.Contains(app.Spec.VMs, r.VM)
		tuned := slices.ContainsFunc(slices.Collect(maps.Values(app.State.Parameters)), func(p *record.Parameter) bool {
			return p.Original != nil
		})
		if concerned && tuned && app.Fault != nil {
			omitted = append(omitted, fmt.Sprintf("the parameters of %s stay as they are: %s", app.Name, app.Fault.Message))
		}
	}
	for _, p := range r.parameters() {
		if p.State.Original != nil && p.Value() == nil {
			omitted = append(omitted, p.Key()+" stays as it is, as its value cannot be read")
		}
	}
	return omitted
}

// obstacle says what rules a change out, where waiting would not help, or is empty.
func (r request) obstacle(c *record.Change) string {
	vm := r.group.VM(c.Target.VM)
	var why *fault.Fault
	var hold *record.Hold
	switch c.Kind {
	case record.SetParameter:
		p := r.group.Parameter(c.Target)
		why, hold = p.Barred(), &p.State.Hold
	case record.Scale:
		why, hold = cmp.Or(vm.OptedOut(), vm.State.Scale.Fault), &vm.State.Scale.Hold
	default:
		why, hold = cmp.Or(vm.OptedOut(), vm.Managed()), &vm.State.Hold
	}
	held := hold.Active(r.group.Now)
	if c.Kind == record.Resize && c.To.Size.Max(c.From.Size) == c.To.Size {
		held = hold.BarsGrowth(r.group.Now)
	}
	switch {
	case r.Undoing != "":
		// Only another writer is not fought for the way back.
		why = byOthers(held)
	case r.Restores():
		why = cmp.Or(why, byOthers(held))
	default:
		why = cmp.Or(why, held)
	}
	// A revert gives a size as much as it can live.
	if why == nil && r.needsRestart(c) && (c.Kind == record.SetParameter || !r.Restores()) {
		why = noRestart(vm)
	}
	if why == nil {
		return ""
	}
	return why.About(r.name(c)).Message
}

func byOthers(held *fault.Fault) *fault.Fault {
	if held != nil && held.Reason == fault.ChangedByOthers {
		return held
	}
	return nil
}

// noRestart says why a VM is never restarted, or is nil.
func noRestart(vm *observe.VM) *fault.Fault {
	switch {
	case !vm.MayEverRestart():
		return fault.New(fault.OptedOut, "it needs a restart, which %s has ruled out with %s",
			vm.Name, v1alpha1.OptOutKey)
	case !vm.Group.Cluster.Restarts.Exists():
		return fault.New("NoRestartWindow", "it needs a restart; set spec.restartWindow to allow one")
	}
	return nil
}
