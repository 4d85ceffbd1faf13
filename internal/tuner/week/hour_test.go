package week_test

import (
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner/week"
)

func TestTheSizeIsTheSameAtAnyHour(t *testing.T) {
	for name, plants := range map[string][]plant{
		"requests alone": nil,
		"a nightly job":  {nightlyJob(6000, 10<<10)},
		"quiet weekends": {func(m *moment) {
			if m.day()%7 >= 5 {
				m.load /= 2
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(t *testing.T, need func(*shop) week.Need) {
				want := need(newShop(19*day, plants...)).Size
				for hour := range time.Duration(24) {
					if got := need(newShop(19*day+hour*time.Hour+step, plants...)).Size; got != want {
						t.Errorf("the size is %v at %02d:30, and %v at midnight", got, hour, want)
					}
				}
			})
		})
	}
}

func TestTheCPUForTheHourIsThereBeforeThePeak(t *testing.T) {
	const nightCPU = baseCPU + cpuPerLoad*nightLoad
	eachKind(t, func(t *testing.T, need func(*shop) week.Need) {
		cpuAt := func(hour time.Duration) int64 {
			return need(newShop(14*day+hour*time.Hour, nightlyJob(6000, 0))).HourCPU
		}
		wantBetween(t, "the CPU an hour before the job", cpuAt(0), 6000, 12000)
		wantBetween(t, "the CPU after the job", cpuAt(4), nightCPU, 0.75*peakCPU)
		wantBetween(t, "the CPU before the day's peak", cpuAt(13), peakCPU, 2*peakCPU)
	})
}
