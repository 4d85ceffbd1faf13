package world

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
)

// The standard deviations of the logarithm of a reading that rests on many requests.
const timeNoise, rateNoise = 0.05, 0.015

// noise depends only on the seed and the tick, so every tuner meets the same.
type noise struct {
	source rand.PCG
	random *rand.Rand
}

func (n *noise) reset(seed uint64, tick time.Duration) {
	if n.random == nil {
		n.random = rand.New(&n.source)
	}
	n.source.Seed(seed, uint64(tick))
}

func (n *noise) factor(spread float64) float64 { return math.Exp(spread * n.random.NormFloat64()) }

// showApp records an application's readings. The fewer requests a window holds, the noisier they are.
func (w *World) showApp(a *app, result sim.Result, offered float64) {
	// Response times have a long tail: their standard deviation is taken to be twice their mean.
	const tail, fewest = 2, 4
	window := w.cluster.Interval - w.cluster.Settle
	chance := 1 / math.Sqrt(max(result.Throughput*window.Seconds(), fewest))
	rate := w.noise.factor(math.Hypot(rateNoise, chance))
	a.responseTime.set(result.ResponseTime * w.noise.factor(math.Hypot(timeNoise, tail*chance)))
	a.throughput.set(result.Throughput * rate)
	a.offeredLoad.set(offered * rate)
	a.errorRatio.set(result.ErrorRatio)
	for _, t := range a.tiers {
		for _, s := range t.settings {
			s.shown.set(s.bare)
		}
	}
}

// entrySeries are a VM's readings: shares of a machine's size, that size in cores and bytes, and how many serve.
type entrySeries struct{ cpu, memory, cache, cores, bytes, count *series }

func (w *World) watch(e *entry) {
	// A machine has readings only for the time in which it served. One whose size differs from the first one's
	// does the same work, so its shares differ.
	add := func(name string, shareOf func(resources.Size) int64) *series {
		s := w.newSeries(e.Name + " " + name)
		s.ofMachine = func(name string) func(int, float64) float64 {
			index := slices.Index(e.names, name)
			factor := 1.0
			if shareOf != nil && index > 0 && index < len(e.machines) {
				factor = float64(shareOf(e.machines[0].size)) / float64(shareOf(e.machines[index].size))
			}
			return func(frame int, value float64) float64 {
				if index < 0 || float64(index) >= e.shown.count.values[frame] {
					return math.NaN()
				}
				return value * factor
			}
		}
		return s
	}
	cpu := func(size resources.Size) int64 { return size.CPU }
	memory := func(size resources.Size) int64 { return size.Memory }
	e.shown = entrySeries{
		cpu: add("cpu", cpu), memory: add("memory", memory), cache: add("cache", memory),
		cores: add("cores", nil), bytes: add("bytes", nil), count: add("count", nil),
	}
}

func (w *World) showEntry(e *entry) {
	cpuNoise, memoryNoise := w.noise.factor(rateNoise), w.noise.factor(rateNoise)
	count, size := e.serving()
	e.shown.count.set(float64(count))
	if count == 0 {
		return
	}
	cpu, memory := e.use.Utilization(size)
	memory = min(memory*memoryNoise, 1)
	cache := min(e.use.pageCache/float64(size.Memory), 1-memory)
	if e.guest.CacheAsUsed {
		memory += cache
	}
	e.shown.cpu.set(min(cpu*cpuNoise, 1))
	e.shown.memory.set(memory)
	e.shown.cache.set(cache)
	e.shown.cores.set(float64(size.CPU) / 1000)
	e.shown.bytes.set(float64(size.Memory << 20))
}

// Used is what monitoring shows each machine of a VM to have used, in the window that ended at a time.
func (w *World) Used(vm string, at time.Duration) (used sim.Demand, known bool) {
	frame := w.frameAt(at, w.cluster.Interval-w.cluster.Settle)
	if frame < 0 {
		return used, false
	}
	shown := w.byName[vm].shown
	used.CPU = shown.cpu.values[frame] * shown.cores.values[frame] * 1000
	used.Memory = shown.memory.values[frame] * shown.bytes.values[frame] / (1 << 20)
	return used, !math.IsNaN(used.CPU)
}
