package history

import (
	"math"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// VM is the history of one VM, or of the machines that share its size.
type VM struct{ table }

// Use is one reading of a VM.
type Use struct {
	// Time is the end of the window that was read.
	Time time.Time
	// Size is what each of Count machines had then, which need not be what they have now.
	Size  resources.Size
	Count int64
	// Usage is in shares of Size: the machines' mean CPU, and the memory and cache of the fullest.
	Usage tuner.Usage
}

// VMHour is one hour of a VM, in millicores and MiB. What is unknown is NaN.
type VMHour struct {
	// CPU and PeakCPU are the use of all machines together.
	CPU, PeakCPU float64
	// Memory is the peak use of the fullest machine, and Cache the mean of its page cache.
	Memory, Cache float64
	// HadCPU and HadMemory are the mean size of a machine, or its largest where Prometheus reduced the hour.
	// Count is their mean number.
	HadCPU, HadMemory, Count float64
}

var vmColumns = []column{
	{mean, 0.02, 50, plenty}, {peak, 0.02, 50, plenty},
	{peak, 0.01, 16, plenty}, {mean, 0.05, 64, plenty},
	{mean, 0.01, 10, plenty}, {mean, 0.01, 16, plenty}, {mean, 0.02, 0.01, plenty},
}

func (u Use) reading() reading {
	of := func(share *float64, amount int64) float64 {
		if share == nil || !(*share >= 0) || math.IsInf(*share, 0) || amount <= 0 {
			return math.NaN()
		}
		return min(*share, 1) * float64(amount)
	}
	count, whole := max(u.Count, 1), new(1.0)
	cpu := of(u.Usage.CPU, u.Size.CPU*count)
	return reading{time: u.Time, figures: []float64{
		cpu, cpu,
		of(u.Usage.Memory, u.Size.Memory), of(u.Usage.Cache, u.Size.Memory),
		of(whole, u.Size.CPU), of(whole, u.Size.Memory), float64(count),
	}}
}

// Observe adds the interval that has just ended. One whose use is unknown leaves a gap.
func (v *VM) Observe(latest Use, interval time.Duration) {
	if latest.Usage.CPU != nil || latest.Usage.Memory != nil {
		v.observe(vmColumns, latest.reading(), interval)
	}
}

// Fill adds what Prometheus held from the start of what was Missing until now, which may be nothing.
func (v *VM) Fill(past []Use, now time.Time) {
	readings := make([]reading, len(past))
	for i, use := range past {
		readings[i] = use.reading()
	}
	v.fill(vmColumns, readings, now)
}

// FillHours is Fill for readings that were reduced to hours already, of which the first began at start.
// An hour that has not ended counts as the readings that the given interval would have had in it so far.
func (v *VM) FillHours(start time.Time, hours []VMHour, now time.Time, interval time.Duration) {
	readings := make([]reading, len(hours))
	for i, h := range hours {
		began := start.Add(time.Duration(i) * time.Hour)
		readings[i] = reading{
			time:    began.Add(time.Hour),
			figures: []float64{h.CPU, h.PeakCPU, h.Memory, h.Cache, h.HadCPU, h.HadMemory, h.Count},
			more:    max(int(min(now.Sub(began), time.Hour)/Step(interval))-1, 0),
		}
	}
	v.fill(vmColumns, readings, now)
}

// Hours returns every kept hour, oldest first, and then the present one as far as it has gone.
func (v *VM) Hours(now time.Time) []VMHour {
	f := v.figures(vmColumns, now)
	hours := make([]VMHour, keptHours+1)
	for i := range hours {
		hours[i] = VMHour{
			CPU: f[0][i], PeakCPU: f[1][i], Memory: f[2][i], Cache: f[3][i],
			HadCPU: f[4][i], HadMemory: f[5][i], Count: f[6][i],
		}
	}
	return hours
}

// Until returns a copy that knows only the hours which had ended by then, and lacks nothing up to then.
func (v *VM) Until(then time.Time) *VM {
	earlier := &VM{table{Hour: v.Hour, Open: v.Open, Closed: v.Closed, Complete: then}}
	earlier.store(vmColumns, earlier.moveTo(vmColumns, hourOf(then.Add(time.Second))))
	earlier.Open = make([]cell, len(vmColumns))
	return earlier
}
