package relocation

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/parallel"
	"cotuner.io/cotuner/internal/placement"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

const (
	// hotShare of its CPU makes a host hot. Consolidate fills one only to packedShare, so that the next
	// small rise in load does not undo its work.
	hotShare    = 0.8
	packedShare = 0.7

	// parallelism bounds the queries that run at once.
	parallelism = 8
	core        = 1000
)

// platformView is a cluster's machines on one platform, and that platform's hosts.
type platformView struct {
	Cluster

	mover platform.Mover

	machines  []Machine
	prospects []platform.Prospect
	hosts     []*host
	byName    map[string]*host
}

type host struct {
	platform.Host

	machines []Machine
	// If measured, others is the CPU that other tenants use, and own the forecast for the machines, in millicores.
	measured    bool
	others, own int64
}

func (h *host) utilisation() float64 { return float64(h.others+h.own) / float64(h.Capacity.CPU) }

func (s *platformView) host(name string) *host { return s.byName[name] }

// survey reads the hosts, and measures those that the machines are on. It drops machines that are on none.
func (s *platformView) survey(ctx context.Context) error {
	hosts, err := s.mover.Hosts(ctx)
	if err != nil {
		return err
	}
	s.byName = map[string]*host{}
	for _, found := range hosts {
		s.byName[found.Name] = &host{Host: found}
		s.hosts = append(s.hosts, s.byName[found.Name])
	}
	s.machines = slices.DeleteFunc(s.machines, func(m Machine) bool { return s.host(m.Host) == nil })
	for _, m := range s.machines {
		s.host(m.Host).machines = append(s.host(m.Host).machines, m)
	}
	s.measure(ctx, func(h *host) bool { return len(h.machines) > 0 })
	return nil
}

func (s *platformView) measure(ctx context.Context, wanted func(*host) bool) {
	parallel.Each(s.hosts, parallelism, func(h *host) {
		if wanted(h) {
			s.measureHost(ctx, h)
		}
	})
}

// measureHost leaves a host unmeasured if its query fails, as it does after a guest has come or gone.
func (s *platformView) measureHost(ctx context.Context, h *host) {
	var used, foreign int64
	for _, reserved := range h.Guests {
		foreign += reserved.CPU
	}
	complete := true
	for _, m := range h.machines {
		foreign -= h.Guests[m.NamespacedName].CPU
		used, h.own, complete = used+m.used(), h.own+m.forecast(m.Size), complete && m.CPU != nil
	}
	h.others = h.Background
	if h.Usage == "" {
		h.measured = true
		return
	}
	query := prometheus.Query{Text: string(h.Usage), Window: s.Window, AllNamespaces: true}
	cores, err := s.Metrics.Value(ctx, query, s.Now.Add(-s.Delay))
	switch {
	case err == nil:
		h.others, h.measured = h.others+max(int64(cores*core)-used, 0), true
	case fault.ReasonOf(err) == fault.Empty:
		// With no series for the host, other tenants are taken to use the share that they reserve.
		h.others, h.measured = h.others+foreign*h.Capacity.CPU/max(h.Room.CPU, 1), complete
	}
}

func (m Machine) used() int64 {
	if m.CPU == nil {
		return 0
	}
	return int64(*m.CPU * float64(m.Size.CPU))
}

// forecast is the CPU that a machine will use at a size.
func (m Machine) forecast(size resources.Size) int64 {
	if m.Growth > 1 {
		return int64(min(float64(m.used())*m.Growth, float64(max(size.CPU, m.used()))))
	}
	return m.used()
}

// consider asks the platform where the machines may go.
func (s *platformView) consider(ctx context.Context) (err error) {
	wishes := make([]platform.Wish, len(s.machines))
	for i, m := range s.machines {
		wishes[i] = platform.Wish{Machine: m.Machine, Size: m.Wanted.Max(m.Size)}
	}
	s.prospects, err = s.mover.Prospects(ctx, wishes)
	return err
}

// buildProblem states the problem. It narrows hosts to those in it: the machines' own,
// and the measured ones that are open to any.
func (s *platformView) buildProblem(ctx context.Context) (placement.Problem, error) {
	problem := placement.Problem{Goal: s.Goal}
	migrations, err := s.mover.Migrations(ctx)
	if err != nil {
		return problem, err
	}
	s.recall(migrations)
	open := map[string]bool{}
	for _, prospect := range s.prospects {
		for _, name := range prospect.Targets {
			open[name] = true
		}
	}
	s.measure(ctx, func(h *host) bool { return len(h.machines) == 0 && open[h.Name] })
	s.hosts = slices.DeleteFunc(s.hosts, func(h *host) bool { return len(h.machines) == 0 && !h.measured })

	var own []types.NamespacedName
	for _, m := range s.machines {
		own = append(own, m.NamespacedName)
	}
	index := map[string]int{}
	for i, h := range s.hosts {
		index[h.Name] = i
		open[h.Name] = h.measured && !Contested(migrations, h.Name, s.Now.Add(-s.Window), own...)
		problem.Hosts = append(problem.Hosts, s.buildHost(h))
	}
	for i, m := range s.machines {
		prospect := s.prospects[i]
		vm := placement.VM{Host: index[m.Host], Holds: prospect.Holds, Needs: prospect.Needs, Cost: moveCost(m.Size)}
		vm.Load = resources.Size{CPU: m.forecast(prospect.Size), Memory: s.host(m.Host).Guests[m.NamespacedName].Memory}
		if s.stays(i) == "" {
			vm.Leaving = s.leaving(i)
			for _, name := range prospect.Targets {
				if target, posed := index[name]; posed && open[name] {
					vm.Targets = append(vm.Targets, target)
				}
			}
		}
		problem.VMs = append(problem.VMs, vm)
	}
	problem.Bonds = append(s.declaredBonds(), s.replicaBonds()...)
	return problem, nil
}

// recall starts the cooldown of any move that the state has missed.
func (s *platformView) recall(migrations []platform.Migration) {
	for _, m := range s.machines {
		for _, migration := range migrations {
			if key := keyOf(
				m.Machine,
			); migration.Machine == m.NamespacedName &&
				migration.Ended.After(s.State.Machines[key].Since) {
				tuner.Put(&s.State.Machines, key, Rest{Since: migration.Ended})
			}
		}
	}
}

func (s *platformView) buildHost(h *host) placement.Host {
	var ours resources.Size
	for _, m := range h.machines {
		ours = ours.Plus(h.Guests[m.NamespacedName])
	}
	share := hotShare
	if s.Goal == placement.Consolidate {
		share = packedShare
	}
	// A host in debt takes nothing, but that alone sends no VM away.
	room := ours.Plus(h.Free.Max(resources.Size{}))
	return placement.Host{
		Room:     room,
		Capacity: h.Capacity,
		Limit:    resources.Size{CPU: int64(share * float64(h.Capacity.CPU)), Memory: h.Capacity.Memory},
		Load:     resources.Size{CPU: h.others, Memory: max(h.Room.Memory-room.Memory, 0)},
	}
}

// moveCost grows with the memory to copy: 32 GiB cost as much again as the move itself.
func moveCost(size resources.Size) float64 { return 1 + float64(size.Memory)/(32<<10) }

func (s *platformView) declaredBonds() []placement.Bond {
	type ends struct {
		a, b     int
		topology string
	}
	index := map[types.NamespacedName]int{}
	for i, m := range s.machines {
		index[m.NamespacedName] = i
	}
	var bonds []placement.Bond
	seen, numbers := map[ends]bool{}, map[string][]int{}
	for i, prospect := range s.prospects {
		for _, bond := range prospect.Bonds {
			if numbers[bond.Topology] == nil {
				numbers[bond.Topology] = s.number(bond.Domains)
			}
			if key := (ends{min(i, index[bond.Other]), max(i, index[bond.Other]), bond.Topology}); !seen[key] {
				bonds, seen[key] = append(bonds,
					placement.Bond{A: key.a, B: key.b, Domains: numbers[bond.Topology]}), true
			}
		}
	}
	return bonds
}

// number gives each domain the index of its first host.
func (s *platformView) number(domains map[string]string) []int {
	numbers, first := make([]int, len(s.hosts)), map[string]int{}
	for i, h := range slices.Backward(s.hosts) {
		if domain, known := domains[h.Name]; known {
			first[domain] = i
		}
	}
	for i, h := range s.hosts {
		numbers[i] = i
		if domain, known := domains[h.Name]; known {
			numbers[i] = first[domain]
		}
	}
	return numbers
}

// replicaBonds keeps two replicas of each entry apart, so that no plan leaves an entry to fail with one host.
func (s *platformView) replicaBonds() []placement.Bond {
	var bonds []placement.Bond
	first, bound := map[string]int{}, map[string]bool{}
	for i, m := range s.machines {
		entry := m.Target.Name
		if other, seen := first[entry]; !seen {
			first[entry] = i
		} else if !bound[entry] && s.machines[other].Host != m.Host {
			bonds, bound[entry] = append(bonds, placement.Bond{A: other, B: i}), true
		}
	}
	return bonds
}

func fits(needs, free resources.Size) bool {
	return needs.CPU <= max(free.CPU, 0) && needs.Memory <= max(free.Memory, 0)
}
