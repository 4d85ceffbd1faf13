package backfill

import (
	"context"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

// VM is an entry of spec.vms whose past is to be read.
type VM struct {
	Spec *v1alpha1.VM
	// Machines are those that run now, at least one.
	Machines []platform.Machine
	History  *history.VM
}

func (v VM) pool() string { return v.Spec.Target().Pool }

func (v VM) meaning() []string {
	meaning := []string{platform.Listed(*v.Spec)[0], v.pool()}
	if own := v.Spec.Usage; own != nil && (own.CPU != "" || own.Memory != "") {
		meaning = append(meaning, string(own.CPU), string(own.Memory))
	}
	return meaning
}

func (v VM) forget()                { *v.History = history.VM{} }
func (v VM) handOver(now time.Time) { v.History.Fill(nil, now) }

func (v VM) missing(now time.Time, interval time.Duration) (time.Time, bool) {
	return v.History.Missing(now, interval)
}

func (v VM) fill(ctx context.Context, q queries, from, to time.Time) error {
	if q.InBulk(v) {
		return newBatch(v).fill(ctx, q, from, to)
	}
	return v.fillSteps(ctx, q, stepsIn(from, to, q.window))
}

// fillSteps fetches every reading of every machine.
func (v VM) fillSteps(ctx context.Context, q queries, steps prometheus.Steps) error {
	totals := make([]total, steps.Count)
	err := v.eachMember(func(name string) (bool, error) {
		readings, err := v.readMachine(ctx, q, name, steps)
		for i, reading := range readings {
			totals[i].add(reading)
		}
		return readings != nil, err
	})
	if err != nil || !slices.ContainsFunc(totals, func(t total) bool { return t.count > 0 }) {
		return err
	}
	m := v.Machines[0]
	var bytes []float64
	if err := q.read(ctx, m.Name, q.latest(), memorySize(&bytes, m, m.Name)); err != nil {
		return err
	}
	scale := v.memoryScale(bytes[0])
	var past []history.Use
	for i, t := range totals {
		if t.count > 0 {
			past = append(past, t.use(steps.At(i), scale))
		}
	}
	v.History.Fill(past, q.Now)
	return nil
}

// eachMember visits every machine that may have served the entry. visit reports whether the machine has a past.
func (v VM) eachMember(visit func(name string) (bool, error)) error {
	names := platform.Listed(*v.Spec)
	if v.pool() != "" {
		names = nil
		for _, m := range v.Machines {
			names = append(names, m.Name)
		}
	}
	for _, name := range names {
		if _, err := visit(name); err != nil {
			return err
		}
	}
	// Members that are gone are found by their names, as a pool gives each new one the lowest free index.
	const mostAbsentInARow, mostMembers = 4, 1000
	for index, absent := 0, 0; v.pool() != "" && absent < mostAbsentInARow && index < mostMembers; index++ {
		absent++
		if name := platform.MemberName(v.pool(), index); slices.Contains(names, name) {
			absent = 0
		} else if found, err := visit(name); err != nil {
			return err
		} else if found {
			absent = 0
		}
	}
	return nil
}

// memoryScale is the ratio of a machine's memory to what its size query gives now. A guest's total leaves out what
// its kernel keeps, but present use is counted as a share of the whole, and the past must compare with it.
func (v VM) memoryScale(bytes float64) float64 {
	const mostKept = 1.125
	if scale := float64(v.Machines[0].Size.Memory) * resources.MiB / bytes; scale > 1 && scale < mostKept {
		return scale
	}
	return 1
}

// total gathers the machines that ran at one step. What is unknown of one is unknown of all.
type total struct {
	count int64
	// cores and usedCores are sums. bytes and usedBytes are those of the largest and the fullest machine.
	cores, usedCores, bytes, usedBytes, cachedBytes float64
}

func (t *total) add(r reading) {
	if !known(r.cores) && !known(r.bytes) {
		return
	}
	used := r.memory * r.bytes
	if t.count == 0 || used > t.usedBytes {
		t.cachedBytes = r.cache * r.bytes
	}
	t.count++
	t.cores += r.cores
	t.usedCores += r.cpu * r.cores
	t.bytes = max(t.bytes, r.bytes)
	t.usedBytes = max(t.usedBytes, used)
}

func (t total) use(at time.Time, memoryScale float64) history.Use {
	share := func(part, whole float64) *float64 {
		if !known(part / whole) {
			return nil
		}
		return new(part / whole)
	}
	return history.Use{
		Time: at, Count: t.count,
		Size: resources.Size{
			CPU:    int64(math.Round(orZero(t.cores) * 1000 / float64(t.count))),
			Memory: int64(math.Round(orZero(t.bytes) * memoryScale / resources.MiB)),
		},
		Usage: tuner.Usage{
			CPU: share(t.usedCores, t.cores), Memory: share(t.usedBytes, t.bytes), Cache: share(t.cachedBytes, t.bytes),
		},
	}
}

// Sketch adds one reading for each hour to a VM's history. That shows how much of it there is, at little cost.
func (r Reader) Sketch(ctx context.Context, vm VM) error {
	const window = 5 * time.Minute
	return vm.fillSteps(ctx, queries{r, window}, stepsIn(r.Now.Add(-history.Kept), r.Now, time.Hour))
}
