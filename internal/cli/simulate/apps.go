package simulate

import (
	"context"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
)

// A query is the name of an application or of a VM, and one of these.
const (
	responseTime = " responseTime"
	throughput   = " throughput"
	errorRatio   = " errorRatio"
	offeredLoad  = " offeredLoad"
	cpuUsage     = " cpu"
	memoryUsage  = " memory"
)

// effect ties a preset to a parameter of the models.
type effect struct {
	name     string
	database bool
	// unit is the model's in the tuner's, and usual what a server comes with.
	unit, usual int64
}

var effects = map[string]effect{
	"tomcat/maxthreads":             {sim.MaxThreads, false, 1, 200},
	"tomcat/sessiontimeout":         {sim.SessionTimeout, false, 60_000, 30},
	"mysql/innodb_buffer_pool_size": {sim.BufferPool, true, 1 << 20, 128},
	"mysql/key_buffer_size":         {sim.BufferPool, true, 1 << 20, 128},
	"mysql/max_heap_table_size":     {sim.HeapTable, true, 1 << 20, 16},
}

type setting struct {
	parameter.Parameter

	effect effect
	// value is in effect, and has been read in that boot.
	value int64
	boots int
}

// app passes each request through one machine of each tier.
type app struct {
	name  string
	tiers []*tier
}

// tier is an application's part on one entry: a database if it has a database's setting, and else a web server.
type tier struct {
	entry    *entry
	settings []*setting
	cache    *float64
}

// evaluate returns what happens on one machine.
func (t *tier) evaluate(size resources.Size, load float64) sim.Result {
	in := sim.Input{Load: load, Cache: t.cache, Parameters: map[string]int64{}}
	database, otherMemory := false, 0.0
	for _, s := range t.settings {
		if s.effect.name == "" {
			otherMemory += s.Memory(s.value)
			continue
		}
		in.Parameters[s.effect.name] += s.value / s.effect.unit
		database = database || s.effect.database
	}
	tenants := int64(t.entry.tenants)
	in.VMs = []resources.Size{{CPU: max(size.CPU/tenants, 1), Memory: max(size.Memory/tenants, 1)}}
	if database {
		model := sim.NewDatabase()
		model.Memory += otherMemory
		return model.Evaluate(in)
	}
	// The shop's own database is never what it waits for, nor is a thread pool that the policy cannot tune.
	model := sim.NewShop()
	model.WebMemory += otherMemory
	in.VMs = append(in.VMs, resources.Size{CPU: 1024_000, Memory: 1 << 20})
	if _, tuned := in.Parameters[sim.MaxThreads]; !tuned {
		model.KeepAlive = 0
	}
	if _, tuned := in.Parameters[sim.SessionTimeout]; !tuned {
		model.SessionMemory /= 10
	}
	return model.Evaluate(in)
}

// play works out the readings of the window that ends now. Caches warm only over a whole one.
func (w *world) play(wholeWindow bool) {
	interval := int(max(w.now.Sub(epoch)-1, 0) / w.cluster.Interval)
	random := rand.New(rand.NewPCG(uint64(w.cluster.Spec.Seed), uint64(interval)))
	noise := func(spread float64) float64 { return math.Exp(spread * random.NormFloat64()) }
	const timeNoise, rateNoise = 0.05, 0.015

	w.readings = map[string]float64{}
	for _, a := range w.apps {
		offered := w.load(interval) * noise(rateNoise)
		served, seconds := offered, 0.0
		for _, t := range a.tiers {
			for _, s := range t.settings {
				bare, _ := strconv.ParseFloat(s.Scale.Bare(s.value), 64)
				w.readings[s.EffectiveValue] = bare
			}
			serving := t.entry.serving()
			if len(serving) == 0 {
				served = 0
				continue
			}
			size := serving[0].size
			result := t.evaluate(size, served/float64(len(serving)))
			if wholeWindow {
				t.cache = &result.Cache
			}
			served, seconds = served*(1-result.ErrorRatio), seconds+result.ResponseTime
			cpu, memory := result.Tiers[0].Utilization(size)
			w.readings[t.entry.Name+cpuUsage] += cpu * noise(rateNoise)
			w.readings[t.entry.Name+memoryUsage] += memory * noise(rateNoise)
		}
		w.readings[a.name+responseTime], w.readings[a.name+throughput], w.readings[a.name+offeredLoad] = seconds*noise(timeNoise), served, offered
		w.readings[a.name+errorRatio] = (offered - served) / max(offered, math.SmallestNonzeroFloat64)
	}
}

// Value implements application.Querier.
func (w *world) Value(_ context.Context, query prometheus.Query, _ time.Time) (float64, error) {
	value, found := w.readings[query.Text]
	if !found {
		return 0, &prometheus.Fault{Kind: prometheus.Empty, Message: "no machine is up"}
	}
	return value, nil
}

// Range implements application.Querier. Nothing was recorded before the simulation began.
func (*world) Range(_ context.Context, _ prometheus.Query, steps prometheus.Steps) ([]float64, error) {
	return steps.Unknown(), nil
}
