// Package trace reads a series of loads from a CSV file. Where a file can be read two ways, the error asks which is
// meant and names the flag that answers.
package trace

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/cli/textfile"
)

const (
	maxBytes   = 16 << 20
	maxColumns = 1024
)

// Options are the answers to questions about a file. Each is the flag of its name, and may be empty.
type Options struct {
	// Column is a heading, or a number from 1.
	Column string
	// Series is the name of one, or Sum.
	Series string
	// Times is one of TimeForms, and Decimal one of DecimalMarks.
	Times, Decimal string
}

// Trace is at least one load, in requests per second and oldest first.
type Trace struct {
	Loads []float64
	// Times rise, and are nil for a file that has none.
	Times []time.Time
}

// Read reads a file as a monitoring system or a spreadsheet saves it.
func Read(file io.Reader, options Options) (Trace, error) {
	text, err := textfile.Read(file, maxBytes)
	if err != nil {
		return Trace{}, err
	}
	t, err := readTable(text)
	if err != nil {
		return Trace{}, err
	}
	clock := t.timeColumns()
	column, err := t.loadColumn(options.Column, clock)
	if err != nil {
		return Trace{}, err
	}
	clock = slices.DeleteFunc(clock, func(other int) bool { return other == column })
	labels := t.labelColumns(append([]int{column}, clock...))
	if options.Series != "" && options.Series != Sum {
		if t.rows, err = t.rowsOf(options.Series, labels); err != nil {
			return Trace{}, err
		}
	}
	loads, err := t.loads(column, options.Decimal)
	if err != nil {
		return Trace{}, err
	}
	if options.Times == IgnoreTimes || len(clock) == 0 {
		return t.untimed(loads, clock, labels, options)
	}
	times, err := t.times(clock, options.Times)
	if err != nil {
		return Trace{}, err
	}
	return t.timed(loads, times, labels, options.Series)
}

// rowNumbers is the heading of a column that only counts the rows.
var rowNumbers = regexp.MustCompile(`(?i)^(index|id|#|no\.?|row|interval|unnamed: 0|)$`)

func (t table) loadColumn(name string, clock []int) (int, error) {
	if name != "" {
		named := func(cell string) bool { return strings.EqualFold(cell, name) }
		if index := slices.IndexFunc(t.heading.cells, named); index >= 0 {
			return index, nil
		}
		if number, err := strconv.Atoi(name); err == nil && 1 <= number && number <= t.width() {
			return number - 1, nil
		}
		return 0, fmt.Errorf("there is no column %q; give --column a number from 1 to %d, or one of the headings %q",
			name, t.width(), t.heading.cells)
	}
	found := t.columns(func(column int) bool { return !slices.Contains(clock, column) && t.holds(column, isAmount) })
	if counts := slices.IndexFunc(found, t.countsRows); counts >= 0 && len(found) > 1 {
		found = slices.Delete(found, counts, counts+1)
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case t.width() == 1:
		return 0, nil
	case len(found) == 0:
		return 0, fmt.Errorf("line %d holds no load; write numbers beside the times, or give --column", t.rows[0].line)
	}
	var names []string
	for _, column := range found {
		name := strconv.Itoa(column + 1)
		if heading := t.heading.cell(column); heading != "" {
			name += fmt.Sprintf(" (%.40s)", heading)
		}
		names = append(names, name)
	}
	return 0, fmt.Errorf("which column is the load? Give --column the number or heading of one of %s",
		manifest.Some(names))
}

func (t table) countsRows(column int) bool {
	return column < len(t.heading.cells) && rowNumbers.MatchString(t.heading.cells[column]) &&
		!t.holds(column, func(cell string) bool { return strings.Trim(cell, "0123456789") != "" })
}
