package backfill

import (
	"context"
	"math"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
)

// The largest sizes that a working monitor gives.
const (
	mostCores = 1 << 16
	mostBytes = 1 << 50
)

// reading is one machine at one step: its size then, and the shares of that in use. What is unknown is NaN.
type reading struct{ cores, bytes, cpu, memory, cache float64 }

// readMachine returns a reading for each step, or nil if the machine's size is known at none.
func (v VM) readMachine(ctx context.Context, q queries, name string, steps prometheus.Steps) ([]reading, error) {
	// All machines of an entry have the same queries.
	m := v.Machines[0]
	// Sizes are also read a step before and after, to find the windows in which they changed.
	wider := prometheus.Steps{First: steps.At(-1), Every: steps.Every, Count: steps.Count + 2}
	var cores, bytes, cpu, memory, cache []float64
	err := q.read(ctx, name, wider,
		column{into: &cores, name: "for the CPUs of " + name, text: m.PastSize.CPU, most: mostCores},
		memorySize(&bytes, m, name))
	if err != nil || !anyKnown(cores) && !anyKnown(bytes) {
		return nil, err
	}
	usage := m.UsageQueries(v.Spec.Usage)
	const most = prometheus.MostShare
	if err := q.read(ctx, name, steps,
		column{into: &cpu, name: "usage.cpu of " + name, text: usage.CPU, most: most},
		column{into: &memory, name: "usage.memory of " + name, text: usage.Memory, most: most},
		column{into: &cache, name: "usage.cache of " + name, text: usage.Cache, most: most, optional: true},
	); err != nil {
		return nil, err
	}

	cpuChanged, memoryChanged := resized(cores), resized(bytes)
	readings := make([]reading, steps.Count)
	for i := range readings {
		r := reading{cores: cores[i+1], bytes: bytes[i+1], cpu: cpu[i], memory: memory[i], cache: cache[i]}
		// A shrink in the latest window has no later one to show it yet.
		latest := steps.At(i + 1).After(q.Now)
		if cpuChanged[i+1] || latest {
			r.cpu = math.NaN()
		}
		if memoryChanged[i+1] || latest {
			r.memory, r.cache = math.NaN(), math.NaN()
		}
		readings[i] = r
	}
	return readings, nil
}

func memorySize(into *[]float64, m platform.Machine, name string) column {
	return column{into: into, name: "for the memory of " + name, text: m.PastSize.Memory, most: mostBytes}
}

// resized marks the windows that may span two sizes, where a share of the smaller would be taken for one of the
// larger. As a window reads its largest size, those are the ones beside a smaller one.
func resized(sizes []float64) []bool {
	// A balloon at rest moves a little.
	const tolerance = 1.01
	marked := make([]bool, len(sizes))
	previous := -1
	for i, size := range sizes {
		switch {
		case !known(size):
			continue
		case previous < 0:
		case size > tolerance*sizes[previous]:
			marked[i] = true
		case sizes[previous] > tolerance*size:
			marked[previous] = true
		}
		previous = i
	}
	return marked
}
