package week_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/internal/tuner/week"
)

const (
	day = 24 * time.Hour
	// step is the spacing of past readings.
	step = 30 * time.Minute

	// The shop's planted figures, in millicores, MiB, requests per second and seconds.
	baseCPU, cpuPerLoad       = 100, 10
	baseMemory, memoryPerLoad = 1000, 8
	nightLoad, peakLoad       = 40, 200
	peakCPU, peakMemory       = baseCPU + cpuPerLoad*peakLoad, baseMemory + memoryPerLoad*peakLoad
	slo                       = 0.2
)

// start is midnight before a Monday.
var start = time.Date(2025, time.March, 3, 0, 0, 0, 0, time.UTC)

// moment is what the VM "web" and its application "shop" do at one time.
type moment struct {
	// age is the time since start.
	age  time.Duration
	size resources.Size
	// cpu and memory are what is used at no load.
	cpu, cpuPerLoad, memory, memoryPerLoad, cache float64
	load, offered, responseTime, errorRatio       float64
	// values are the parameters, which the past may have had.
	values []int64
	// noUsage, noMemory and noSample leave gaps.
	noUsage, noMemory, noSample bool
}

func (m *moment) day() int  { return int(m.age / day) }
func (m *moment) hour() int { return int(m.age % day / time.Hour) }

func (m *moment) usedMemory() float64 { return m.memory + m.memoryPerLoad*m.load }

func (m *moment) usage() tuner.Usage {
	if m.noUsage {
		return tuner.Usage{}
	}
	cpu, memory := float64(m.size.CPU), float64(m.size.Memory)
	usage := tuner.Usage{CPU: new((m.cpu + m.cpuPerLoad*m.load) / cpu)}
	if !m.noMemory {
		usage.Memory, usage.Cache = new(m.usedMemory()/memory), new(m.cache/memory)
	}
	return usage
}

func (m *moment) sample() tuner.Sample {
	return tuner.Sample{Throughput: m.load, Offered: m.offered, ResponseTime: m.responseTime, ErrorRatio: m.errorRatio}
}

// plant changes the ordinary past of the shop.
type plant func(*moment)

// nightlyJob runs from 01:00 to 02:00.
func nightlyJob(cpu, memory float64) plant {
	return func(m *moment) {
		if m.hour() == 1 {
			m.cpu, m.memory = m.cpu+cpu, m.memory+memory
		}
	}
}

// shop is an oversized VM whose load follows the day, with its peak at 14:00.
type shop struct {
	problem tuner.Problem
	past    history.State
	state   week.State
	seen    tuner.Observation
	plants  []plant
}

// newShop fills in the history from start until age later.
func newShop(age time.Duration, plants ...plant) *shop {
	s := &shop{problem: tuner.NewProblem(1), plants: plants}
	s.problem.VMs = []tuner.VM{{
		Name: "web", MemoryOverhead: tuner.DefaultMemoryOverhead,
		CPU:    resources.Range{Min: 100, Max: 64000, Step: 100},
		Memory: resources.Range{Min: 256, Max: 1 << 18, Step: 128},
	}}
	s.problem.Apps = []tuner.App{{
		Name: "shop", VMs: []string{"web"},
		SLO: tuner.SLO{ResponseTime: slo, MaxErrorRatio: tuner.DefaultMaxErrorRatio},
	}}

	var uses []history.Use
	var services []history.Service
	for end := step; end <= age; end += step {
		m, when := s.at(end-step/2), start.Add(end)
		uses = append(uses, history.Use{Time: when, Size: m.size, Count: 1, Usage: m.usage()})
		if !m.noSample {
			services = append(services, history.Service{Time: when, Sample: m.sample(), Values: m.values})
		}
	}
	s.past.VM("web").Fill(uses, start.Add(age))
	s.past.App("shop").Fill(services, start.Add(age))
	s.see(age + s.problem.Interval)
	return s
}

func (s *shop) at(age time.Duration) *moment {
	wave := (1 + math.Cos(2*math.Pi*(age.Hours()-14.25)/24)) / 2
	m := &moment{
		age: age, size: resources.Size{CPU: 16000, Memory: 32 << 10},
		cpu: baseCPU, cpuPerLoad: cpuPerLoad, memory: baseMemory, memoryPerLoad: memoryPerLoad,
		load: nightLoad + (peakLoad-nightLoad)*wave, responseTime: slo / 4, values: []int64{},
	}
	for _, change := range s.plants {
		change(m)
	}
	return m
}

// see sets the observation for the next review.
func (s *shop) see(age time.Duration) *shop {
	m := s.at(age - time.Second)
	s.seen = tuner.Observation{
		Time: start.Add(age), Config: tuner.Config{VMs: map[string]resources.Size{"web": m.size}},
		Usage: map[string]tuner.Usage{"web": m.usage()},
	}
	if !m.noSample {
		s.seen.Apps = map[string]tuner.Sample{"shop": m.sample()}
	}
	return s
}

// withoutApp leaves the VM to be sized by its use alone.
func (s *shop) withoutApp() *shop {
	s.problem.Goal, s.problem.Apps = tuner.Utilization, nil
	return s
}

func (s *shop) review() week.Plan { return week.Review(s.problem, &s.state, &s.past, s.seen) }

func (s *shop) need(t *testing.T) week.Need {
	t.Helper()
	need := s.review()["web"]
	if need == nil {
		t.Fatal("the plan has no need for the VM")
	}
	return *need
}

// eachKind tests with the application's SLO, and with no application.
func eachKind(t *testing.T, test func(t *testing.T, need func(*shop) week.Need)) {
	t.Helper()
	t.Run("with an SLO", func(t *testing.T) { test(t, func(s *shop) week.Need { return s.need(t) }) })
	t.Run("by use alone", func(t *testing.T) { test(t, func(s *shop) week.Need { return s.withoutApp().need(t) }) })
}

func wantBetween[N int64 | float64](t *testing.T, name string, got N, low, high float64) {
	t.Helper()
	if !(float64(got) >= low && float64(got) <= high) {
		t.Errorf("%s is %v, want from %.5g to %.5g", name, got, low, high)
	}
}

func wantEvidence(t *testing.T, need week.Need, phrase string, want bool) {
	t.Helper()
	if strings.Contains(need.Evidence, phrase) != want {
		t.Errorf("the evidence is %q; that it has %q should be %t", need.Evidence, phrase, want)
	}
}
