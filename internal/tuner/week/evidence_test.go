package week_test

import (
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner/week"
)

func TestEvidenceSaysWhenThePeakComes(t *testing.T) {
	tokyo := time.FixedZone("JST", 9*3600)
	for _, c := range []struct {
		want string
		zone *time.Location
		runs func(day, hour int) bool
	}{
		{want: "nightly at 01:00, ", runs: func(_, hour int) bool { return hour >= 1 && hour <= 3 }},
		{want: "daily at 10:00, ", zone: tokyo, runs: func(_, hour int) bool { return hour == 1 }},
		{want: "on busy days at 18:00, ", runs: func(day, hour int) bool { return day%7 < 3 && hour == 18 }},
		{want: "on Sundays at 04:00, ", runs: func(day, hour int) bool { return day%7 == 6 && hour == 4 }},
		{want: "on 12 Mar at 07:00, ", runs: func(day, hour int) bool { return day == 9 && hour == 7 }},
		{want: "", runs: func(int, int) bool { return true }},
	} {
		t.Run(c.want, func(t *testing.T) {
			s := newShop(21*day, func(m *moment) {
				m.memoryPerLoad = 0
				if c.runs(m.day(), m.hour()) {
					m.memory = 12 << 10
				}
			})
			s.problem.Zone = c.zone
			wantEvidence(t, s.need(t), "memory peak 12Gi, "+c.want+"over 21 days", true)
		})
	}
}

func TestASpanIsInWholeDaysOrHours(t *testing.T) {
	for length, want := range map[time.Duration]string{
		0: "0 hours", time.Hour: "1 hour", 36 * time.Hour: "36 hours", 2 * day: "2 days",
		7*day - time.Hour: "7 days", 7*day + 18*time.Hour: "7 days",
	} {
		if got := week.Span(length); got != want {
			t.Errorf("Span(%v) = %q, want %q", length, got, want)
		}
	}
}
