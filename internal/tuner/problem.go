// Package tuner decides the next configuration of a set of VMs and applications.
//
// It is pure: no Kubernetes, no clock and no I/O. All that it remembers is in a serialisable State, and all
// its randomness comes from the problem's seed. CPU is in millicores, memory in MiB and time in seconds.
package tuner

import (
	"time"

	"cotuner.io/cotuner/internal/resources"
)

// Goal is what the tuner optimises.
type Goal string

// The goals.
const (
	// Efficiency seeks the least resources that meet the SLOs.
	Efficiency Goal = "Efficiency"
	// Performance seeks the highest reward within the pools.
	Performance Goal = "Performance"
	// Utilization ignores SLOs and keeps utilisation inside the bands.
	Utilization Goal = "Utilization"
)

// Problem is what may be tuned. It may differ from one interval to the next, as users edit it:
// learning is kept by name.
type Problem struct {
	Seed uint64
	Goal Goal
	// Interval is the usual time between observations.
	Interval time.Duration
	// RequiredHistory is how much of a VM's past must be known before anything is saved on it. If it is zero,
	// as in a lab, the tuner plans for the next few intervals until it has seen a day.
	RequiredHistory time.Duration
	// Restarts means that there is a restart window, open or not. Zone is its time zone; nil is UTC.
	Restarts bool
	Zone     *time.Location
	// GiBPrice is the price of a GiB of memory, in cores.
	GiBPrice float64
	// ParameterCost is the cost of changing one parameter. Like every cost, it is a multiple of the
	// application's bill for one interval.
	ParameterCost float64
	Bands         Bands
	Pools         []Pool
	VMs           []VM
	Apps          []App
}

// The API's defaults.
const (
	DefaultInterval        = 90 * time.Second
	DefaultRequiredHistory = 7 * 24 * time.Hour
)

// NewProblem returns an empty problem with the defaults that the operator uses.
func NewProblem(seed uint64) Problem {
	return Problem{
		Seed:            seed,
		Goal:            Efficiency,
		Interval:        DefaultInterval,
		RequiredHistory: DefaultRequiredHistory,
		GiBPrice:        0.25,
		ParameterCost:   0.03,
		Bands:           Bands{CPU: Band{Low: 0.4, High: 0.6}, Memory: Band{Low: 0.5, High: 0.8}},
	}
}

// Bands are the ranges that utilisation should stay in.
type Bands struct{ CPU, Memory Band }

// Band is a range of utilisation, from 0 to 1.
type Band struct{ Low, High float64 }

// Middle is the utilisation that a resize aims at.
func (b Band) Middle() float64 { return (b.Low + b.High) / 2 }

// Pool is capacity that VMs share: a host or a budget. A VM may be in several.
type Pool struct {
	Name string
	// Capacity bounds the sum of the members' sizes times their replicas. A zero resource is unbounded.
	Capacity resources.Size
	VMs      []string
}

// DefaultMemoryOverhead is what a guest is taken to need beside its parameters.
const DefaultMemoryOverhead = 256

// VM is one machine, or several that always get the same size.
type VM struct {
	Name        string
	Replicas    int64
	CPU, Memory resources.Range
	// Shapes, if there are any, are the only sizes that the VM can take.
	Shapes []resources.Size
	// MemoryOverhead plus the memory of the VM's parameters must always fit in it.
	MemoryOverhead int64
	// ExcludesCache means that the figure for its use of memory is meant to leave out the page cache.
	ExcludesCache bool
	// Migrates means that every live resize is a migration.
	Migrates bool
	// ResizeCost and RestartCost are the costs of doing so to all VMs of an application, to a tuner that plans
	// only for the next few intervals. The week's plan has a production owner's prices instead.
	ResizeCost, RestartCost float64
	// Scaling, if set, lets the tuner choose the number of machines. Replicas and usage cover only those that serve.
	Scaling *Scaling
}

// Scaling is how the number of a VM's machines can change.
type Scaling struct {
	Min, Max int64
	// Booting counts the machines that have been asked for and do not serve yet. The capacity of the
	// problem's pools leaves out what they hold.
	Booting int64
	// NewSize is what a new machine starts with.
	NewSize resources.Size
	// Boot is how many intervals a new machine misses. After Patience intervals, if set, it is given up.
	Boot, Patience int
	// Outside names the VM's pools that a new machine need not draw on, such as the host of the others.
	Outside []string
	// Frozen means that the count will only be shown, while sizes and parameters may still change.
	Frozen bool
}

// App is an application with an SLO. Applications may share a VM.
type App struct {
	Name       string
	VMs        []string
	SLO        SLO
	Weight     float64
	Parameters []Parameter
	// Lead is how many intervals pass between a decision and its first sample, at least 1.
	Lead int
}

// DefaultMaxErrorRatio is the share of requests that may fail when the user states none.
const DefaultMaxErrorRatio = 0.01

// SLO is what an application must deliver.
type SLO struct {
	ResponseTime  float64
	MaxErrorRatio float64
	// Throughput, if not zero, is to be served whenever that much is offered.
	Throughput float64
}

// DefaultMaxShrink bounds one decrease of a parameter that consumes memory: deep cuts to a live
// buffer pool fail transactions.
const DefaultMaxShrink = 0.25

// Parameter is one tuned value of an application. Its values can be of any magnitude, bytes included.
type Parameter struct {
	Name  string
	VM    string
	Range resources.Range
	// Unordered marks a list of choices, whose values are only indexes.
	Unordered bool
	// MemoryPerUnit is the MiB that one unit consumes in the VM.
	MemoryPerUnit float64
	// BootValue is what the server returns to after a crash, or zero if it reads the tuned value.
	// The VM's memory covers the larger of this and the tuned value.
	BootValue int64
	// MaxShrink is the share by which one interval may lower the value, or zero for no bound.
	// One step is always allowed.
	MaxShrink float64
	// NeedsRestart means that a change restarts the VM.
	NeedsRestart bool
	// Threshold means that more of it may do nothing until there is enough, and then save much.
	Threshold bool
	// Workers means that it counts the requests that can be served at once, so that its need grows with the load.
	Workers bool
}
