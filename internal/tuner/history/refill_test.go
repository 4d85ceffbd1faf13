package history_test

import "testing"

func TestHoursThatAWrongClockDroppedAreAskedForAgain(t *testing.T) {
	for name, years := range map[string]int{"a year ahead": 1, "a year behind": -1} {
		t.Run(name, func(t *testing.T) {
			state := steady(at(3 * week))
			vm, wrong, now := state.VM("web"), at(3*week).AddDate(years, 0, 0), at(3*week+2*interval)
			if _, missing := vm.Missing(wrong, interval); missing {
				vm.Fill(nil, wrong)
			}
			vm.Observe(use(wrong, 1000, 2048), interval)

			vm.Observe(use(now, 1000, 2048), interval)
			known, _ := knownHours(state, now)
			if from, missing := vm.Missing(now, interval); known < 3*7*24 && (!missing || from.After(midnight)) {
				t.Errorf("%d hours of three weeks are left, and Missing gives %v, %t", known, from, missing)
			}
		})
	}
}
