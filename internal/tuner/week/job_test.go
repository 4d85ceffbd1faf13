package week_test

import (
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner/week"
)

func TestANightlyJobKeepsItsMemory(t *testing.T) {
	const peak = 26 << 10
	eachKind(t, func(t *testing.T, need func(*shop) week.Need) {
		got := need(newShop(21*day, nightlyJob(0, peak-baseMemory-memoryPerLoad*nightLoad)))
		// A job does not surge with the load, so its memory is not doubled.
		wantBetween(t, "the memory", got.Size.Memory, 1.05*peak, 1.65*peak)
		wantBetween(t, "the least memory", got.Least.Memory, peak, float64(got.Size.Memory))
		wantEvidence(t, got, "memory peak 26Gi, nightly at 01:00, over 21 days", true)
		wantEvidence(t, got, "leak", false)
	})
}

func TestANightlyJobKeepsItsCPU(t *testing.T) {
	const job = 6000
	eachKind(t, func(t *testing.T, need func(*shop) week.Need) {
		got := need(newShop(21*day, nightlyJob(job, 0)))
		// A job may be left to take a little longer.
		wantBetween(t, "the CPU", got.Size.CPU, 0.85*job, 1.25*job)
		wantEvidence(t, got, "cores, nightly at 01:00", true)
	})
}

func TestAJobThatRanOnceKeepsItsMemoryForFiveWeeks(t *testing.T) {
	const job = 12 << 10
	once := func(m *moment) {
		if m.day() == 1 {
			nightlyJob(0, job)(m)
		}
	}
	eachKind(t, func(t *testing.T, need func(*shop) week.Need) {
		wantBetween(t, "the memory after 34 days", need(newShop(35*day, once)).Size.Memory, job+baseMemory, 2*job)
		if got, want := need(newShop(37*day, once)).Size, need(newShop(37*day)).Size; got != want {
			t.Errorf("after 36 days the size is %v, want %v as if there had been no job", got, want)
		}
	})
}

func TestALongJobIsNotCountedTwiceWhenParametersChangeAsItStarts(t *testing.T) {
	const job = 8000
	got := newShop(14*day+8*time.Hour, func(m *moment) {
		if m.hour() < 9 {
			m.memory += job
		}
		if m.age < 14*day {
			m.values = []int64{1}
		}
	}).need(t)
	wantBetween(t, "the peak of memory", got.PeakMemory, job+baseMemory, 1.05*(job+peakMemory))
}
