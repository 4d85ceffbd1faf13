package relocation

import (
	"fmt"
	"slices"

	"cotuner.io/cotuner/internal/placement"
	"cotuner.io/cotuner/internal/resources"
)

// explain names a plan's moves, and gives each the reason that holds when its turn comes.
func (s *platformView) explain(problem placement.Problem, plan placement.Plan) []Move {
	loads := make([]resources.Size, len(problem.Hosts))
	for i, h := range problem.Hosts {
		loads[i] = h.Load
	}
	for _, vm := range problem.VMs {
		loads[vm.Host] = loads[vm.Host].Plus(vm.Load)
	}
	cpu := func(host int) string {
		return percent(float64(loads[host].CPU) / float64(problem.Hosts[host].Capacity.CPU))
	}
	both := func(host int) string {
		return fmt.Sprintf("%s CPU and %s memory", cpu(host),
			percent(float64(loads[host].Memory)/float64(problem.Hosts[host].Capacity.Memory)))
	}

	var moves []Move
	for i, step := range plan.Moves {
		m, vm, prospect := s.machines[step.VM], problem.VMs[step.VM], s.prospects[step.VM]
		move := Move{
			VM: m.Target.Name, Namespace: m.Namespace, Machine: m.Name, From: m.Host, To: s.hosts[step.To].Name,
			Size: prospect.Size, WithResize: vm.Leaving, Patience: prospect.Deadline,
		}
		hot, before := loads[vm.Host].CPU > problem.Hosts[vm.Host].Limit.CPU, cpu(vm.Host)
		move.Reason = fmt.Sprintf("it evens out the load: %s is at %s, %s at %s", move.From, both(vm.Host), move.To,
			both(step.To))
		loads[vm.Host], loads[step.To] = loads[vm.Host].Minus(vm.Load), loads[step.To].Plus(vm.Load)

		switch awaited := s.awaited(vm.Host, plan.Moves[i+1:]); {
		case vm.Leaving:
			move.Reason = "its resize is a migration, and " + move.To + " is the best host for the new size"
		case hot:
			move.Reason = fmt.Sprintf("%s is at %s CPU; this leaves it at %s, and %s at %s", move.From, before,
				cpu(vm.Host), move.To, cpu(step.To))
		case s.grows(step.VM):
			move.Reason = "it has room to grow on " + move.To
		case awaited != "":
			move.Reason = fmt.Sprintf("it makes room on %s for %s", move.From, awaited)
		case s.Goal == placement.Consolidate:
			move.Reason = "it helps to empty " + move.From
		}
		moves = append(moves, move)
	}
	return moves
}

// awaited names a machine that is to grow on a host, or to come to it in a later move.
func (s *platformView) awaited(host int, later []placement.Move) string {
	for i, m := range s.machines {
		if s.grows(i) && !s.leaving(i) && m.Host == s.hosts[host].Name {
			return m.Name
		}
	}
	if i := slices.IndexFunc(later, func(move placement.Move) bool { return move.To == host }); i >= 0 {
		return s.machines[later[i].VM].Name
	}
	return ""
}
