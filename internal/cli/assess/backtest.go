package assess

import (
	"context"
	"math"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/internal/tuner/week"
)

// BackTest plays the last week under the advice of a week ago, which knew nothing of it.
type BackTest struct {
	Recommended v1alpha1.Size `json:"recommended"`
	Outcome

	advised resources.Size
}

// Outcome is how a week would have gone.
type Outcome struct {
	// Saving is for the week, not for a month.
	Saving float64 `json:"saving"`
	// Days counts those with any measurement.
	Days int `json:"days"`
	// Short is at the advised size, and ShortAnyway at the size that the VM really had.
	Short       ShortDays `json:"shortDays"`
	ShortAnyway ShortDays `json:"shortDaysAnyway"`
}

// ShortDays counts the days on which use reached the size, however briefly.
type ShortDays struct {
	CPU    int `json:"cpu"`
	Memory int `json:"memory"`
}

func (d ShortDays) plus(other ShortDays) ShortDays {
	return ShortDays{CPU: d.CPU + other.CPU, Memory: d.Memory + other.Memory}
}

// note makes one day short of what an hour of it was.
func (d *ShortDays) note(h history.VMHour, size resources.Size) {
	// Use cannot be measured above the size, and seldom quite at it.
	const full = 0.995
	if h.PeakCPU/machinesIn(h) >= full*float64(size.CPU) {
		d.CPU = 1
	}
	if h.Memory >= full*float64(size.Memory) {
		d.Memory = 1
	}
}

// BackTestTotal adds up the back-tests of some VMs.
type BackTestTotal struct {
	VMs int `json:"vms"`
	Outcome
}

func (t *BackTestTotal) add(test *BackTest) {
	if test == nil {
		return
	}
	t.VMs++
	t.Saving = price.Round(t.Saving + test.Saving)
	t.Days += test.Days
	t.Short = t.Short.plus(test.Short)
	t.ShortAnyway = t.ShortAnyway.plus(test.ShortAnyway)
}

// backTest returns nil if too little was known a week ago.
func (a Assessor) backTest(ctx context.Context, s *subject, hours []history.VMHour) (*BackTest, error) {
	then := a.Now.Add(-week.Length)
	given, err := a.advise(ctx, s, question{machines: s.Machines, past: *s.past.Until(then), now: then})
	if err != nil || !given.need.Until.IsZero() {
		return nil, err
	}
	size, advised := given.Size(), *given.State.Recommended
	test := &BackTest{Recommended: advised.Quantities(), advised: advised}
	// The week begins with the hour that the advice was given in, and leaves out the present one.
	played := hours[len(hours)-1-hoursInWeek : len(hours)-1]
	for day := range daysInWeek {
		var short, anyway ShortDays
		var measured int
		for _, h := range played[day*hoursInDay:][:hoursInDay] {
			if math.IsNaN(h.CPU) && math.IsNaN(h.Memory) {
				continue
			}
			had := resources.Size{CPU: sizeThen(h.HadCPU, size.CPU), Memory: sizeThen(h.HadMemory, size.Memory)}
			would := advised
			if advised == size {
				would = had
			}
			measured = 1
			test.Saving += a.Prices.Monthly(had.Minus(would)) * machinesIn(h) / price.HoursPerMonth
			short.note(h, would)
			anyway.note(h, had)
		}
		test.Days += measured
		test.Short, test.ShortAnyway = test.Short.plus(short), test.ShortAnyway.plus(anyway)
	}
	test.Saving = price.Round(test.Saving)
	return test, nil
}

// sizeThen takes an amount from the history for the present one, unless they differ by more than its precision and
// what a guest's kernel keeps.
func sizeThen(recorded float64, present int64) int64 {
	const same = 0.06
	if math.Abs(recorded-float64(present)) > same*float64(present) {
		return int64(math.Round(recorded))
	}
	return present
}
