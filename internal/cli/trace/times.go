package trace

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// IgnoreTimes plays one row an interval, whatever its time.
const IgnoreTimes = "ignore"

const dayFirst, monthFirst, yearFirst = "day-first", "month-first", "year-first"

// TimeForms are the ways to read a file's times.
var TimeForms = []string{dayFirst, monthFirst, yearFirst, "seconds", "minutes", "hours", "days", IgnoreTimes}

const (
	day   = 24 * time.Hour
	month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`
)

var (
	units = map[string]time.Duration{
		"seconds": time.Second, "minutes": time.Minute, "hours": time.Hour, "days": day,
	}
	// monday is when times with no date begin.
	monday = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)

	timeHeading = regexp.MustCompile(`(?i)^(t|ts|(unix|elapsed|start)?[ _@]?(time([ _]?stamp)?|date([ _/]?time)?|epoch)` +
		`([ _]\(?(s|ms|utc)\)?)?|elapsed|(second|minute|hour|day)s?)$`)
	dateShape = regexp.MustCompile(`(?i)^([a-z]+,? )?(\d{1,4}[-/.] ?\d\d?[-/.] ?\d{2,4}|\d{4}[-/.]\d\d?[-/.]\d|` +
		`\d\d?[-./ ]+` + month + `[-/, ]+\d\d|` + month + ` \d\d?,? \d{4}|\d\d?/\d\d? \d\d?:\d\d|\d{8}T\d{4})`)
	clockShape = regexp.MustCompile(`^\d\d?:\d\d`)
	// unixShape has ten digits for seconds, and three more for each finer unit.
	unixShape = regexp.MustCompile(`^(\d{10})((?:\d{3}){0,3})(?:[.,](\d+))?$`)
	// stamp is a date, a time of day, AM or PM, and an offset, of which any may be missing.
	stamp = regexp.MustCompile(`(?i)^(.*?)(?:[T ,@:]+|^)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AP]M)? ?` +
		`(?:Z|UTC|GMT)?(?:([-+]\d\d):?(\d\d)?(?: [A-Z]+)?)?$`)
	dotted     = regexp.MustCompile(`^\d\d?[.]`)
	weekday    = regexp.MustCompile(`(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? `)
	separators = regexp.MustCompile(`[-/., ]+`)
)

// isTime is true of all that is meant as a time, even if it cannot be read.
func isTime(cell string) bool {
	return !isGrouped(cell) && dateShape.MatchString(cell) ||
		clockShape.MatchString(cell) || unixShape.MatchString(cell)
}

// timeColumns returns a column of times, or one of dates and one of times of day, or none.
func (t table) timeColumns() []int {
	first := t.rows[0]
	found := t.columns(func(column int) bool { return isTime(first.cell(column)) })
	clock := slices.IndexFunc(first.cells, clockShape.MatchString)
	for _, column := range found {
		if cell := first.cell(column); clock >= 0 && dateShape.MatchString(cell) && !strings.Contains(cell, ":") {
			return []int{column, clock}
		}
	}
	if len(found) == 0 {
		found = t.columns(func(column int) bool { return timeHeading.MatchString(t.heading.cell(column)) })
	}
	return found[:min(len(found), 1)]
}

// times returns the time of each row. One that names no zone is in UTC.
func (t table) times(columns []int, form string) ([]time.Time, error) {
	switch first := t.rows[0].cell(columns[0]); {
	case unixShape.MatchString(first):
		return t.parseTimes(columns, parseUnix)
	case !isTime(first) && isAmount(first):
		return t.elapsed(columns, form)
	case clockShape.MatchString(first):
		return t.timesOfDay(columns)
	}
	byDay, dayErr := t.parseTimes(columns, stampParser("2 1 2006", "2 1 06"))
	byYear, yearErr := t.parseTimes(columns, stampParser("06 1 2"))
	if form == yearFirst {
		return byYear, yearErr
	}
	if form == "" && yearErr == nil && dayErr == nil && span(byYear) < span(byDay) {
		return nil, fmt.Errorf("line %d: does %.40q begin with the year? Give --times %s, %s or %s", t.rows[0].line,
			t.rows[0].cell(columns[0]), yearFirst, dayFirst, monthFirst)
	}
	// No country writes the month first and then a dot.
	if form == dayFirst || form == "" && dotted.MatchString(t.rows[0].cell(columns[0])) {
		return byDay, dayErr
	}
	byMonth, monthErr := t.parseTimes(columns, stampParser("1 2 2006", "1 2 06"))
	if form == monthFirst || len(byMonth) > len(byDay) {
		return byMonth, monthErr
	}
	for i := 0; dayErr == nil && monthErr == nil && i < len(t.rows); i++ {
		if r := t.rows[i]; !byDay[i].Equal(byMonth[i]) {
			return nil, fmt.Errorf("line %d: is %.40q on %s or on %s? Give --times %s or --times %s", r.line,
				r.cell(columns[0]), byDay[i].Format("2 January"), byMonth[i].Format("2 January"), dayFirst, monthFirst)
		}
	}
	return byDay, dayErr
}

func span(times []time.Time) time.Duration {
	return slices.MaxFunc(times, time.Time.Compare).Sub(slices.MinFunc(times, time.Time.Compare))
}

// parseTimes returns the times up to the first row that has none.
func (t table) parseTimes(columns []int, parse func(string) (time.Time, bool)) ([]time.Time, error) {
	times := make([]time.Time, 0, len(t.rows))
	for _, r := range t.rows {
		text := r.series(columns)
		at, valid := parse(strings.Join(strings.Fields(text), " "))
		if !valid {
			return times, fmt.Errorf("line %d: %.40q is not a time; write it as 2026-03-02 09:00:00, "+
				"or give --times %s to play one row an interval", r.line, text, IgnoreTimes)
		}
		times = append(times, at)
	}
	return times, nil
}

func parseUnix(text string) (time.Time, bool) {
	parts := unixShape.FindStringSubmatch(text)
	if parts == nil {
		return time.Time{}, false
	}
	since, err := time.ParseDuration(parts[1] + "." + parts[2] + parts[3] + "0s")
	return time.Unix(0, 0).UTC().Add(since), err == nil
}

// stampParser reads dates that leave no doubt, and those of the given layouts, with or without a time of day.
func stampParser(numeric ...string) func(string) (time.Time, bool) {
	layouts := slices.Concat([]string{"2006 1 2"}, numeric,
		[]string{"2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2 Jan 06"})
	return func(text string) (time.Time, bool) {
		date, since, valid := cutClock(text)
		date = separators.ReplaceAllString(weekday.ReplaceAllString(date, ""), " ")
		for _, layout := range layouts {
			if midnight, err := time.Parse(layout, strings.TrimSpace(date)); err == nil {
				return midnight.Add(since), valid
			}
		}
		return time.Time{}, false
	}
}

// cutClock takes the time of day off a text, as the time since that date's midnight in UTC.
func cutClock(text string) (date string, since time.Duration, valid bool) {
	parts := stamp.FindStringSubmatch(text)
	if parts == nil {
		return text, 0, true
	}
	clock, half := parts[2], strings.ToUpper(parts[3])
	if strings.Count(clock, ":") == 1 {
		clock += ":00"
	}
	layout := "15:04:05"
	if half != "" {
		layout = "3:04:05PM"
	}
	zone := "+0000"
	if parts[4] != "" {
		zone = (parts[4] + parts[5] + "00")[:len(zone)]
	}
	at, err := time.Parse("2006 "+layout+"-0700", "2001 "+clock+half+zone)
	return parts[1], at.Sub(monday), err == nil
}

// timesOfDay reads times with no date. A long step back is taken for midnight, and a short one is refused.
func (t table) timesOfDay(columns []int) ([]time.Time, error) {
	times, err := t.parseTimes(columns, func(text string) (time.Time, bool) {
		date, since, valid := cutClock(text)
		return monday.Add(since), valid && date == ""
	})
	var days time.Duration
	for i := 1; i < len(times) && err == nil; i++ {
		switch back := times[i-1].Sub(times[i].Add(days)); {
		case back >= day/2:
			days += day
		case back > 0:
			return nil, fmt.Errorf("line %d: is %.40q earlier than the row above, or on the next day? "+
				"Add the dates, or give --times %s to play one row an interval",
				t.rows[i].line, t.rows[i].cell(columns[0]), IgnoreTimes)
		}
		times[i] = times[i].Add(days)
	}
	return times, err
}

// elapsed reads plain numbers, in the unit that the form or else the heading names.
func (t table) elapsed(columns []int, form string) ([]time.Time, error) {
	heading := strings.ToLower(t.heading.cell(columns[0]))
	unit, known := units[form]
	if !known {
		unit, known = units[strings.TrimSuffix(heading, "s")+"s"]
	}
	if !known {
		return nil, fmt.Errorf("line %d: what does the time %.40q count? Give --times seconds, minutes, hours or days, "+
			"or --times %s to play one row an interval", t.rows[0].line, t.rows[0].cell(columns[0]), IgnoreTimes)
	}
	return t.parseTimes(columns, func(text string) (time.Time, bool) {
		count, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
		// Spreadsheets count days from 1900, which puts this one on a Monday.
		const sheetMonday = 36892
		if unit == day && count >= sheetMonday {
			count -= sheetMonday
		}
		since := count * float64(unit)
		valid := err == nil && math.Abs(since) < math.MaxInt64/2
		return monday.Add(time.Duration(since)).Round(time.Second / 10), valid
	})
}
