package week

import (
	"fmt"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// vmHistory is one VM with its applications and their past. Every series has one figure for each hour from the
// first that is known to the present one, and NaN for an unknown hour.
type vmHistory struct {
	problem tuner.Problem
	vm      tuner.VM
	now     time.Time
	size    resources.Size
	usage   tuner.Usage
	// declared is the memory that the overhead and the parameters are declared to take.
	declared float64
	// rescued means that the guard can add CPU at once when it is short.
	rescued bool
	follows bool

	first time.Time
	hours []history.VMHour
	apps  []appHistory
	// load and peakLoad are the sums over the applications.
	load, peakLoad []float64
	// retuned marks the hours in which an application's parameters changed.
	retuned []bool
}

type appHistory struct {
	tuner.App

	hours []history.AppHour
}

func (t appHistory) missed(i int) bool {
	h := t.hours[i]
	return t.SLO.ResponseTime > 0 && h.ResponseTime > t.SLO.ResponseTime || h.Lost > max(t.SLO.MaxErrorRatio, leastLoss)
}

// countsLosses reports whether requests that were not served show in the history, and so in its peak loads.
func (t appHistory) countsLosses() bool {
	const telling = 0.05
	return slices.ContainsFunc(t.hours, func(h history.AppHour) bool { return h.Lost > telling })
}

// leastLoss is the share of lost requests that the history can tell from none.
const leastLoss = 0.002

func newVMHistory(
	problem tuner.Problem, vm tuner.VM, apps []tuner.App, past *history.State, seen tuner.Observation, declared int64,
) *vmHistory {
	hours := past.VM(vm.Name).Hours(seen.Time)
	first := slices.IndexFunc(hours, func(h history.VMHour) bool { return known(h.CPU) || known(h.Memory) })
	if first < 0 {
		first = len(hours) - 1
	}
	s := &vmHistory{
		problem: problem, vm: vm, now: seen.Time, size: seen.Config.VMs[vm.Name], usage: seen.Usage[vm.Name],
		declared: float64(declared), first: history.Start(seen.Time, first), hours: hours[first:],
		rescued: rescued(vm, seen), follows: Follows(problem, vm, apps, seen),
	}
	s.load = make([]float64, len(s.hours))
	s.peakLoad = make([]float64, len(s.hours))
	s.retuned = make([]bool, len(s.hours))
	for _, app := range apps {
		t := appHistory{App: app, hours: past.App(app.Name).Hours(seen.Time)[first:]}
		s.apps = append(s.apps, t)
		for i, h := range t.hours {
			s.load[i] += h.Load
			s.peakLoad[i] += h.PeakLoad
			s.retuned[i] = s.retuned[i] || h.Retuned
		}
	}
	return s
}

func rescued(vm tuner.VM, seen tuner.Observation) bool {
	limits, limited := seen.Limits[vm.Name]
	return !seen.Passive && (!limited || limits.Live.Ceiling.CPU > limits.Live.Floor.CPU)
}

// series picks a figure from each hour.
func (s *vmHistory) series(figure func(i int) float64) []float64 {
	figures := make([]float64, len(s.hours))
	for i := range figures {
		figures[i] = figure(i)
	}
	return figures
}

func (s *vmHistory) need() Need {
	need := Need{Known: s.known(), Starved: s.starved()}
	required := s.problem.RequiredHistory
	if required == 0 {
		required = hoursInDay * time.Hour
	}
	if need.Known < required {
		need.Until = s.now.Add(required - need.Known).Add(time.Hour - 1).Truncate(time.Hour).UTC()
	}

	work := s.work()
	cpu := s.planCPU(work)
	memory := s.planMemory(work)
	// Nothing vouches for less of a resource that is no longer measured.
	if !current(cpu.hourly) {
		cpu.size = max(cpu.size, float64(s.size.CPU))
	}
	if !current(memory.hourly) {
		memory.size = max(memory.size, float64(s.size.Memory))
	}
	need.Size = resources.Size{CPU: roundCPU(cpu.size), Memory: RoundMemory(memory.size)}
	need.Least = resources.Size{CPU: int64(cpu.least), Memory: int64(memory.least)}.Min(need.Size)
	need.PeakCPU = noise.Round(cpu.peak)
	need.HourCPU = int64(cpu.hour)
	if s.follows {
		need.Quick = s.quick(work)
	}
	need.Evidence = s.evidence(cpu, memory, need.Known)
	need.Memory = int64(math.Ceil(memory.size))
	need.PeakMemory = int64(highest(memory.hourly))
	need.MostMemory = int64(highest(s.series(func(i int) float64 { return s.hours[i].HadMemory })))
	need.Usual = s.usual(work, memory)
	for _, t := range s.apps {
		peaks := s.series(func(i int) float64 { return t.hours[i].PeakLoad * work.credible[i] })
		peak := recurring(peaks)
		loads := s.series(func(i int) float64 { return t.hours[i].Load })
		// Where many hours have a short spike, their means are no load to try a parameter at.
		busy := max(quantile(loads, 0.6), quantile(loads, 0.95)/2, quantile(peaks, 0.9)/2)
		strain := s.unqueued(t, work) / max(t.SLO.ResponseTime, 1e-9)
		tuner.Put(&need.Loads, t.Name, Loads{
			Peak: noise.Round(peak * work.growth), Busy: noise.Round(busy), Strain: noise.Round(strain),
		})
	}
	return need
}

// known is the time for which all that is measured today was measured: CPU, memory and, unless only use counts,
// the applications' load.
func (s *vmHistory) known() time.Duration {
	cpu := current(s.series(func(i int) float64 { return s.hours[i].CPU }))
	memory := current(s.series(func(i int) float64 { return s.hours[i].Memory }))
	var hours time.Duration
	for i, h := range s.hours[:len(s.hours)-1] {
		used := (known(h.CPU) || !cpu) && (known(h.Memory) || !memory) && (known(h.CPU) || known(h.Memory))
		if used && (known(s.load[i]) || s.problem.Goal == tuner.Utilization) {
			hours += time.Hour
		}
	}
	return hours
}

// chronic is the hours of a week in which an SLO must be missed for that to be more than an incident.
const chronic = 6

// starved says why use understates need: an application that cannot serve its load looks idle.
func (s *vmHistory) starved() string {
	for _, t := range s.apps {
		if hours := t.stalledHours(); hours > 0 && s.problem.Goal != tuner.Utilization {
			return fmt.Sprintf("%s missed its SLO in %d hours of the last week, and a starved application looks idle",
				t.Name, hours)
		}
	}
	return ""
}

// stalledHours counts the last week's missed hours, if they show a load that the application cannot serve. They do
// not if it mostly serves that load well, has since served more, or has gone a day without a miss.
func (t appHistory) stalledHours() int {
	const same, clearlyMore = 0.97, 1.05
	loads := make([]float64, len(t.hours))
	var stalledAt []float64
	first, since := max(len(loads)-hoursInWeek, 0), 0
	for i := first; i < len(loads); i++ {
		loads[i] = t.hours[i].Load
		if t.missed(i) {
			stalledAt = append(stalledAt, loads[i])
			since = i + 1
		}
	}
	limit := quantile(stalledAt, 0.5)
	if len(stalledAt) < chronic || len(loads)-since >= hoursInDay || highest(loads[since:]) >= clearlyMore*limit {
		return 0
	}
	var served int
	for i := first; i < len(loads); i++ {
		if loads[i] >= same*limit && !t.missed(i) {
			served++
		}
	}
	if served > len(stalledAt) {
		return 0
	}
	return len(stalledAt)
}

// roundCPU rounds millicores up to a size that a person would choose.
func roundCPU(cpu float64) int64 {
	var step float64
	switch {
	case cpu <= 1000:
		step = 100
	case cpu <= 4000:
		step = 250
	case cpu <= 8000:
		step = 500
	default:
		step = 1000
	}
	return int64(step * math.Ceil(cpu/step))
}

// RoundMemory rounds MiB up to a size that a person would choose.
func RoundMemory(memory float64) int64 {
	var step float64
	switch {
	case memory <= 1<<10:
		step = 128
	case memory <= 8<<10:
		step = 256
	case memory <= 12<<10:
		step = 512
	case memory <= 32<<10:
		step = 1 << 10
	default:
		step = 2 << 10
	}
	return int64(step * math.Ceil(memory/step))
}
