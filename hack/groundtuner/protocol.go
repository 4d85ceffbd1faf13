package main

import (
	"cmp"
	"fmt"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy/schedule"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
)

// statement is the first line. Its keys match the field names but for case.
type statement struct {
	Seed uint64
	// A problem in calendar time names its platform, and gets the operator's defaults. One in lab time
	// states its own costs and hosts.
	Platform        string
	Goal            tuner.Goal
	Interval, Start int64
	RestartWindow   *v1alpha1.RestartWindow
	History         past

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

// labInterval keeps a run in lab time far shorter than a day.
const labInterval = time.Second

func (s statement) problem() (tuner.Problem, error) {
	problem := tuner.NewProblem(s.Seed)
	platform, known := map[string]sim.Platform{"kubevirt": sim.KubeVirt, "xen": sim.Xen}[s.Platform]
	switch {
	case known:
		problem.Goal, problem.Interval, problem.Restarts = s.Goal, time.Duration(s.Interval)*time.Second, s.RestartWindow != nil
	case s.Platform == "":
		problem.GiBPrice, problem.ParameterCost = s.GiBPrice, s.ParameterCost
		problem.Interval, problem.RequiredHistory = labInterval, 0
		platform = sim.Platform{ResizeCost: s.ResizeCost, RestartCost: s.RestartCost}
	default:
		return problem, fmt.Errorf("unknown platform %q: use kubevirt or xen", s.Platform)
	}
	tenants := map[string][]string{}
	for _, vm := range s.VMs {
		tenants[vm.Host] = append(tenants[vm.Host], vm.Name)
		problem.VMs = append(problem.VMs, tuner.VM{
			Name: vm.Name, Replicas: 1, CPU: vm.CPU, Memory: vm.Memory,
			MemoryOverhead: tuner.DefaultMemoryOverhead, Migrates: platform.Hotplug,
			ResizeCost: platform.ResizeCost, RestartCost: platform.RestartCost,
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
	return problem, nil
}

// measurement is each later line.
type measurement struct {
	// Interval counts in lab time, and Time is Unix time.
	Interval, Time         int64
	Config                 tuner.Config
	Apps                   map[string]tuner.Sample
	VMs                    map[string]tuner.Usage
	LiveFloor, LiveCeiling map[string]resources.Size
	MayRestart, Passive    bool
}

func (m measurement) observation(problem tuner.Problem, restarts schedule.Window) tuner.Observation {
	now := time.Unix(m.Time, 0).Add(time.Duration(m.Interval) * labInterval).UTC()
	seen := tuner.Observation{
		Time: now, Config: m.Config, Apps: m.Apps, Usage: m.VMs, Limits: map[string]tuner.Limits{},
		MayRestart: m.MayRestart, WindowOpened: restarts.Opened(now), Passive: m.Passive,
	}
	for _, vm := range problem.VMs {
		if floor, limited := m.LiveFloor[vm.Name]; limited {
			most := resources.Size{CPU: vm.CPU.Max, Memory: vm.Memory.Max}
			seen.Limits[vm.Name] = tuner.Limits{
				Live:      resources.Span{Floor: floor, Ceiling: cmp.Or(m.LiveCeiling[vm.Name], most)},
				Restart:   resources.Span{Ceiling: most},
				OneWayCPU: true,
			}
		}
	}
	return seen
}

// reply is the next configuration, with the advice beside it if that was asked for.
type reply struct {
	tuner.Config

	Recommended *tuner.Config `json:"recommended,omitempty"`
}
