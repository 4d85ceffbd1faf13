package sim

import (
	"math"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/resources"
)

func TestCurvesRepeatBeforeTheEpochAsAfter(t *testing.T) {
	for name, curve := range map[string]Curve{
		"wave": Wave(10, 100), "steps": Steps(8*time.Hour, 1, 2, 3), "workweek": Workweek(100),
		"nightly": Flat(1).Times(3, Every(Day, 2*time.Hour, time.Hour)),
	} {
		for at := time.Duration(0); at < Week; at += 25 * time.Minute {
			if now, before := curve(at), curve(at-2*Week); math.Abs(now-before) > 1e-9 {
				t.Fatalf("%s is %v at %v, and %v two weeks before", name, now, at, before)
			}
		}
	}
}

func TestWorkweekRestsAtNightAndAtTheWeekend(t *testing.T) {
	load := Workweek(100)
	for at, want := range map[time.Duration]float64{
		3 * time.Hour: 6, 10 * time.Hour: 100, 4*Day + 10*time.Hour: 100, 5*Day + 10*time.Hour: 25, -14 * time.Hour: 25,
		8*time.Hour + 30*time.Minute: 75,
	} {
		if got := load(at); math.Abs(got-want) > 1e-9 {
			t.Errorf("load at %v = %v, want %v", at, got, want)
		}
	}
}

func TestRandomScheduleHoldsInItsShareOfThePieces(t *testing.T) {
	slow, held := AtRandom(1, 0.1, time.Minute), 0
	for at := -Day; at < Day; at += time.Minute {
		if slow(at) != slow(at+59*time.Second) {
			t.Fatalf("it changes within the piece at %v", at)
		}
		if slow(at) {
			held++
		}
	}
	if held < 240 || held > 340 {
		t.Errorf("it holds in %d of 2880 pieces", held)
	}
}

func TestVariedLoadStaysWithinItsShare(t *testing.T) {
	load, low, high := Flat(100).Varied(1, 0.1), 100.0, 100.0
	for at := -Week; at < Week; at += 10 * time.Minute {
		low, high = min(low, load(at)), max(high, load(at))
	}
	if low < 81 || low > 90 || high < 110 || high > 121 {
		t.Errorf("the load runs from %v to %v", low, high)
	}
}

func TestKubeVirtGrowsLiveToFourTimesItsBootSizeOrToWhatWasStated(t *testing.T) {
	size := resources.Size{CPU: 2000, Memory: 3072}
	boot := Boot{Size: resources.Size{CPU: 1000, Memory: 1024}}
	want := resources.Span{
		Floor: resources.Size{CPU: 2000, Memory: 1024}, Ceiling: resources.Size{CPU: 4000, Memory: 4096},
	}
	if got := KubeVirt.Limits(size, boot).Live; got != want {
		t.Errorf("live limits = %v, want %v", got, want)
	}
	boot.Ceiling.CPU, want.Ceiling.CPU = 16000, 16000
	if got := KubeVirt.Limits(size, boot).Live; got != want {
		t.Errorf("with stated sockets, live limits = %v, want %v", got, want)
	}
	if limits := Xen.Limits(size, boot); limits.Live != limits.Restart {
		t.Errorf("Xen needs a restart for some sizes: %v", limits)
	}
}
