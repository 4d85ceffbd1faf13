// Package workload plays an application on the KubeVirt stand-in's guests, in real time.
//
// No request is really served: a model from internal/sim turns load, VM sizes and settings into the
// metrics that an ingress, the application and KubeVirt would export.
package workload

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/standin"
)

const (
	// reloadInterval is how often the application reads its ConfigMap and notices its VMs.
	reloadInterval = 100 * time.Millisecond
	// noise is the standard deviation of the logarithm of load and of response time, at each reload.
	noise = 0.05
)

// App describes the application.
type App struct {
	Namespace, Name string
	// Model is nil for plain VMs, which serve no requests and use only their Background.
	Model sim.Model
	// VMs names a VirtualMachine for each tier of the model.
	VMs []string
	// Replicas names further VirtualMachines of the first tier. Those that run share its load evenly.
	Replicas []string
	// ConfigMap's Key holds the model's parameters, one name=integer on a line. Without one they keep their defaults.
	ConfigMap, Key string
	Seed           uint64
}

// machines names the VMs of the tiers, and then the replicas.
func (a App) machines() []string { return slices.Concat(a.VMs, a.Replicas) }

// Background is the use of a VM that requests do not explain, such as a job's.
type Background struct {
	// CPU is in millicores. It runs at a low priority, so it gets what the application leaves.
	CPU float64
	// Memory is in MiB, and is taken from the application.
	Memory float64
	// Cache is the MiB of page cache, as far as memory is free.
	Cache float64
}

// Guests tells which guests run. The stand-in implements it.
type Guests interface {
	Guest(vm types.NamespacedName) (standin.Guest, bool)
}

// State is the truth about the application, free of noise.
type State struct {
	sim.Input
	sim.Result
	// Up is false while any of its VMs has no guest.
	Up bool
	// Serving counts the guests of the first tier. Input.VMs has the smallest of them, less the memory of its
	// Background, and Tiers the demand on each.
	Serving int
	// Kills counts the reloads so far at which the application was out of memory, if only through the noise.
	Kills int
}

// Workload is a running application, and a Prometheus collector of its metrics.
type Workload struct {
	app App
	now func() time.Time

	mutex  sync.Mutex
	random *rand.Rand
	load   float64
	// background is by the name of the VM.
	background map[string]Background
	state      State
	// noisy is what the counters advance by.
	noisy    State
	counted  time.Time
	requests requests
	// machines has an entry for each tier and then each replica, which is nil while it has no guest.
	machines []*machine
}

// New returns an application that has no load and, until Run finds them, no VMs.
func New(app App) *Workload {
	return &Workload{
		app:        app,
		now:        time.Now,
		background: map[string]Background{},
		random:     rand.New(rand.NewPCG(app.Seed, 0)),
		requests:   requests{within: make([]float64, len(latencyBuckets))},
		machines:   make([]*machine, len(app.VMs)+len(app.Replicas)),
	}
}

// SetLoad sets the requests that arrive each second.
func (w *Workload) SetLoad(load float64) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.load = load
}

// SetBackground sets what else runs on a VM.
func (w *Workload) SetBackground(vm string, use Background) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.background[vm] = use
}

// State returns what was true at the last reload.
func (w *Workload) State() State {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.state
}

// Run follows the guests and the ConfigMap until ctx ends. Like a real server, the application keeps
// its settings while it cannot read them.
func (w *Workload) Run(ctx context.Context, guests Guests, api client.Reader) {
	var settings map[string]int64
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		var configMap corev1.ConfigMap
		if api.Get(ctx, client.ObjectKey{Namespace: w.app.Namespace, Name: w.app.ConfigMap}, &configMap) == nil {
			settings = parseSettings(configMap.Data[w.app.Key])
		}
		w.reload(guests, settings)
	}, reloadInterval)
}

// The product's own parser is not used here, so that a file that only it can read does not pass.
var settingLine = regexp.MustCompile(`(?m)^(\w+) *= *(\d+)\s*$`)

func parseSettings(file string) map[string]int64 {
	settings := map[string]int64{}
	for _, line := range settingLine.FindAllStringSubmatch(file, -1) {
		if value, err := strconv.ParseInt(line[2], 10, 64); err == nil {
			settings[line[1]] = value
		}
	}
	return settings
}

func (w *Workload) reload(guests Guests, settings map[string]int64) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.count()
	input := sim.Input{Parameters: settings, Load: w.load, VMs: make([]resources.Size, len(w.app.VMs))}
	serving := 0
	for i, name := range w.app.machines() {
		guest, running := guests.Guest(types.NamespacedName{Namespace: w.app.Namespace, Name: name})
		if !running {
			w.machines[i] = nil
			continue
		}
		w.machines[i] = w.machines[i].follow(guest)
		w.machines[i].background = w.background[name]
		left := w.machines[i].leftToApplication()
		size := &input.VMs[w.tier(i)]
		*size = cmp.Or(*size, left).Min(left)
		if w.tier(i) == 0 {
			serving++
		}
	}
	kills := w.state.Kills
	w.state = w.evaluate(input, serving)
	input.Load *= w.jitter()
	w.noisy = w.evaluate(input, serving)
	w.noisy.ResponseTime *= w.jitter()
	if w.state.OutOfMemory || w.noisy.OutOfMemory {
		kills++
	}
	w.state.Kills = kills
}

// tier is the index of the tier that a machine belongs to.
func (w *Workload) tier(machine int) int {
	if machine >= len(w.app.VMs) {
		return 0
	}
	return machine
}

// evaluate plays one guest of the first tier, with its share of the load and of the other tiers' CPU.
func (w *Workload) evaluate(input sim.Input, serving int) State {
	if slices.Contains(input.VMs, resources.Size{}) {
		return State{
			Input: input, Result: sim.Result{ErrorRatio: 1, Tiers: make([]sim.Demand, len(input.VMs))},
			Serving: serving,
		}
	}
	if w.app.Model == nil {
		idle := sim.Result{Tiers: make([]sim.Demand, len(input.VMs))}
		return State{Input: input, Result: idle, Up: true, Serving: serving}
	}
	share := input
	share.Load, share.VMs = input.Load/float64(serving), slices.Clone(input.VMs)
	for i := 1; i < len(share.VMs); i++ {
		share.VMs[i].CPU /= int64(serving)
	}
	result := w.app.Model.Evaluate(share)
	result.Throughput *= float64(serving)
	for i := 1; i < len(result.Tiers); i++ {
		result.Tiers[i].CPU *= float64(serving)
	}
	return State{Input: input, Result: result, Up: true, Serving: serving}
}

func (w *Workload) jitter() float64 { return math.Exp(noise * w.random.NormFloat64()) }

// count brings the counters up to the present.
func (w *Workload) count() {
	now := w.now()
	seconds := now.Sub(w.counted).Seconds()
	w.counted = now
	w.requests.add(w.noisy, seconds)
	for i, m := range w.machines {
		if m != nil {
			m.add(w.noisy.Tiers[w.tier(i)], seconds)
		}
	}
}
