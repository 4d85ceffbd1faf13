// Package relocation decides when a cluster's VMs should change hosts, and moves them one at a time.
// Where a cluster stands is all in its State; what all clusters share is read from the platforms.
package relocation

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"cotuner.io/cotuner/internal/placement"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
)

// Relocator serves every cluster of an operator. Calls for one cluster must not overlap.
type Relocator struct {
	KubeVirt, Xen platform.Mover
	// MaxMoves is how many moves may be under way at once, over all clusters and both platforms.
	MaxMoves int
	Clock    clock.PassiveClock

	// starting makes counting the moves and adding one a single step.
	starting sync.Mutex
}

// Querier runs the queries for the hosts' utilisation.
type Querier interface {
	Value(ctx context.Context, query prometheus.Query, at time.Time) (float64, error)
}

// Cluster is a VMCluster as it is now.
type Cluster struct {
	Goal placement.Goal
	// Cooldown is how long a machine stays after a move. Window is that of one measurement.
	Cooldown, Window time.Duration
	Machines         []Machine
	State            *State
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

// State is all that is remembered of a cluster. The zero value is a fresh start.
type State struct {
	// Plan holds the moves that are still to make, in order.
	Plan    []Move    `json:"plan,omitempty"`
	Planned time.Time `json:"planned,omitzero"`
	Moving  *Journey  `json:"moving,omitempty"`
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
	Xen       bool   `json:"xen,omitempty"`
	From      string `json:"from"`
	To        string `json:"to"`
	Reason    string `json:"reason"`
	// Size is what the machine must have room for.
	Size resources.Size `json:"size"`
	// WithResize moves are made only by Resize.
	WithResize bool `json:"withResize,omitempty"`
	// Patience is how long the move may take.
	Patience time.Duration `json:"patience"`
}

// Journey is a move that is under way.
type Journey struct {
	Move

	Started  time.Time `json:"started"`
	Deadline time.Time `json:"deadline"`
	// Aborted is set once it has been called off. It may arrive all the same.
	Aborted bool `json:"aborted,omitempty"`
}

func (m Move) key() string { return m.VM + "/" + m.Machine }

func (m Move) name() types.NamespacedName {
	return types.NamespacedName{Namespace: m.Namespace, Name: m.Machine}
}

func keyOf(m platform.Machine) string { return Move{VM: m.Target.Name, Machine: m.Name}.key() }

func (r *Relocator) mover(xen bool) platform.Mover {
	if xen {
		return r.Xen
	}
	return r.KubeVirt
}

// dropPlan gives up the plan. The next one takes up what was left of it.
func (s *State) dropPlan() {
	for _, move := range s.Plan {
		s.Unfinished = s.Unfinished || !move.WithResize
	}
	s.Plan = nil
}

func (s *State) rest(key string, rest Rest) {
	if s.Machines == nil {
		s.Machines = map[string]Rest{}
	}
	s.Machines[key] = rest
}

// contested reports whether another cluster's move to a host is under way, or ended after a time.
// The host's load was then measured without that VM.
func (c Cluster) contested(migrations []platform.Migration, host string, since time.Time) bool {
	return slices.ContainsFunc(migrations, func(m platform.Migration) bool {
		return m.To == host && !c.has(m.Machine) && (m.Ended.IsZero() || m.Ended.After(since))
	})
}

func (c Cluster) has(name types.NamespacedName) bool {
	for i := range c.Machines {
		if c.Machines[i].NamespacedName == name {
			return true
		}
	}
	return false
}
