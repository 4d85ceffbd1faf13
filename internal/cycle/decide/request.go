package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/calendar"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy"
)

// A request is a user's approval of advice, or a revert. It takes the tuner's place on its VMs, in either mode:
//
//	accept -> plan a step -> operate -> one healthy interval -> the next step, or done
//
// After a failure or harm, the same steps lead back. This file has a request's life; request_accept.go its checks,
// request_step.go its steps, and request_health.go the judging of them.

// request is one that has not ended, with its group.
type request struct {
	*record.Request

	group *observe.Group
}

func openRequests(g *observe.Group) (open []request) {
	for _, r := range g.Record.Requests {
		if !r.State.Ended() {
			open = append(open, request{r, g})
		}
	}
	return open
}

// noticeRequests ends the requests that no longer stand, accepts new ones, and takes the steps that cannot wait.
func noticeRequests(g *observe.Group) {
	asked := g.Policy.Requests()
	stands := func(r *record.Request) bool {
		return slices.ContainsFunc(asked, func(a policy.Request) bool { return a.Is(r.RequestStatus) })
	}
	for _, r := range openRequests(g) {
		if !stands(r.Request) {
			r.stop("its annotation was removed")
		} else if why := r.whyVoid(); why != "" {
			r.stop(why)
		}
	}
	g.Record.Requests = slices.DeleteFunc(g.Record.Requests, func(r *record.Request) bool {
		return !stands(r) && g.Now.Sub(r.Time.Time) > policy.RequestPickup
	})
	for _, a := range asked {
		if !slices.ContainsFunc(g.Record.Requests, func(r *record.Request) bool { return a.Is(r.RequestStatus) }) {
			accept(g, a)
		}
	}
	for _, r := range openRequests(g) {
		if r.Due || r.Failure != "" {
			r.advance()
		}
	}
}

// whyVoid says what has overtaken the request since the last pass, or is empty.
func (r request) whyVoid() string {
	g := r.group
	// Status ends a request whose VM leaves its selector, though the record may come back with the VM.
	ended := func(status v1alpha1.RequestStatus) bool {
		return status.ID == r.ID && status.Time.Equal(&r.Time) && status.State.Ended()
	}
	lacksParameter := func(c *record.Change) bool {
		return c.Kind == record.SetParameter && g.Parameter(c.Target) == nil
	}
	switch {
	case g.Policy.Leaving():
		return "the policy is being deleted"
	case slices.ContainsFunc(g.Cluster.Status.Requests, ended), slices.Contains(r.vms(), nil),
		slices.ContainsFunc(r.Changes, lacksParameter):
		return "one of its VMs or parameters has left the policy"
	case r.Restores():
		return ""
	case g.Cluster.Auto():
		return "the mode was changed to Auto, which applies advice by itself"
	case !r.Begun() && r.has((*record.Operation).Sizes) && r.unready() == "":
		// Its first step waits for a permit or for room.
		return r.outdated()
	}
	return ""
}

// followRequests judges each request's last step by the window that has just ended, and takes the next.
func followRequests(g *observe.Group) {
	for _, r := range openRequests(g) {
		r.judge()
		if !r.State.Ended() {
			r.advance()
		}
	}
}

func (r request) advance() {
	switch {
	case r.Failure != "" && r.Undoing != "":
		r.stop(r.Undoing + "; going back failed too: " + r.Failure)
	case r.Failure != "" && !r.Begun():
		r.giveUp(r.Failure)
	default:
		if r.Failure != "" {
			r.turnBack()
		}
		if !r.Unproven && !r.busy() {
			r.Due = false
			r.step()
		}
	}
}

// turnBack makes the values from before the request its goal.
func (r request) turnBack() {
	r.Undoing, r.Failure, r.Unproven, r.Due = r.Failure, "", false, true
	r.Expires, r.Message = r.group.Now.Add(policy.RequestLife), "it goes back: "+r.Undoing
	r.dropPlanned()
	callOffSavings(r.group, r.VMs...)
	for _, c := range r.Changes {
		c.From, c.To = c.To, c.From
	}
	r.log(v1alpha1.ActionAbandon)
}

func (r request) has(match func(*record.Operation) bool) bool {
	return r.group.Has(func(op *record.Operation) bool { return slices.Contains(r.VMs, op.Target.VM) && match(op) })
}

func (r request) busy() bool { return r.has(func(*record.Operation) bool { return true }) }

func (r request) dropPlanned() {
	operation.Drop(r.group, func(op *record.Operation) bool { return slices.Contains(r.VMs, op.Target.VM) && !op.Undo })
}

func (r request) vms() (vms []*observe.VM) {
	for _, name := range r.VMs {
		vms = append(vms, r.group.VM(name))
	}
	return vms
}

// parameters are those of the request's application, or all on its VM.
func (r request) parameters() (parameters []*observe.Parameter) {
	for _, vm := range r.vms() {
		for _, p := range vm.Parameters {
			if r.App == "" || r.App == p.App.Name {
				parameters = append(parameters, p)
			}
		}
	}
	return parameters
}

// finish ends a request that has nothing left to do.
func (r request) finish() {
	switch {
	case r.Undoing != "":
		message := "it was taken back, but for any growth: " + r.Undoing
		r.end(v1alpha1.RequestUndone, strings.Join(append([]string{message}, r.leftovers()...), "; "))
	case r.Action == v1alpha1.RequestApprove:
		r.end(v1alpha1.RequestDone, "the advice was applied, and a healthy interval has followed")
	default:
		r.leaveAlone()
		message := "the original values are back, and are left alone until the policy is edited"
		r.end(v1alpha1.RequestDone, strings.Join(slices.Concat([]string{message}, r.Omitted, r.leftovers()), "; but "))
	}
}

// leftovers names the files and replicas that the way back has left at other values, which may be the user's own.
func (r request) leftovers() (notes []string) {
	for _, c := range r.Changes {
		p, goal := r.group.Parameter(c.Target), c.To.Parameter
		if p == nil {
			continue
		}
		if p.Stored.Value != nil && !p.Stored.Has(goal) {
			notes = append(notes, fmt.Sprintf("%s does not hold %s for %s; write it there",
				p.File, p.Scale.Display(goal), p.Key()))
		}
		if lowest, _ := p.Spread(); lowest < goal {
			notes = append(notes, fmt.Sprintf("some replicas still run %s at %s", p.Key(), p.Scale.Display(lowest)))
		}
	}
	return notes
}

// giveUp stops a request that cannot go on. What a user wanted reverted is not tuned again even so.
func (r request) giveUp(why string) {
	if r.Action == v1alpha1.RequestRevert && r.Undoing == "" {
		r.leaveAlone()
		why += "; it is left alone until the policy is edited"
	}
	r.stop(why)
}

// leaveAlone holds what a revert concerns until the policy is edited.
func (r request) leaveAlone() {
	hold := record.Hold{Fault: fault.New("Reverted",
		"it was reverted on %s, so it is left alone; edit the policy to resume", calendar.Format(r.group.Now.UTC()))}
	for _, vm := range r.vms() {
		vm.State.Hold, vm.State.Scale.Hold = hold, hold
	}
	for _, p := range r.parameters() {
		p.State.Hold = hold
		// With no tuned value, none is set again over what someone else gives the server.
		if p.Operation() == nil {
			p.State.Tuned = nil
		}
	}
}

// stop ends a request where it is. Operations that have begun are followed to their end.
func (r request) stop(why string) {
	r.dropPlanned()
	if r.Begun() {
		r.end(v1alpha1.RequestStopped, "it stopped part of the way: "+why)
	} else {
		r.end(v1alpha1.RequestRefused, "nothing was changed: "+why)
	}
}

func (r request) end(state v1alpha1.RequestState, message string) {
	*r.Request = record.Request{RequestStatus: r.RequestStatus}
	r.State, r.Message = state, message
	if state == v1alpha1.RequestDone {
		r.log(v1alpha1.ActionHold)
	} else {
		r.log(v1alpha1.ActionAbandon)
	}
}

func (r request) log(action v1alpha1.Action) {
	r.group.Log(v1alpha1.Decision{
		Action: action, Target: cmp.Or(r.VM, r.App), Reason: fmt.Sprintf("request %s: %s", r.ID, r.Message),
	})
}
