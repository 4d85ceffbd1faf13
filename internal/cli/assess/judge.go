package assess

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// judge fills in one row. A VM that cannot be judged keeps its size, and so saves nothing.
func (a Assessor) judge(ctx context.Context, s *subject) VM {
	machines := s.running()
	vm := VM{
		Namespace: s.Namespace, Name: s.Name, Kind: s.Kind, Machines: len(machines), Marks: []Mark{}, Change: NoChange,
		size: s.Size, advised: s.Size, unread: s.unread,
	}
	for _, m := range machines {
		vm.MonthlyCost = price.Round(vm.MonthlyCost + a.Prices.Monthly(m.Size))
	}
	switch why := cmp.Or(s.Fault, s.unread); {
	case why != nil:
		vm.Marks, vm.Evidence = []Mark{Unmeasured}, why.Message
	case len(machines) == 0:
		vm.Marks, vm.Evidence = []Mark{Stopped}, "it is not running, so it holds no CPU or memory"
	default:
		if err := a.judgeRunning(ctx, s, &vm); err != nil {
			vm.Marks, vm.Evidence, vm.advised = []Mark{Unmeasured}, err.Error(), vm.size
		}
	}
	vm.Current, vm.Recommended = vm.size.Quantities(), vm.advised.Quantities()
	return vm
}

func (a Assessor) judgeRunning(ctx context.Context, s *subject, vm *VM) error {
	hours := s.past.Hours(a.Now)
	vm.use = useOf(hours)
	asked := question{machines: s.Machines, past: s.past, now: a.Now, measure: vm.use.pressed(s.Size)}
	given, err := a.advise(ctx, s, asked)
	if err != nil {
		return err
	}
	vm.size, vm.advised = given.Size(), given.Size()
	if !vm.use.cpuKnown() && !vm.use.memoryKnown() {
		vm.Marks, vm.Evidence = []Mark{Unmeasured}, "Prometheus has no use of it from the last day"
		return nil
	}
	vm.advised = *given.State.Recommended
	wanted, err := a.unhindered(ctx, s, asked, given)
	if err != nil {
		return err
	}
	if barred := cmp.Or(s.Controlled, optedOut(given)); barred != nil && vm.advised != vm.size {
		wanted, vm.advised, vm.Obstacle = vm.advised, vm.size, barred
	} else if vm.BackTest, err = a.backTest(ctx, s, hours); err != nil {
		return err
	}
	vm.HistoryHours = int(given.need.Known.Hours())
	vm.mark(given, wanted)
	a.price(vm, given, wanted)
	vm.describeChange(s, given, wanted)
	return nil
}

func optedOut(given advice) *fault.Fault {
	if !given.OptedOutOfAdvice() {
		return nil
	}
	return fault.New(fault.OptedOut, "its owner has ruled this change out; remove %s to allow it", v1alpha1.OptOutKey)
}

// unhindered is the size that the VM would be advised if it were steady, and its platform could give it any.
func (a Assessor) unhindered(ctx context.Context, s *subject, q question, given advice) (resources.Size, error) {
	cpu, memory, _ := given.Ranges()
	reach, advised := given.Limits().Restart, *given.State.Recommended
	// Unless a host is shared, a limit matters only where the advice lies on it, or the week's need beyond it.
	needed := given.need.Size.Max(resources.Size{CPU: cpu.Min, Memory: memory.Min})
	inside := reach.Holds(needed) && advised.CPU < reach.Ceiling.CPU && advised.Memory < reach.Ceiling.Memory
	if inside && given.Machines[0].Spare == nil {
		return advised, nil
	}
	q.machines = slices.Clone(q.machines)
	for i := range q.machines {
		m := &q.machines[i]
		m.Limits.Restart, m.Spare = tuner.AnySize(), nil
		if m.Progress != platform.Stopped {
			m.Progress = platform.Settled
		}
	}
	free, err := a.advise(ctx, s, q)
	if err != nil {
		return advised, err
	}
	return *free.State.Recommended, nil
}

func (vm *VM) mark(given advice, wanted resources.Size) {
	evidence := []string{given.State.Evidence}
	tooNew := !given.need.Until.IsZero()
	if vm.use.idle() && !tooNew {
		vm.Marks = append(vm.Marks, Idle)
	}
	if wanted.Max(vm.size) != vm.size {
		vm.Marks = append(vm.Marks, Undersized)
	}
	if tooNew {
		vm.Marks = append(vm.Marks, TooNew)
		evidence = append(evidence, given.State.Wait)
	}
	if !vm.use.cpuKnown() {
		vm.Marks = append(vm.Marks, PartlyMeasured)
		evidence = append(evidence, "its use of CPU is not measured, so that is kept")
	}
	if !vm.use.memoryKnown() {
		vm.Marks = append(vm.Marks, PartlyMeasured)
		evidence = append(evidence, "its use of memory is not measured, so that is kept")
		if why := given.Machines[0].Unreported; why != nil && vm.use.cpuKnown() {
			evidence = append(evidence, why.Message)
		}
	}
	vm.Evidence = strings.Join(slices.DeleteFunc(evidence, func(part string) bool { return part == "" }), "; ")
}

// price counts every member of a pool at the size of the smallest, as the loop does.
func (a Assessor) price(vm *VM, given advice, wanted resources.Size) {
	monthly := func(from, to resources.Size) float64 {
		return price.Round(a.Prices.Monthly(from.Minus(to).Times(int64(vm.Machines))))
	}
	vm.MonthlySaving, vm.BlockedSaving = monthly(vm.size, vm.advised), max(monthly(vm.advised, wanted), 0)
	if vm.advised != vm.size {
		smallest := slices.MinFunc(given.Machines, func(m, other platform.Machine) int {
			return cmp.Compare(a.Prices.Monthly(m.Size), a.Prices.Monthly(other.Size))
		})
		vm.freed = smallest.Overcommit.Freed(smallest.Size.Minus(vm.advised)).Times(int64(vm.Machines))
		vm.SchedulerSaving = price.Round(a.Prices.Monthly(vm.freed))
	}
}

func (vm *VM) describeChange(s *subject, given advice, wanted resources.Size) {
	switch {
	case vm.advised == vm.size && wanted == vm.size:
		return
	case vm.advised == vm.size:
		vm.Change = Blocked
	case !given.Limits().Live.Holds(vm.advised):
		vm.Change = Restart
	case given.Machines[0].Migrates:
		vm.Change = Migration
	default:
		vm.Change = Live
	}
	if given.OptedOutOfAdvice() {
		vm.Marks = append(vm.Marks, OptedOut)
	}
	vm.ThroughGit = given.Managed() != nil
	barred := vm.Obstacle != nil
	for _, m := range given.Machines {
		vm.Obstacle = cmp.Or(vm.Obstacle, s.Obstacle(m, wanted))
	}
	if wanted != vm.advised && !barred {
		vm.Obstacle = cmp.Or(given.Unsteady(), vm.Obstacle, fault.New("OutOfReach",
			"its host cannot give it %s; check its room, and the least size that it allows", wanted))
	}
}
