package trace

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"cotuner.io/cotuner/internal/cli/manifest"
)

// Sum is the series that adds up all others.
const Sum = "sum"

var seriesHeading = regexp.MustCompile(`(?i)^(series|name|metric|instance|host|pod|vm|service|app|job|code|_field)$`)

// labelColumns returns those that could tell one series from another.
func (t table) labelColumns(taken []int) []int {
	return t.columns(func(column int) bool {
		words := t.holds(column, func(cell string) bool { return cell != "" && !isAmount(cell) && !isTime(cell) })
		return !slices.Contains(taken, column) && (words || t.namesSeries(column)) &&
			t.holds(column, func(cell string) bool { return cell != t.rows[0].cell(column) })
	})
}

func (t table) namesSeries(column int) bool { return seriesHeading.MatchString(t.heading.cell(column)) }

func (r row) series(labels []int) string {
	parts := make([]string, len(labels))
	for i, column := range labels {
		parts[i] = r.cell(column)
	}
	return strings.Join(parts, " ")
}

func (t table) seriesNames(labels []int) string {
	names := map[string]bool{}
	for _, r := range t.rows {
		names[fmt.Sprintf("%.60q", r.series(labels))] = true
	}
	return manifest.Some(slices.Sorted(maps.Keys(names)))
}

func (t table) rowsOf(name string, labels []int) ([]row, error) {
	rows := slices.DeleteFunc(slices.Clone(t.rows), func(r row) bool {
		return r.series(labels) != name && (len(labels) > 0 || !slices.Contains(r.cells, name))
	})
	switch {
	case len(rows) > 0:
		return rows, nil
	case len(labels) == 0:
		return nil, fmt.Errorf("there is no series %q, as the file has only one; leave out --series", name)
	}
	return nil, fmt.Errorf("there is no series %q; give --series one of %s", name, t.seriesNames(labels))
}

func (t table) whichSeries(labels []int) error {
	return fmt.Errorf("which series is the load? Give --series %s to add them up, or one of %s",
		Sum, t.seriesNames(labels))
}

var errNoCommonTimes = errors.New("the series have no times in common to be added up by; give --series the name of one")

// untimed keeps the order of the rows, unless their dates show that the newest is first.
func (t table) untimed(loads []float64, clock, labels []int, options Options) (Trace, error) {
	switch {
	case options.Series == Sum:
		return Trace{}, errNoCommonTimes
	case options.Times != "" && options.Times != IgnoreTimes:
		return Trace{}, errors.New("no column holds times; head one with the word time, or leave out --times")
	case options.Series == "" && options.Times == "" && slices.ContainsFunc(labels, t.namesSeries):
		return Trace{}, fmt.Errorf("which series is the load? Give --series one of %s", t.seriesNames(labels))
	}
	if len(clock) > 0 {
		times, err := t.times(clock, "")
		descending := func(a, b time.Time) int { return b.Compare(a) }
		if err == nil && slices.IsSortedFunc(times, descending) && !times[0].Equal(times[len(times)-1]) {
			slices.Reverse(loads)
		}
	}
	return Trace{Loads: loads}, nil
}

// sample is a row as it was understood.
type sample struct {
	line   int
	at     time.Time
	series string
	load   float64
}

// timed sorts the rows by their times, and makes one load of those that share a time.
func (t table) timed(loads []float64, times []time.Time, labels []int, series string) (Trace, error) {
	if series == "" && slices.ContainsFunc(labels, t.namesSeries) {
		return Trace{}, t.whichSeries(labels)
	}
	samples := make([]sample, len(t.rows))
	for i, r := range t.rows {
		samples[i] = sample{line: r.line, at: times[i], series: r.series(labels), load: loads[i]}
	}
	slices.SortStableFunc(samples, func(a, b sample) int {
		if order := a.at.Compare(b.at); order != 0 {
			return order
		}
		return strings.Compare(a.series, b.series)
	})
	trace, shared := Trace{Loads: []float64{samples[0].load}, Times: []time.Time{samples[0].at}}, 0
	for i, s := range samples[1:] {
		switch before := samples[i]; {
		case !s.at.Equal(before.at):
			trace.Loads, trace.Times = append(trace.Loads, s.load), append(trace.Times, s.at)
		case s.series != before.series && series != Sum:
			return Trace{}, t.whichSeries(labels)
		case s.series != before.series || series == Sum && len(labels) == 0:
			trace.Loads[len(trace.Loads)-1] += s.load
			shared++
		// Two exports that overlap repeat some rows, but not most.
		case s.load != before.load || i+1-shared > 2*len(trace.Loads):
			return Trace{}, fmt.Errorf("why do lines %d and %d have the same time? "+
				"Give --series %s to add such rows up, or --times %s to play one row an interval. "+
				"If the clocks went back, save the times in UTC",
				before.line, s.line, Sum, IgnoreTimes)
		}
	}
	return trace, trace.check(series == Sum && len(labels) > 0 && 2*shared < len(trace.Loads))
}

func (t Trace) check(staggered bool) error {
	const longest = 10 * 365 * 24 * time.Hour
	switch first, last := t.Times[0], t.Times[len(t.Times)-1]; {
	case staggered:
		return errNoCommonTimes
	case slices.Max(t.Loads) > MaxLoad:
		return fmt.Errorf("the series add up to more than %.0f; give --series the name of one", MaxLoad)
	case last.Sub(first) > longest:
		return fmt.Errorf("the times run from %s to %s; correct them, or give --times %s",
			first.Format(time.DateOnly), last.Format(time.DateOnly), IgnoreTimes)
	}
	return nil
}
