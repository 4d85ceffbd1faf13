package week_test

import (
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/week"
)

func TestUntilSaysWhenEnoughWillBeKnown(t *testing.T) {
	noUsage := func(m *moment) { m.noUsage = m.day() >= 2 && m.day() < 6 }
	noLoad := func(m *moment) { m.noSample = m.day() < 8 }
	for _, c := range []struct {
		name                 string
		age, required, known time.Duration
		goal                 tuner.Goal
		plants               []plant
		// wait is zero if enough is known.
		wait time.Duration
	}{
		{name: "a new VM", required: 7 * day, wait: 7 * day},
		{name: "three days", age: 3 * day, required: 7 * day, known: 3 * day, wait: 4 * day},
		{name: "an hour short", age: 167 * time.Hour, required: 7 * day, known: 167 * time.Hour, wait: time.Hour},
		{name: "just enough", age: 7 * day, required: 7 * day, known: 7 * day},
		{name: "a longer requirement", age: 10 * day, required: 14 * day, known: 10 * day, wait: 4 * day},
		{name: "all that is kept", age: 40 * day, required: 35 * day, known: 35 * day},
		{name: "a gap in use", age: 10 * day, required: 7 * day, plants: []plant{noUsage}, known: 6 * day, wait: day},
		{name: "a new SLO", age: 10 * day, required: 7 * day, plants: []plant{noLoad}, known: 2 * day, wait: 5 * day},
		{name: "a new SLO that does not count", age: 10 * day, required: 7 * day, plants: []plant{noLoad},
			goal: tuner.Utilization, known: 10 * day},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newShop(c.age, c.plants...)
			if s.problem.RequiredHistory = c.required; c.goal != "" {
				s.problem.Goal = c.goal
			}
			need := s.need(t)
			if need.Known != c.known {
				t.Errorf("%v is known, want %v", need.Known, c.known)
			}
			switch late := need.Until.Sub(start.Add(c.age + c.wait)); {
			case c.wait == 0 && !need.Until.IsZero():
				t.Errorf("Until is %v, want zero", need.Until)
			case c.wait > 0 && (late < 0 || late > time.Hour):
				t.Errorf("Until is %v, want the hour after %v", need.Until, start.Add(c.age+c.wait))
			}
		})
	}
}

func TestWithNoRequiredHistoryThePlanStartsAfterADay(t *testing.T) {
	for age, planned := range map[time.Duration]bool{23 * time.Hour: false, day: true} {
		s := newShop(age)
		s.problem.RequiredHistory = 0
		if plan := s.review(); (plan != nil) != planned || planned && !plan["web"].Until.IsZero() {
			t.Errorf("after %v, the need is %+v", age, plan["web"])
		}
	}
}

func TestWeeksOfCPUDoNotVouchForMemoryThatWasJustFirstMeasured(t *testing.T) {
	eachKind(t, func(t *testing.T, need func(*shop) week.Need) {
		got := need(newShop(14*day, func(m *moment) { m.noMemory = m.age < 14*day-3*time.Hour }))
		if got.Until.IsZero() || got.Known > 3*time.Hour {
			t.Errorf("%v are known, and savings wait until %v", got.Known, got.Until)
		}
	})
}

func TestMemoryThatIsNoLongerMeasuredIsKeptWhileCPUIsSaved(t *testing.T) {
	eachKind(t, func(t *testing.T, need func(*shop) week.Need) {
		got := need(newShop(14*day, func(m *moment) { m.noMemory = m.age > 2*day }))
		if !got.Until.IsZero() || got.Size.Memory != 32<<10 || got.Size.CPU >= 8000 {
			t.Errorf("the size is %v, and savings wait until %v", got.Size, got.Until)
		}
	})
}
