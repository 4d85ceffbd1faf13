package history_test

import (
	"math"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner/history"
)

func TestAHistoryThatIsCutOffKnowsNothingLater(t *testing.T) {
	var whole history.VM
	now := at(3 * day)
	whole.Fill([]history.Use{
		use(at(day), 500, 1024), use(at(day+10*time.Minute), 2000, 4096), use(now, 3000, 4096),
	}, now)
	for _, then := range []time.Time{at(day), at(day + 5*time.Minute)} {
		cut := whole.Until(then)
		if _, missing := cut.Missing(then, interval); missing {
			t.Errorf("cut at %s, it lacks something", then)
		}
		wantAbout(t, "the last peak", hourFrom(t, cut.Hours(then), then, at(day-time.Hour)).PeakCPU, 500)
		if later := hourFrom(t, cut.Hours(now), now, at(day)); !math.IsNaN(later.PeakCPU) {
			t.Errorf("cut at %s, it knows %+v", then, later)
		}
	}
	wantAbout(t, "the peak in the original", hourFrom(t, whole.Hours(now), now, at(day)).PeakCPU, 2000)
}
