package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func parse(t *testing.T, schedule, zone string) Window {
	t.Helper()
	window, err := Parse(hourly(schedule, zone))
	if err != nil {
		t.Fatal(err)
	}
	return window
}

func instant(t *testing.T, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

// openings lists those after from, up to to.
func openings(window Window, from, to time.Time) []time.Time {
	var all []time.Time
	for at := window.Next(from); !at.After(to); at = window.Next(at) {
		all = append(all, at)
	}
	return all
}

func TestANamedTimeOpensOnceWhenTheClocksShift(t *testing.T) {
	for _, c := range []struct{ schedule, zone, want string }{
		{"30 2 * * 0", "Europe/Berlin", "2027-03-28T03:00:00+02:00"},
		{"30 2 * * 0", "Europe/Berlin", "2027-10-31T02:30:00+02:00"},
		{"15 2 * * 0", "Australia/Lord_Howe", "2027-10-03T02:30:00+11:00"},
		{"45 1 * * 0", "Australia/Lord_Howe", "2027-04-04T01:45:00+11:00"},
		{"0 0 * * 0", "America/Santiago", "2027-09-05T01:00:00-03:00"},
		{"0 12 * * 5", "Pacific/Apia", "2011-12-31T00:00:00+14:00"},
		{"0 12 31 12 *", "Europe/Berlin", "2040-12-31T12:00:00+01:00"},
	} {
		want := instant(t, c.want)
		got := openings(parse(t, c.schedule, c.zone), want.Add(-3*day), want.Add(3*day))
		if !slices.EqualFunc(got, []time.Time{want}, time.Time.Equal) {
			t.Errorf("%s in %s opens at %v, want once at %v", c.schedule, c.zone, got, want)
		}
	}
}

// watchClock finds the openings by reading the zone's clock every quarter of an hour.
func watchClock(zone *time.Location, hours, minutes []int, from, to time.Time) []time.Time {
	const tick = 15 * time.Minute
	read := func(at time.Time) time.Time {
		_, offset := at.In(zone).Zone()
		return at.UTC().Add(time.Duration(offset) * time.Second)
	}
	named := func(reading time.Time) bool {
		return slices.Contains(hours, reading.Hour()) && slices.Contains(minutes, reading.Minute())
	}
	var all []time.Time
	highest := read(from)
	for at := from.Add(tick); !at.After(to); at = at.Add(tick) {
		opens := false
		for highest.Before(read(at)) {
			highest = highest.Add(tick)
			opens = opens || named(highest)
		}
		if len(hours) == 24 {
			opens = named(read(at))
		}
		if opens {
			all = append(all, at)
		}
	}
	return all
}

func TestOpeningsAgreeWithSomeoneWhoWatchesTheClock(t *testing.T) {
	zones := []string{
		"Europe/Berlin", "Europe/Dublin", "America/New_York", "America/St_Johns", "America/Santiago", "America/Havana",
		"Australia/Lord_Howe", "Pacific/Chatham", "Antarctica/Troll", "Africa/Casablanca", "Asia/Kathmandu", "UTC",
	}
	random := rand.New(rand.NewPCG(1, 2))
	list := func(numbers []int) string {
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
	}
	for range 1000 {
		hours := random.Perm(24)[:[]int{1, 6, 12, 23, 24}[random.IntN(5)]]
		minutes := random.Perm(4)[:1+random.IntN(4)]
		for i := range minutes {
			minutes[i] *= 15
		}
		schedule := list(minutes) + " " + list(hours) + " * * *"
		window := parse(t, schedule, zones[random.IntN(len(zones))])
		window.Length = time.Duration(1+random.IntN(180)) * time.Minute

		shift := time.Date(2020, 1, 1+random.IntN(30*365), 0, 0, 0, 0, time.UTC)
		if _, end := shift.In(window.zone).ZoneBounds(); !end.IsZero() && end.Sub(shift) < 366*day {
			shift = end.Truncate(time.Hour)
		}
		from, to := shift.Add(-2*day), shift.Add(2*day)
		want := watchClock(window.zone, hours, minutes, from, to)
		if got := openings(window, from, to); !slices.EqualFunc(got, want, time.Time.Equal) {
			t.Fatalf("%s in %s opens at\n%v, want\n%v", schedule, window.zone, got, want)
		}
		for range 20 {
			now := shift.Add(time.Duration(random.Int64N(int64(6*time.Hour))) - 3*time.Hour)
			covers := func(opening time.Time) bool { return !opening.After(now) && now.Sub(opening) < window.Length }
			if open := slices.ContainsFunc(want, covers); window.Open(now) != open {
				t.Fatalf("%s in %s for %v: open at %v should be %v", schedule, window.zone, window.Length, now, open)
			}
		}
	}
}

func TestSundayIsAlsoSeven(t *testing.T) {
	for weekdays, same := range map[string]string{
		"7": "0", "1,7": "0,1", "5-7": "0,5,6", "0-7": "0-6", "7-7": "0", "1-7/2": "0,1,3,5", "2-7/2": "2,4,6",
		"FRI-7": "0,5,6", "sat-sun": "0,6", "sun-sun": "0", "1-2,6-7": "0,1,2,6", "*/7": "0",
	} {
		from := instant(t, "2030-01-01T00:00:00Z")
		got := openings(parse(t, "7 7 * * "+weekdays, "UTC"), from, from.Add(14*day))
		want := openings(parse(t, "7 7 * * "+same, "UTC"), from, from.Add(14*day))
		if !slices.EqualFunc(got, want, time.Time.Equal) {
			t.Errorf("%s opens at %v, want %v", weekdays, got, want)
		}
	}
	for _, weekdays := range []string{"8", "5-8", "7-1", "8-7", "1-7/0", "-7", "x-7"} {
		if _, err := Parse(hourly("0 3 * * "+weekdays, "UTC")); err == nil {
			t.Errorf("%s is accepted", weekdays)
		}
	}
}

func TestAWindowClosesAfterTheLastOpeningThatOverlaps(t *testing.T) {
	now := instant(t, "2030-01-10T03:10:00Z")
	for schedule, want := range map[string]time.Time{
		"0 3 * * *":    now.Add(50 * time.Minute),
		"0,30 3 * * *": now.Add(80 * time.Minute),
		"0 3-5 * * *":  now.Add(170 * time.Minute),
		"0 * * * *":    now.Add(day + 50*time.Minute),
		"0 4 * * *":    {},
	} {
		if got := parse(t, schedule, "UTC").Closes(now); !got.Equal(want) {
			t.Errorf("%s closes at %v, want %v", schedule, got, want)
		}
	}
}
