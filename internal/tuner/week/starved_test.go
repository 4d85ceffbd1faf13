package week_test

import (
	"strings"
	"testing"
	"time"
)

func TestAStarvedApplicationIsNamed(t *testing.T) {
	const capacity = 150
	slow := func(m *moment) { m.responseTime = 5 * slo }
	failing := func(m *moment) { m.errorRatio = 0.2 }
	for _, c := range []struct {
		name        string
		from, until time.Duration
		harm        plant
		starved     bool
	}{
		{name: "slow at each peak", until: 15 * day, harm: slow, starved: true},
		{name: "failing at each peak", until: 15 * day, harm: failing, starved: true},
		{name: "an incident of three hours", from: 13*day + 15*time.Hour, until: 13*day + 18*time.Hour, harm: slow},
		{name: "cured two days ago", until: 12 * day, harm: slow},
		{name: "serving more since noon", until: 13*day + 12*time.Hour, harm: slow},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := newShop(14*day, func(m *moment) {
				if m.age >= c.from && m.age < c.until && m.load > capacity {
					m.load = capacity
					c.harm(m)
				}
			}).need(t).Starved
			if c.starved && !strings.HasPrefix(got, "shop missed its SLO in ") || !c.starved && got != "" {
				t.Errorf("Starved is %q; that it names the shop should be %t", got, c.starved)
			}
		})
	}
}

func TestCPUIsSizedForTheLoadThatWasOfferedToAStarvedVM(t *testing.T) {
	const had = 1200
	need := newShop(14*day, func(m *moment) {
		m.size.CPU, m.offered = had, m.load
		if most := float64(had-baseCPU) / cpuPerLoad; m.load > most {
			m.load, m.responseTime = most, 5*slo
		}
	}).need(t)
	wantBetween(t, "the CPU", need.Size.CPU, peakCPU, 1.5*peakCPU)
	wantBetween(t, "the peak load", need.Loads["shop"].Peak, peakLoad, 1.05*peakLoad)
}
