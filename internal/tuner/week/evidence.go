package week

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// evidence says what a size rests on, as in "memory peak 26Gi, nightly at 01:00, over 21 days".
func (s *vmHistory) evidence(cpu cpuPlan, memory memoryPlan, measured time.Duration) string {
	const noticeablyMore = 1.05
	var parts []string
	if peak := highest(cpu.hourly); peak > 0 {
		parts = append(parts, fmt.Sprintf("CPU peak %s cores%s", figure(peak/1000), s.when(cpu.hourly)))
	}
	if peak := highest(memory.hourly); peak > 0 {
		parts = append(parts, "memory peak "+amount(peak)+s.when(memory.hourly))
	}
	if len(parts) == 0 {
		return ""
	}
	if measured > 0 {
		parts[len(parts)-1] += ", over " + Span(measured)
	}
	if highest(cpu.hourly) > noticeablyMore*float64(s.vm.CPU.Ceil(roundCPU(cpu.size))) {
		parts = append(parts, "a CPU peak that is rare or can wait is not planned for")
	}
	if memory.surges {
		parts = append(parts, "memory has room for twice the load")
	}
	if memory.rising {
		parts = append(parts, "memory use keeps rising, as in a leak")
	}
	if memory.had > noticeablyMore*memory.cache {
		parts = append(parts, fmt.Sprintf("page cache is given back in steps: this one keeps %s of %s",
			amount(memory.cache), amount(memory.had)))
	} else if memory.had > 0 {
		parts = append(parts, fmt.Sprintf("its %s of page cache is kept", amount(memory.had)))
	}
	return strings.Join(parts, "; ")
}

// when says at what times a series comes near its peak. It is empty for one that is there most of the time.
func (s *vmHistory) when(hourly []float64) string {
	const near, mostDays = 0.9, 0.7
	peak := highest(hourly)
	zone := cmp.Or(s.problem.Zone, time.UTC)
	if quantile(hourly, 0.5) >= near*peak {
		return ""
	}
	// Each hour near the peak adds its share of it.
	var daily [hoursInDay]float64
	var weekly [hoursInWeek]float64
	var top time.Time
	for i, level := range hourly {
		at := s.first.Add(time.Duration(i) * time.Hour).In(zone)
		if level == peak {
			top = at
		}
		if level >= near*peak {
			daily[at.Hour()] += level / peak
			weekly[int(at.Weekday())*hoursInDay+at.Hour()] += level / peak
		}
	}

	const dusk, dawn = 22, 5
	if hour := commonest(daily[:]); daily[hour] > 1 && daily[hour] >= mostDays*float64(len(hourly))/hoursInDay {
		if hour >= dusk || hour <= dawn {
			return fmt.Sprintf(", nightly at %02d:00", hour)
		}
		return fmt.Sprintf(", daily at %02d:00", hour)
	} else if daily[hour] > float64(2*len(hourly)/hoursInWeek+1) {
		return fmt.Sprintf(", on busy days at %02d:00", hour)
	}
	if hour := commonest(weekly[:]); weekly[hour] > 1 {
		return fmt.Sprintf(", on %ss at %02d:00", time.Weekday(hour/hoursInDay), hour%hoursInDay)
	}
	return top.Format(", on 2 Jan at 15:00")
}

// commonest is the first index whose weight is about the highest, so a job is dated by its start.
func commonest(weights []float64) int {
	most := slices.Max(weights)
	return slices.IndexFunc(weights, func(weight float64) bool { return weight >= 0.985*most })
}

// figure keeps two digits, or all that are before the point.
func figure(v float64) string {
	if v >= 10 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.2g", v)
}

func amount(mebibytes float64) string { return figure(mebibytes/1024) + "Gi" }

// Span writes a length of history in whole days or hours.
func Span(length time.Duration) string {
	count := length.Round(time.Hour).Hours()
	unit := "hour"
	if count >= 2*hoursInDay {
		count = math.Floor((count + 1) / hoursInDay)
		unit = "day"
	}
	if count != 1 {
		unit += "s"
	}
	return fmt.Sprintf("%.0f %s", count, unit)
}
