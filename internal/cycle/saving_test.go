package cycle

import (
	"math"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// reboot is someone else giving a guest a size.
func (g *guest) reboot(size resources.Size) {
	g.Size, g.Requested = size, size
	g.boots++
}

func TestAShrinkThroughGitCountsFromTheSizeAtFirstSight(t *testing.T) {
	w := newWorld(t)
	w.cluster.Spec.Mode = v1alpha1.ModeRecommend
	w.guest("web").reboot(large)
	w.guest("web").Overcommit.CPU = 0.9
	w.interval(func(next *tuner.Config) { next.VMs["web"] = oneCore })
	want := record.Saving{
		Guests: resources.Size{CPU: 1000, Memory: 3072}, Scheduler: resources.Size{CPU: 100, Memory: 3072},
	}
	if got := w.report.Totals(); got.Possible != want || got.Made != (record.Saving{}) {
		t.Errorf("with the advice: %+v", got)
	}

	w.guest("web").reboot(oneCore)
	for range 40 {
		w.interval(nil)
	}
	if got := w.report.Totals(); got.Made != want || got.Possible != (record.Saving{}) {
		t.Errorf("after the reboot: %+v", got)
	}
	if saved := w.record.Savings; math.Abs(saved.CoreHours-1) > 0.05 || math.Abs(saved.GiBHours-3) > 0.15 {
		t.Errorf("an hour saved %+v", saved)
	}
	if original := w.record.VMs["web"].Original; original != nil {
		t.Errorf("a restore would go back to %v", original)
	}
}

func TestWhatOthersAddIsNoLossAndAReplicaThatTheyStopNoSaving(t *testing.T) {
	w := newWorld(t)
	w.addGuest("db", "db-1", small, 512)
	w.interval(nil)
	w.guest("web").reboot(large)
	w.guests = w.guests[:2]
	w.interval(nil)
	w.interval(nil)
	if made := w.report.Totals().Made; made != (record.Saving{}) || w.record.Savings != (record.Savings{}) {
		t.Errorf("saved %+v, and so far %+v", made, w.record.Savings)
	}
}

func TestAShrinkThroughGitStillCountsOnceCoTunerHasChangedTheVM(t *testing.T) {
	w := newWorld(t)
	w.guest("web").reboot(large)
	w.interval(nil)
	w.guest("web").reboot(small)
	w.interval(nil)
	w.interval(func(next *tuner.Config) { next.VMs["web"] = resources.Size{CPU: 2000, Memory: 2048} })
	if web := w.report.VMs[0]; web.Made.Guests != (resources.Size{Memory: 2048}) || web.Original.Size != small {
		t.Errorf("saved %v, and the original is %v", web.Made, web.Original)
	}
}

func TestTheTunerWeighsMemoryByThePrices(t *testing.T) {
	w := newWorld(t)
	w.prices = price.Prices{Core: 10, GiB: 20, Currency: "EUR"}
	w.interval(nil)
	if w.problem.GiBPrice != 2 {
		t.Errorf("a GiB costs %v cores", w.problem.GiBPrice)
	}
}
