package main

import (
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// statement is the first line. Its keys match the field names but for case.
type statement struct {
	Seed                                             uint64
	GiBPrice, ResizeCost, ParameterCost, RestartCost float64
	Hosts                                            []struct {
		Name string
		resources.Size
	}
	VMs []struct {
		Name, Host  string
		CPU, Memory resources.Range
	}
	Apps []struct {
		Name            string
		VMs             []string
		ResponseTimeSLO float64
		Parameters      []struct {
			Name, VM string
			resources.Range
			MemoryPerUnit float64
		}
	}
}

func (s statement) problem() tuner.Problem {
	problem := tuner.NewProblem(s.Seed)
	problem.GiBPrice, problem.ParameterCost = s.GiBPrice, s.ParameterCost
	tenants := map[string][]string{}
	for _, vm := range s.VMs {
		tenants[vm.Host] = append(tenants[vm.Host], vm.Name)
		problem.VMs = append(problem.VMs, tuner.VM{
			Name: vm.Name, Replicas: 1, CPU: vm.CPU, Memory: vm.Memory,
			MemoryOverhead: tuner.DefaultMemoryOverhead, ResizeCost: s.ResizeCost, RestartCost: s.RestartCost,
		})
	}
	for _, host := range s.Hosts {
		problem.Pools = append(problem.Pools, tuner.Pool{Name: host.Name, Capacity: host.Size, VMs: tenants[host.Name]})
	}
	for _, stated := range s.Apps {
		app := tuner.App{
			Name: stated.Name, VMs: stated.VMs, Weight: 1, Lead: 1,
			SLO: tuner.SLO{ResponseTime: stated.ResponseTimeSLO, MaxErrorRatio: tuner.DefaultMaxErrorRatio},
		}
		for _, p := range stated.Parameters {
			parameter := tuner.Parameter{Name: p.Name, VM: p.VM, Range: p.Range, MemoryPerUnit: p.MemoryPerUnit}
			if p.MemoryPerUnit > 0 {
				parameter.MaxShrink = tuner.DefaultMaxShrink
			}
			app.Parameters = append(app.Parameters, parameter)
		}
		problem.Apps = append(problem.Apps, app)
	}
	return problem
}

// measurement is each later line.
type measurement struct {
	Config     tuner.Config
	Apps       map[string]tuner.Sample
	VMs        map[string]tuner.Usage
	LiveFloor  map[string]resources.Size
	MayRestart bool
}

func (m measurement) observation(problem tuner.Problem) tuner.Observation {
	seen := tuner.Observation{Config: m.Config, Apps: m.Apps, Usage: m.VMs, Limits: map[string]tuner.Limits{}, MayRestart: m.MayRestart}
	for _, vm := range problem.VMs {
		if floor, limited := m.LiveFloor[vm.Name]; limited {
			ceiling := resources.Size{CPU: vm.CPU.Max, Memory: vm.Memory.Max}
			seen.Limits[vm.Name] = tuner.Limits{
				Live:      resources.Span{Floor: floor, Ceiling: ceiling},
				Restart:   resources.Span{Ceiling: ceiling},
				OneWayCPU: true,
			}
		}
	}
	return seen
}
