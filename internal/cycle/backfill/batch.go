package backfill

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/tuner/history"
)

const (
	// mostSeries bounds the series that a batch has at each step: one for each vCPU and one for each memory.
	// A week of them is 3 million samples, where Prometheus allows 50 million, and takes it a few seconds.
	mostSeries = 500
	// mostBatches is how many batches are read at once.
	mostBatches = 2
)

// BulkQuerier also reads many machines at once. With a mere Querier, every VM is read by itself.
type BulkQuerier interface {
	RangeEach(
		ctx context.Context, queries []prometheus.Query, vms []string, steps prometheus.Steps,
	) ([]map[string][]float64, error)
}

// InBulk reports whether a VM can be read along with others. One with several machines cannot, as the peak of their
// sum does not follow from their hourly figures. Nor can a user's own queries.
func (r Reader) InBulk(vm VM) bool {
	_, able := r.Metrics.(BulkQuerier)
	m := vm.Machines[0]
	return able && m.Bulk.By != "" && m.UsageQueries(vm.Spec.Usage) == m.Usage &&
		vm.pool() == "" && len(platform.Listed(*vm.Spec)) == 1
}

// batch is VMs with the same queries, whose readings Prometheus reduces to hours.
type batch struct {
	bulk   platform.BulkQueries
	vms    []VM
	series int
	// atOnce is how many VMs one request may name.
	atOnce int
	// scales has each VM's memoryScale, once it is read.
	scales []float64
}

func newBatch(first VM) *batch {
	b := &batch{bulk: first.Machines[0].Bulk}
	b.add(first)
	return b
}

func (b *batch) add(vm VM) {
	b.vms = append(b.vms, vm)
	b.series += 1 + max(int(vm.Machines[0].Size.CPU/1000), 1)
	b.atOnce = len(b.vms)
}

func (b *batch) full() bool { return b.series >= mostSeries }

// fill reads whole hours, and the present one as far as it has gone.
func (b *batch) fill(ctx context.Context, q queries, from, to time.Time) error {
	start, present := from.Truncate(time.Hour), q.Now.Truncate(time.Hour)
	ended := stepsIn(start, earlier(to.Add(time.Hour-time.Nanosecond), present), time.Hour)
	hours := make([][]history.VMHour, len(b.vms))
	if err := b.appendHours(ctx, q, hours, time.Hour, ended); err != nil {
		return err
	}
	if latest := q.latest(); to.After(present) && latest.First.After(present) && !start.After(present) {
		if err := b.appendHours(ctx, q, hours, latest.First.Sub(present), latest); err != nil {
			return err
		}
	}
	for i, vm := range b.vms {
		if slices.ContainsFunc(hours[i], func(h history.VMHour) bool { return known(h.Count) }) {
			vm.History.FillHours(start, hours[i], q.Now, q.Interval)
		}
	}
	return nil
}

// appendHours adds an hour for each step to those of each VM, from the readings of the given length before it.
func (b *batch) appendHours(
	ctx context.Context, q queries, hours [][]history.VMHour, length time.Duration, steps prometheus.Steps,
) error {
	// Prometheus 2 would count the reading at the start, which belongs to the hour before.
	length -= time.Millisecond
	found, err := b.read(ctx, q, length, steps,
		reduce("avg_over_time", b.bulk.UsedCores, q.window), reduce("max_over_time", b.bulk.UsedCores, q.window),
		reduce("max_over_time", b.bulk.UsedBytes, q.window), b.bulk.Cores, b.bulk.Bytes, b.bulk.CachedBytes)
	if err != nil {
		return err
	}
	if err := b.readScales(ctx, q, found); err != nil {
		return err
	}
	for i, f := range found {
		hours[i] = slices.Grow(hours[i], steps.Count)
		for step := range steps.Count {
			h := hourly{
				meanCores: f.at(0, step), peakCores: f.at(1, step), peakBytes: f.at(2, step),
				cores: f.at(3, step), bytes: f.at(4, step), cachedBytes: f.at(5, step),
			}
			hours[i] = append(hours[i], h.hour(b.scale(i)))
		}
	}
	return nil
}

// reduce applies a function to the readings that a query gives during $window, one for each step.
func reduce(function string, query v1alpha1.WindowedQuery, step time.Duration) v1alpha1.WindowedQuery {
	every := fmt.Sprintf("%ds", step/time.Second)
	reading := strings.ReplaceAll(string(query), "$window", every)
	return v1alpha1.WindowedQuery(fmt.Sprintf("%s((%s)[$window:%s])", function, reading, every))
}

// readScales reads them once, when the first figures have been found.
func (b *batch) readScales(ctx context.Context, q queries, found []figures) error {
	if b.scales != nil || !slices.ContainsFunc(found, func(f figures) bool { return f != nil }) {
		return nil
	}
	present, err := b.read(ctx, q, q.window, q.latest(), b.bulk.Bytes)
	for i, f := range present {
		b.scales = append(b.scales, b.vms[i].memoryScale(f.at(0, 0)))
	}
	return err
}

func (b *batch) scale(vm int) float64 {
	if b.scales == nil {
		return 1
	}
	return b.scales[vm]
}

// figures are one VM's, for each query and step. What has no series is nil.
type figures [][]float64

func (f figures) at(query, step int) float64 {
	if query >= len(f) || f[query] == nil {
		return math.NaN()
	}
	return f[query][step]
}

// read returns the figures of each VM. The last query may be empty.
func (b *batch) read(
	ctx context.Context, q queries, window time.Duration, steps prometheus.Steps, texts ...v1alpha1.WindowedQuery,
) ([]figures, error) {
	var asked []prometheus.Query
	for _, text := range texts {
		if text != "" {
			asked = append(asked, prometheus.Query{
				Text: string(text), Window: window, Namespace: q.Namespace, By: b.bulk.By,
			})
		}
	}
	found := make([]figures, len(b.vms))
	for done := 0; done < len(b.vms) && steps.Count > 0; {
		var names []string
		for _, vm := range b.vms[done:min(done+b.atOnce, len(b.vms))] {
			names = append(names, vm.Machines[0].Name)
		}
		results, err := q.Metrics.(BulkQuerier).RangeEach(ctx, asked, names, steps)
		if fault.ReasonOf(err) == fault.TooLarge && len(names) > 1 {
			// Fewer VMs also shorten the query's text, which fewer steps would not.
			b.atOnce = max(len(names)/4, 1)
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("the past of the VM's use cannot be read: %w", err)
		}
		for _, name := range names {
			found[done] = figuresOf(name, results)
			done++
		}
	}
	return found, nil
}

func figuresOf(name string, results []map[string][]float64) figures {
	var f figures
	for query, byName := range results {
		if series, found := byName[name]; found {
			f = append(f, make(figures, query-len(f))...)
			f = append(f, series)
		}
	}
	return f
}
