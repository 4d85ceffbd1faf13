package history_test

import (
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner/history"
)

func TestAnHourIsRetunedIfParametersChangedOrMayHave(t *testing.T) {
	for _, c := range []struct {
		name          string
		before, after []int64
		want          bool
	}{
		{"the same values", []int64{200, 1}, []int64{200, 1}, false},
		{"no parameters", []int64{}, []int64{}, false},
		{"a past with unknown values", nil, nil, false},
		{"another value", []int64{200, 1}, []int64{200, 2}, true},
		{"the first known values", nil, []int64{200, 1}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			var app history.App
			for i, values := range [][]int64{c.before, c.after, c.after} {
				reading := served(at(time.Duration(i+1)*time.Hour), 100)
				reading.Values = values
				app.Observe(reading, time.Hour)
			}
			now := at(3 * time.Hour)
			if got := hourFrom(t, app.Hours(now), now, at(time.Hour)).Retuned; got != c.want {
				t.Errorf("Retuned is %t, want %t", got, c.want)
			}
			if hourFrom(t, app.Hours(now), now, at(2*time.Hour)).Retuned {
				t.Error("the hour after is retuned too")
			}
		})
	}
}
