package placement

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"cotuner.io/cotuner/internal/resources"
)

// hosts have 100 of each resource, and are hot above 80 of CPU.
func hosts(count int) []Host {
	all := make([]Host, count)
	for i := range all {
		full := resources.Size{CPU: 100, Memory: 100}
		all[i] = Host{Room: full, Capacity: full, Limit: resources.Size{CPU: 80, Memory: 100}}
	}
	return all
}

func vm(host int, cpu, memory int64, targets ...int) VM {
	reserved := resources.Size{CPU: 1, Memory: memory}
	return VM{
		Host: host, Targets: targets, Holds: reserved, Needs: reserved,
		Load: resources.Size{CPU: cpu, Memory: memory}, Cost: 1,
	}
}

func TestSolve(t *testing.T) {
	tenants := func(loads ...resources.Size) []Host {
		all := hosts(len(loads))
		for i, load := range loads {
			all[i].Load, all[i].Room.Memory = load, 100-load.Memory
		}
		return all
	}
	leaving, growing := vm(0, 5, 30, 1), vm(0, 5, 40)
	leaving.Needs.Memory, leaving.Leaving, growing.Holds.Memory = 70, true, 70
	for name, test := range map[string]struct {
		problem Problem
		want    []Move
	}{
		"a hot host is relieved towards the coolest": {
			Problem{
				Hosts: tenants(resources.Size{CPU: 70}, resources.Size{CPU: 50}, resources.Size{CPU: 10}),
				VMs:   []VM{vm(0, 25, 5, 1, 2)},
			}, []Move{{0, 2}},
		},
		"no move makes another host hot": {
			Problem{Hosts: tenants(resources.Size{CPU: 80}, resources.Size{CPU: 65}), VMs: []VM{vm(0, 20, 5, 1)}}, nil,
		},
		"a small gain is not worth a move": {
			Problem{Hosts: tenants(resources.Size{CPU: 44}, resources.Size{CPU: 40}), VMs: []VM{vm(0, 2, 2, 1)}}, nil,
		},
		"an immovable VM stays": {Problem{Hosts: hosts(2), VMs: []VM{vm(0, 50, 5), vm(0, 50, 5)}}, nil},
		"consolidation empties the host with fewer VMs": {
			Problem{Goal: Consolidate, Hosts: hosts(2), VMs: []VM{vm(0, 9, 9, 1), vm(1, 9, 9, 0), vm(1, 9, 9, 0)}},
			[]Move{{0, 1}},
		},
		"consolidation joins other tenants": {
			Problem{
				Goal: Consolidate, Hosts: tenants(resources.Size{}, resources.Size{Memory: 50}),
				VMs: []VM{vm(0, 9, 9, 1)},
			}, []Move{{0, 1}},
		},
		"anti-affinity holds across a zone": {
			Problem{
				Hosts: tenants(resources.Size{CPU: 70}, resources.Size{}, resources.Size{}, resources.Size{CPU: 40}),
				VMs:   []VM{vm(0, 25, 5, 1, 2, 3), vm(1, 1, 1)},
				Bonds: []Bond{{A: 0, B: 1, Domains: []int{0, 1, 1, 0}}},
			}, []Move{{0, 3}},
		},
		"affinity holds across a zone": {
			Problem{
				Hosts: tenants(resources.Size{CPU: 70}, resources.Size{}, resources.Size{CPU: 40}),
				VMs:   []VM{vm(0, 25, 5, 1, 2), vm(0, 1, 1)},
				Bonds: []Bond{{A: 0, B: 1, Together: true, Domains: []int{0, 1, 0}}},
			}, []Move{{0, 2}},
		},
		"an exchange with no room for its first step is not planned": {
			Problem{
				Hosts: tenants(resources.Size{CPU: 50}, resources.Size{}), VMs: []VM{vm(0, 40, 60, 1), vm(1, 5, 60, 0)},
			}, nil,
		},
		"room is made before a VM leaves to grow": {
			Problem{
				Hosts: tenants(resources.Size{}, resources.Size{}, resources.Size{Memory: 50}),
				VMs:   []VM{leaving, vm(1, 5, 45, 2)},
			}, []Move{{1, 2}, {0, 1}},
		},
		"a neighbour makes way for growth in place": {
			Problem{Goal: Consolidate, Hosts: hosts(2), VMs: []VM{growing, vm(0, 5, 45, 1)}}, []Move{{1, 1}},
		},
		"nothing to place": {Problem{}, nil},
	} {
		if diff := cmp.Diff(test.want, Solve(test.problem).Moves); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTermination(t *testing.T) {
	generations := func(others int64) int {
		problem := Problem{Hosts: hosts(2), VMs: []VM{vm(0, 10, 10, 1)}}
		problem.Hosts[0].Load.CPU = others
		_, count := newSearch(problem).evolve()
		return count
	}
	if free, penalised := generations(0), generations(90); free != stall || penalised != maxGenerations {
		t.Errorf("ended after %d generations without penalties, and after %d with", free, penalised)
	}
}

func TestMatchingScoreIsInUnitsOfTheSupplysDeviation(t *testing.T) {
	// The paper's hosts supply 4, 6, 6 and 4 GHz, a deviation of 1.
	// Its VMs 1 and 4 together ask for 5 of the first.
	var problem Problem
	for _, supply := range []resources.Size{
		{CPU: 4000, Memory: 80}, {CPU: 6000, Memory: 100}, {CPU: 6000, Memory: 80}, {CPU: 4000, Memory: 80},
	} {
		problem.Hosts = append(problem.Hosts, Host{Room: supply, Capacity: supply, Limit: supply})
	}
	scorer := NewScorer(problem)
	for cpu, want := range map[int64]float64{4000: 0, 5000: overloadWeight} {
		if got := scorer.penalty(0, &row{load: resources.Size{CPU: cpu}}); got != want {
			t.Errorf("a demand of %d has a penalty of %v, want %v", cpu, got, want)
		}
	}
}
