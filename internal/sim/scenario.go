package sim

import (
	"math"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Scenario is a problem, the applications behind it and the conditions that they are watched under, in lab time:
// it lasts a few hundred intervals, and the tuner waits for no history.
// Each VM is a single machine that serves one application.
type Scenario struct {
	// Problem is what the tuner is told. Its seed also seeds the noise.
	Problem tuner.Problem
	Initial tuner.Config
	// Workloads is keyed by application.
	Workloads map[string]Workload
	Intervals int
	// Noise is the standard deviation of the logarithm of a measured response time. Rates and
	// utilisations get a third of it.
	Noise float64
	// Missing is the chance that an application's or a VM's sample is absent.
	Missing float64
	// HideOffered leaves the offered load out of samples.
	HideOffered bool
	// CountFailures reports failed requests as throughput too, as a plain request counter does.
	CountFailures bool
	// KubeVirt makes a restart necessary for less CPU, or for less memory than the VM booted with.
	KubeVirt bool
	// MayRestart says in which intervals a decision may restart a VM. Nil means never.
	MayRestart func(interval int) bool
}

// Workload is how an application behaves over time.
type Workload struct {
	Model Model
	Load  Load
	// Think is as in Input.
	Think float64
	// Release, if set, replaces Model from interval ReleaseAt on.
	Release   Model
	ReleaseAt int
}

// ModelAt returns the model in force during an interval.
func (w Workload) ModelAt(interval int) Model {
	if w.Release != nil && interval >= w.ReleaseAt {
		return w.Release
	}
	return w.Model
}

// Load gives the requests per second of an interval.
type Load func(interval int) float64

// Steady is a load that never changes.
func Steady(level float64) Load { return Phases(1, level) }

// Phases holds each level for length intervals, then starts over.
func Phases(length int, levels ...float64) Load {
	return func(interval int) float64 { return levels[interval/length%len(levels)] }
}

// Daily is a wave that starts at low and peaks at high once in each period.
func Daily(period int, low, high float64) Load {
	return func(interval int) float64 {
		return low + (high-low)*(1-math.Cos(2*math.Pi*float64(interval)/float64(period)))/2
	}
}

// NewScenario returns a scenario with the operator's defaults, 5% noise and no applications.
func NewScenario(seed uint64, intervals int) *Scenario {
	problem := tuner.NewProblem(seed)
	problem.RequiredHistory = 0
	return &Scenario{
		Problem:   problem,
		Initial:   tuner.Config{VMs: map[string]resources.Size{}, Parameters: map[string]map[string]int64{}},
		Workloads: map[string]Workload{},
		Intervals: intervals,
		Noise:     0.05,
	}
}

// AddShop adds a shop with default parameters and an SLO of 50 ms, on the VMs name-web and name-db.
func (s *Scenario) AddShop(name string, model Shop, load Load) {
	web, db := name+"-web", name+"-db"
	s.add(name, Workload{Model: model, Load: load}, []string{web, db}, []tuner.Parameter{
		{
			Name: MaxThreads, VM: web, Range: resources.Range{Min: 50, Max: 650, Step: 25},
			MemoryPerUnit: model.ThreadMemory,
		},
		{Name: SessionTimeout, VM: web, Range: resources.Range{Min: 1, Max: 40, Step: 1}},
	})
	s.Initial.Parameters[name] = map[string]int64{MaxThreads: defaultMaxThreads, SessionTimeout: defaultSessionTimeout}
}

// AddDatabase adds a database with default parameters and an SLO of 50 ms, on a VM of the same name.
func (s *Scenario) AddDatabase(name string, model Database, load Load) {
	s.add(name, Workload{Model: model, Load: load}, []string{name}, []tuner.Parameter{
		{
			Name: BufferPool, VM: name, Range: resources.Range{Min: 64, Max: 2560, Step: 64},
			MemoryPerUnit: 1, MaxShrink: tuner.DefaultMaxShrink,
		},
		{Name: HeapTable, VM: name, Range: resources.Range{Min: 16, Max: 256, Step: 16}, MemoryPerUnit: 1},
	})
	s.Initial.Parameters[name] = map[string]int64{BufferPool: defaultBufferPool, HeapTable: defaultHeapTable}
}

// AddHost adds a pool. Every VM starts with 2 cores and 2 GiB, which the capacity must allow for.
func (s *Scenario) AddHost(name string, capacity resources.Size, vms ...string) {
	s.Problem.Pools = append(s.Problem.Pools, tuner.Pool{Name: name, Capacity: capacity, VMs: vms})
}

// UseKubeVirt gives the VMs added so far whole cores, costly resizes and KubeVirt's limits.
func (s *Scenario) UseKubeVirt(mayRestart func(interval int) bool) {
	s.KubeVirt, s.MayRestart = true, mayRestart
	for i := range s.Problem.VMs {
		vm := &s.Problem.VMs[i]
		vm.CPU = resources.Range{Min: 1000, Max: 8000, Step: KubeVirt.Step.CPU}
		vm.Memory = resources.Range{Min: 1024, Max: 8192, Step: 256}
		vm.ResizeCost, vm.RestartCost = KubeVirt.ResizeCost, KubeVirt.RestartCost
	}
}

func (s *Scenario) add(name string, workload Workload, vms []string, parameters []tuner.Parameter) {
	s.Workloads[name] = workload
	s.Problem.Apps = append(s.Problem.Apps, tuner.App{
		Name: name, VMs: vms, Parameters: parameters, Weight: 1, Lead: 1,
		SLO: tuner.SLO{ResponseTime: 0.05, MaxErrorRatio: tuner.DefaultMaxErrorRatio},
	})
	for _, vm := range vms {
		s.Problem.VMs = append(s.Problem.VMs, tuner.VM{
			Name: vm, Replicas: 1, MemoryOverhead: tuner.DefaultMemoryOverhead, ResizeCost: Xen.ResizeCost,
			CPU:    resources.Range{Min: 200, Max: 4000, Step: 100},
			Memory: resources.Range{Min: 512, Max: 4096, Step: 128},
		})
		s.Initial.VMs[vm] = resources.Size{CPU: 2000, Memory: 2048}
	}
}

// Input returns what an application runs under with a configuration, once warm.
func (s *Scenario) Input(app tuner.App, config tuner.Config, interval int) Input {
	workload := s.Workloads[app.Name]
	in := Input{Parameters: config.Parameters[app.Name], Load: workload.Load(interval), Think: workload.Think}
	for _, vm := range app.VMs {
		in.VMs = append(in.VMs, config.VMs[vm])
	}
	return in
}
