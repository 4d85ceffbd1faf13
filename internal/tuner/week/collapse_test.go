package week_test

import (
	"fmt"
	"testing"

	"cotuner.io/cotuner/internal/tuner/week"
)

func TestADayOfCollapsedTrafficChangesNoSize(t *testing.T) {
	eachKind(t, func(t *testing.T, need func(*shop) week.Need) {
		for _, idle := range []float64{100, 300, 1000} {
			want := need(newShop(21*day, func(m *moment) { m.cpu = idle })).Size
			// Health checks keep a trickle going.
			for _, left := range []float64{0, 0.001, 0.005, 0.02} {
				got := need(newShop(21*day, func(m *moment) {
					if m.cpu = idle; m.day() >= 20 {
						m.load *= left
					}
				})).Size
				name := fmt.Sprintf("with %vm at rest and %v of the traffic, the ", idle, left)
				wantBetween(t, name+"CPU", got.CPU, float64(want.CPU), float64(want.CPU))
				wantBetween(t, name+"memory", got.Memory, float64(want.Memory), float64(want.Memory))
			}
		}
	})
}
