package week_test

import (
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner/week"
)

// jobShop has a nightly job, and is seen at an hour of the day.
func jobShop(hour time.Duration) *shop { return newShop(14*day+hour*time.Hour, nightlyJob(3000, 4000)) }

func TestUsualTellsAJobFromRequests(t *testing.T) {
	usual := jobShop(3).need(t).Usual
	for _, c := range []struct {
		name              string
		load, cpu, memory float64
		job               bool
	}{
		{name: "the night's load", load: nightLoad},
		{name: "twice the highest load", load: 2 * peakLoad},
		{name: "a little noise", load: nightLoad, cpu: 150, memory: 100},
		{name: "a job that computes", load: nightLoad, cpu: 1000, job: true},
		{name: "a job that takes memory", load: nightLoad, memory: 1000, job: true},
	} {
		cpu, memory := baseCPU+cpuPerLoad*c.load+c.cpu, baseMemory+memoryPerLoad*c.load+c.memory
		if got := usual.Job(cpu, memory, c.load, 1); got != c.job {
			t.Errorf("%s: Job is %t, want %t, by %+v", c.name, got, c.job, usual)
		}
	}
}

func TestUsualKnowsTheHourOfAJob(t *testing.T) {
	eachKind(t, func(t *testing.T, need func(*shop) week.Need) {
		for hour, want := range map[time.Duration]bool{0: false, 1: true, 2: false, 4: false} {
			if got := need(jobShop(hour)).Usual; got.JobHour != want {
				t.Errorf("at %02d:00, JobHour should be %t in %+v", hour, want, got)
			}
		}
	})
}

func TestUsualComparesALoadWithTheSameHourOfOtherDays(t *testing.T) {
	for _, c := range []struct {
		name              string
		hour              time.Duration
		load              float64
		busier, collapsed bool
	}{
		{name: "an ordinary night", hour: 3, load: 1.1 * nightLoad},
		{name: "a busy night", hour: 3, load: 3 * nightLoad, busier: true},
		{name: "a night with no traffic", hour: 3, load: 0, collapsed: true},
		{name: "an ordinary afternoon", hour: 14, load: 1.1 * peakLoad},
		{name: "a quiet afternoon", hour: 14, load: peakLoad / 2},
		{name: "a busy afternoon", hour: 14, load: 1.6 * peakLoad, busier: true},
		{name: "an afternoon with less than a night's load", hour: 14, load: 0.8 * nightLoad, collapsed: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := jobShop(c.hour).need(t).Usual
			if u.Busier(c.load) != c.busier || u.Collapsed(c.load) != c.collapsed {
				t.Errorf("by load, Busier is %t and Collapsed %t, by %+v", u.Busier(c.load), u.Collapsed(c.load), u)
			}
			u, cpu := jobShop(c.hour).withoutApp().need(t).Usual, baseCPU+cpuPerLoad*c.load
			if u.BusierCPU(cpu) != c.busier || u.Collapsed(cpu) != c.collapsed {
				t.Errorf("by CPU, Busier is %t and Collapsed %t, by %+v", u.BusierCPU(cpu), u.Collapsed(cpu), u)
			}
		})
	}
}
