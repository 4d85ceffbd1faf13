// Package relocation decides when VMs should change hosts, and plans the moves. It makes none.
package relocation

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/internal/placement"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Querier runs the queries for the hosts' utilisation.
type Querier interface {
	Value(ctx context.Context, query prometheus.Query, at time.Time) (float64, error)
}

// Cluster is the machines of a VMCluster that are planned for together.
type Cluster struct {
	Platforms platform.Set
	Metrics   Querier
	Now       time.Time
	Goal      placement.Goal
	// Cooldown is how long a machine stays after a move. Window is that of one measurement, which ends
	// Delay before Now.
	Cooldown, Window, Delay time.Duration
	Machines                []Machine
	State                   *State
}

// Machine is a running VM and its demand.
type Machine struct {
	platform.Machine

	// CPU is the share of its CPU that it used in the last window. If it is nil, the machine stays.
	CPU *float64
	// Growth is its forecast load over its present one. Anything below 1 counts as 1.
	Growth float64
	// Wanted is a larger size that it is about to be given, or would be if there were room. Otherwise it is zero.
	Wanted resources.Size
}

// State is all that is remembered of some VMs. The zero value is a fresh start.
type State struct {
	// Plan holds the moves of the last plan, in order.
	Plan    []Move    `json:"plan,omitempty"`
	Planned time.Time `json:"planned,omitzero"`
	// Note says why nothing is planned although there was cause to look.
	Note string `json:"note,omitempty"`

	// Unfinished means that a plan was given up, so another is due.
	Unfinished bool `json:"unfinished,omitempty"`
	// Hot lists the hosts that were hot when last measured.
	Hot []string `json:"hot,omitempty"`
	// Machines has an entry for each one that a plan has taken into account.
	Machines map[string]Rest `json:"machines,omitempty"`
}

// Rest is a machine's cooldown.
type Rest struct {
	Since time.Time `json:"since,omitzero"`
	// Failures counts its moves that failed in a row. Each doubles the cooldown.
	Failures int `json:"failures,omitempty"`
}

func (r Rest) until(cooldown time.Duration) time.Time {
	const mostDoublings = 6
	return r.Since.Add(cooldown << min(r.Failures, mostDoublings))
}

// Move takes one machine to another host.
type Move struct {
	// VM is the machine's entry in spec.vms.
	VM        string `json:"vm"`
	Namespace string `json:"namespace"`
	Machine   string `json:"machine"`
	From      string `json:"from"`
	To        string `json:"to"`
	Reason    string `json:"reason"`
	// Size is what the machine must have room for.
	Size resources.Size `json:"size"`
	// Order is the move's place in its plan.
	Order int `json:"order,omitempty"`
	// WithResize moves are made only as part of a resize.
	WithResize bool `json:"withResize,omitempty"`
	// Patience is how long the move may take.
	Patience time.Duration `json:"patience"`
}

func (m Move) key() string { return m.VM + "/" + m.Machine }

func keyOf(m platform.Machine) string { return Move{VM: m.Target.Name, Machine: m.Name}.key() }

// dropPlan gives up the plan. The next one takes up what was left of it.
func (s *State) dropPlan() {
	for _, move := range s.Plan {
		s.Unfinished = s.Unfinished || !move.WithResize
	}
	s.Plan = nil
}

// Part is what the state holds about some VMs.
func (s *State) Part(vms []string) State {
	part := State{Planned: s.Planned, Note: s.Note, Unfinished: s.Unfinished, Hot: s.Hot}
	for _, move := range s.Plan {
		if slices.Contains(vms, move.VM) {
			part.Plan = append(part.Plan, move)
		}
	}
	for key, rest := range s.Machines {
		if vm, _, _ := strings.Cut(key, "/"); slices.Contains(vms, vm) {
			tuner.Put(&part.Machines, key, rest)
		}
	}
	return part
}

// Add takes in the state of other VMs.
func (s *State) Add(part State) {
	if part.Planned.After(s.Planned) {
		s.Planned, s.Note = part.Planned, part.Note
	}
	s.Plan = slices.Concat(s.Plan, part.Plan)
	slices.SortStableFunc(s.Plan, func(a, b Move) int { return a.Order - b.Order })
	s.Unfinished = s.Unfinished || part.Unfinished
	s.Hot = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Hot, part.Hot))))
	for key, rest := range part.Machines {
		tuner.Put(&s.Machines, key, rest)
	}
}

// Off drops the plan. If placement comes back, it starts with a search.
func (s *State) Off() { *s = State{Unfinished: len(s.Machines) > 0, Machines: s.Machines} }

// Begun takes a machine's move off the plan, and starts its cooldown.
func (s *State) Begun(vm, machine string, now time.Time) {
	key := Move{VM: vm, Machine: machine}.key()
	s.Plan = slices.DeleteFunc(s.Plan, func(move Move) bool { return move.key() == key })
	tuner.Put(&s.Machines, key, Rest{Since: now, Failures: s.Machines[key].Failures})
}

// Ended notes how a machine's move came out.
func (s *State) Ended(vm, machine string, arrived bool, now time.Time) {
	key, rest := Move{VM: vm, Machine: machine}.key(), Rest{Since: now}
	if !arrived {
		rest.Failures, s.Unfinished = s.Machines[key].Failures+1, true
	}
	tuner.Put(&s.Machines, key, rest)
	// The hosts' heat was measured before the move.
	s.Hot = nil
}

// Contested reports whether a migration to a host is under way, or ended after a time, other than those of some
// machines. The host's load was then measured without that VM.
func Contested(migrations []platform.Migration, host string, since time.Time, except ...types.NamespacedName) bool {
	return slices.ContainsFunc(migrations, func(m platform.Migration) bool {
		return m.To == host && !slices.Contains(except, m.Machine) && (m.Ended.IsZero() || m.Ended.After(since))
	})
}
