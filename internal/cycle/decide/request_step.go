package decide

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/calendar"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// step plans as much of what is left as can be done now, or says what that waits for. The request has no operations.
func (r request) step() {
	waits := r.unready()
	if r.group.Now.After(r.Expires) && (waits != "" || len(r.left()) > 0) {
		r.giveUp("it has expired; its last status was: " + r.Message)
		return
	}
	if waits == "" {
		if why := r.whyStop(); why != "" {
			r.giveUp(why)
			return
		}
		waits = r.plan()
	} else if r.Restores() {
		r.growMeanwhile()
	}
	switch {
	case r.busy():
		r.Revision, r.Before, r.Blind = r.group.Policy.Revision(), r.readings(), 0
		r.say("each step is made as its turn comes, and watched for an interval")
	case waits != "":
		r.say(waits)
	case len(r.left()) > 0:
		r.say("some machines differ from the others, and wait for the restart window or until their memory is free")
	default:
		r.finish()
	}
}

// growMeanwhile gives back what it can live while the rest waits for a guest or a server, which may be unwell for
// the lack of it.
func (r request) growMeanwhile() {
	for _, c := range r.left() {
		vm := r.group.VM(c.Target.VM)
		changing := slices.ContainsFunc(vm.Machines, func(m platform.Machine) bool { return !observe.Resizable(m) })
		if c.Kind != record.Resize || vm.Fault != nil || changing || r.obstacle(c) != "" {
			continue
		}
		if size, _ := r.nextSize(vm, c, false); size != vm.Size() {
			planSize(vm, size, r.reason(), false)
		}
	}
}

func (r request) say(message string) {
	if r.Undoing != "" {
		message = "it goes back: " + r.Undoing + "; " + message
	}
	r.Message = message
}

// unready says which VM is in no state for a step, or is empty. The way back does not wait for a guest to be well.
func (r request) unready() string {
	for _, vm := range r.vms() {
		why := vm.Fault
		if r.Undoing == "" {
			why = vm.Unsteady()
			for _, p := range vm.Parameters {
				why = cmp.Or(why, p.ServerFault.About(p.Key()))
			}
		}
		switch {
		case why != nil:
			return fmt.Sprintf("it waits for %s: %s", vm.Name, why.Message)
		case len(vm.Booting) > 0 && r.Undoing == "":
			return "it waits for the new replicas of " + vm.Name
		}
	}
	return ""
}

func (r request) whyStop() string {
	left := r.left()
	switch {
	case !r.Restores() && !r.Begun() && r.outdated() != "":
		return r.outdated()
	case !r.Restores() && r.Begun() && len(left) > 0 && r.Revision != r.group.Policy.Revision():
		return "the policy was edited"
	}
	for _, c := range left {
		if why := r.obstacle(c); why != "" {
			return why
		}
	}
	return ""
}

// left has the changes that have yet to be made. The way back keeps growth, which is not what does harm.
func (r request) left() (left []*record.Change) {
	for _, c := range r.Changes {
		now, vm := r.present(c), r.group.VM(c.Target.VM)
		if r.Undoing != "" {
			c.To.Size, c.To.Replicas = c.To.Size.Max(now.Size), max(c.To.Replicas, now.Replicas)
		}
		uneven := c.Kind == record.Resize && slices.ContainsFunc(vm.Machines, func(m platform.Machine) bool {
			return goal(vm, m, c.To.Size, true) != m.Size
		})
		if now != c.To || uneven {
			left = append(left, c)
		}
	}
	return left
}

func (r request) needsRestart(c *record.Change) bool {
	if c.Kind == record.SetParameter {
		return r.group.Parameter(c.Target).NeedsRestart
	}
	return c.Kind == record.Resize && !r.group.VM(c.Target.VM).TakesLive(c.To.Size)
}

// plan returns what the changes that it leaves out wait for. An approval waits as a whole, so that no VM is migrated
// for one part and restarted for the next.
func (r request) plan() (waits string) {
	left := r.left()
	if !r.Restores() {
		for _, c := range left {
			if waits = r.waitsFor(c); waits != "" {
				return waits
			}
		}
	}
	for _, vm := range r.vms() {
		own := slices.DeleteFunc(slices.Clone(left), func(c *record.Change) bool { return c.Target.VM != vm.Name })
		waits = cmp.Or(waits, r.planVM(vm, own))
	}
	return waits
}

// waitsFor says why a change is not made now, or is empty.
func (r request) waitsFor(c *record.Change) string {
	vm, restarts := r.group.VM(c.Target.VM), r.group.Cluster.Restarts
	op := &record.Operation{Kind: c.Kind, Target: c.Target, From: r.present(c), To: c.To}
	saves := op.Shrinks() && !op.Grows() || op.To.Replicas < op.From.Replicas
	misses := slices.ContainsFunc(vm.Apps, func(app *observe.App) bool {
		return app.State.Report.Verdict == tuner.Missed
	})
	switch freeze := freezeAgainst(vm, op); {
	case freeze != nil:
		return fmt.Sprintf("%s waits for %s", r.name(c), freeze)
	case op.Shrinks() && vm.GrowsOnly():
		return vm.Name + " may only grow for now, after a failure or while an application cannot be watched"
	case saves && misses && !r.Restores():
		return vm.Name + " does not shrink while an SLO is missed"
	case op.To.Size.Memory < op.From.Size.Memory && vm.State.Beside == nil:
		return vm.Name + " does not shrink until its use of memory is known"
	case c.Live && r.Undoing == "" && r.needsRestart(c):
		return vm.Name + " cannot have that size without a restart just now, and none was approved"
	case !r.needsRestart(c) || mayRestartVM(vm) || noRestart(vm) != nil:
		return ""
	case r.group.Cluster.MayRestart(r.group.Now):
		return r.name(c) + " needs a restart, which waits until all VMs of its applications are up"
	}
	return fmt.Sprintf("%s needs a restart; the restart window opens on %s", r.name(c),
		calendar.Format(restarts.Next(r.group.Now)))
}

// planVM plans parameters first, as the memory that the VM must keep depends on them.
func (r request) planVM(vm *observe.VM, left []*record.Change) (waits string) {
	reason := r.reason()
	var size, count *record.Change
	lastStep := true
	for _, c := range left {
		switch why := r.waitsFor(c); {
		case c.Kind == record.Resize:
			size, waits = c, why
		case why != "":
			waits, lastStep = why, lastStep && c.Kind == record.Scale
		case c.Kind == record.Scale:
			count = c
		case size != nil && waits != "" && !r.group.Parameter(c.Target).Fits(c.To.Parameter):
			lastStep = false
		default:
			lastStep = r.planValue(c, reason) && lastStep
		}
	}
	to := vm.Size()
	if size != nil {
		var why string
		to, why = r.nextSize(vm, size, lastStep)
		waits = cmp.Or(waits, why)
	}
	if size != nil && (to != vm.Size() || to == size.To.Size) {
		planSize(vm, to, reason, mayRestartVM(vm))
	} else {
		planMachines(vm, nil, "", mayRestartVM(vm))
	}
	if count != nil {
		operation.PlanScale(vm, r.present(count).Replicas, count.To.Replicas, reason)
	}
	return waits
}

func (r request) reason() string {
	switch {
	case r.Undoing != "":
		return "undo: " + r.Undoing
	case r.Action == v1alpha1.RequestRevert:
		return "request " + r.ID + " puts the original back"
	}
	return "request " + r.ID + " approves the advice"
}

// planValue takes a parameter as far as one interval may, and reports whether that is all the way.
func (r request) planValue(c *record.Change, reason string) (arrives bool) {
	p, value, to := r.group.Parameter(c.Target), r.present(c).Parameter, c.To.Parameter
	if p.MaxShrink > 0 && !p.NeedsRestart && r.Undoing == "" {
		bounded := p.Range.Ceil(int64(math.Ceil((1 - p.MaxShrink) * float64(value))))
		if least := min(bounded, p.Range.Below(value)); least < value {
			to = max(to, least)
		}
	}
	op := operation.PlanValue(p, to, reason)
	op.From.Parameter, op.Undo = value, r.Undoing != ""
	return to == c.To.Parameter
}

// nextSize is the size for this step, and what the rest waits for. Until it can go all the way, a VM only grows, live.
func (r request) nextSize(vm *observe.VM, c *record.Change, lastStep bool) (size resources.Size, waits string) {
	waits = r.waitsFor(c)
	switch {
	case waits != "" || !lastStep:
		size = vm.NearestLive(c.To.Size, resources.Span{Floor: vm.Size(), Ceiling: vm.Limits().Live.Ceiling})
		if !takes(vm, size) {
			size = vm.Size()
		}
		return size, waits
	case r.Restores():
		r.settleForReachable(vm, c)
	case leastMemory(vm) > c.To.Size.Memory:
		return vm.Size(), fmt.Sprintf("%s uses too much memory for %s just now", vm.Name, c.To.Size)
	}
	return c.To.Size, ""
}

// settleForReachable moves the goal of a revert or an undo to the nearest size that the VM can safely have.
func (r request) settleForReachable(vm *observe.VM, c *record.Change) {
	span, nearest, want := vm.Limits().Restart, vm.Nearest, c.To.Size
	var reasons []string
	if why := noRestart(vm); why != nil && r.needsRestart(c) {
		span, nearest, reasons = vm.Limits().Live, vm.NearestLive, []string{why.Message}
	}
	if least := leastMemory(vm); least > want.Memory {
		const round = 128
		span.Floor.Memory = max(span.Floor.Memory, min((least+round-1)/round*round, vm.Size().Memory))
		reasons = append(reasons, "its guest now uses more memory than that leaves room for")
	}
	size := goal(vm, vm.Machines[0], nearest(want, span), true)
	if !takes(vm, size) {
		size = vm.Size()
	}
	if size != want {
		c.To.Size = size
		r.Omitted = append(r.Omitted, fmt.Sprintf("%s has %s in place of %s: %s", vm.Name, size, want,
			cmp.Or(strings.Join(reasons, ", and "), "its platform or its policy allows nothing nearer")))
	}
}

func takes(vm *observe.VM, size resources.Size) bool { return vm.Machines[0].HasShape(size) }

// methodFor is what it takes to give a VM a size.
func methodFor(vm *observe.VM, size resources.Size) v1alpha1.Method {
	switch {
	case size == vm.Size():
		return ""
	case !vm.TakesLive(size):
		return v1alpha1.MethodRestart
	case vm.Machines[0].Migrates:
		return v1alpha1.MethodMigration
	}
	return v1alpha1.MethodLive
}
