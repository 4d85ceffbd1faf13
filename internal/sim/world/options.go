package world

import (
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
)

// Options describe what a policy does not. Times are counted from sim.Epoch, when the run starts.
type Options struct {
	// Load is every application's.
	Load sim.Curve
	// Past is how long the VMs have run before, with their first sizes.
	Past time.Duration
	// Start places each VM's first size between its bounds, from 0 to 1.
	Start float64
	// Guests is keyed by the names in spec.vms. A VM that it lacks only serves requests.
	Guests   map[string]Guest
	Troubles []Trouble
}

// Guest is what runs on each machine of one VM. Every field may be left out.
type Guest struct {
	// Size and Count are what the VM starts with, and Values its parameters, by name and in the tuner's units.
	Size   resources.Size
	Count  int
	Values map[string]int64
	// Model replaces the web server or database that the VM's parameters suggest.
	Model sim.Model
	Jobs  []Job
	Leak  Leak
	// BootTime replaces the usual minute.
	BootTime time.Duration
	// Quorum is the fewest machines that answer anything.
	Quorum int
	// CacheAsUsed makes monitoring count the page cache as used memory.
	CacheAsUsed bool
}

// Job takes CPU and memory that no request explains.
type Job struct {
	sim.Demand

	When sim.Schedule
}

// Leak takes ever more memory from some time on. A restart or a kill frees it.
type Leak struct {
	From       time.Duration
	MiBPerHour float64
}

// Trouble comes from outside, so no size or value cures it. The time that it lasts never counts as missed.
type Trouble struct {
	When sim.Schedule
	// Delay is how long each request waits for a dependency, and Failing the share that it fails.
	Delay   time.Duration
	Failing float64
	// Overcount is the share by which monitoring overstates the offered load.
	Overcount float64
}

// trouble adds up what is going on at a time.
func (o Options) trouble(at time.Duration) (sum Trouble, troubled bool) {
	for _, t := range o.Troubles {
		if t.When(at) {
			sum.Delay += t.Delay
			sum.Failing = max(sum.Failing, t.Failing)
			sum.Overcount += t.Overcount
			troubled = true
		}
	}
	return sum, troubled
}

// beside is what jobs and the leak take at a time. The leak was last freed at another.
func (g *Guest) beside(at, freed time.Duration) sim.Demand {
	sum := sim.Demand{Memory: g.Leak.MiBPerHour * max(at-max(g.Leak.From, freed), 0).Hours()}
	for _, job := range g.Jobs {
		if job.When(at) {
			sum.CPU += job.CPU
			sum.Memory += job.Memory
		}
	}
	return sum
}
