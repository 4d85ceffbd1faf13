package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

type row struct {
	line  int
	cells []string
}

func (r row) cell(column int) string {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return ""
}

// table is a file's data, with at least one row. Its heading may be empty.
type table struct {
	heading   row
	rows      []row
	separator rune
}

var summaryRow = regexp.MustCompile(`(?i)^(grand )?(totals?|sum|average|mean):?$`)

func readTable(text string) (table, error) {
	t := table{separator: separatorOf(text)}
	rows, err := split(text, t.separator)
	if err != nil {
		return t, err
	}
	start := dataStart(rows)
	if start < 0 {
		return t, errors.New("no row holds a number; give one load a row, in requests per second")
	}
	if start > 0 {
		t.heading = rows[start-1]
	}
	// Files that were joined repeat their heading.
	t.rows = slices.DeleteFunc(rows[start:], func(r row) bool { return slices.Equal(r.cells, t.heading.cells) })
	if len(t.rows) == 0 {
		return t, errors.New("there is only a heading; give one load a row, in requests per second")
	}
	for _, r := range t.rows {
		if len(r.cells) > t.width() && strings.Join(r.cells[t.width():], "") != "" {
			return t, fmt.Errorf("line %d has more cells than the first row; put quotes around a number with a comma",
				r.line)
		}
	}
	return t, nil
}

func (t table) width() int { return len(t.rows[0].cells) }

// columns returns those that pass a test.
func (t table) columns(test func(column int) bool) (passed []int) {
	for column := range t.width() {
		if test(column) {
			passed = append(passed, column)
		}
	}
	return passed
}

// holds reports whether any cell of a column is of a kind.
func (t table) holds(column int, kind func(string) bool) bool {
	return slices.ContainsFunc(t.rows, func(r row) bool { return kind(r.cell(column)) })
}

// separatorOf prefers the rarer characters, as a comma may also be a decimal mark.
func separatorOf(text string) rune {
	lines, filled := map[rune]int{}, 0
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			filled++
		}
		for _, separator := range "\t;|" {
			if strings.ContainsRune(line, separator) {
				lines[separator]++
			}
		}
	}
	for _, separator := range "\t;|" {
		if 2*lines[separator] > filled {
			return separator
		}
	}
	return ','
}

// split leaves out comments, empty rows, and the sums that spreadsheets end with.
func split(text string, separator rune) ([]row, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.Comment = '#'
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
	var rows []row
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, fmt.Errorf("%w; save the file as CSV", err)
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if len(cells) > maxColumns {
			return nil, fmt.Errorf("a row has %d cells; give one load a row, not one a column", len(cells))
		}
		// A series may be called total too, but its rows have times.
		sums := slices.ContainsFunc(cells, summaryRow.MatchString) && slices.ContainsFunc(cells, isAmount) &&
			!slices.ContainsFunc(cells, isTime)
		if strings.Join(cells, "") != "" && !sums {
			line, _ := reader.FieldPos(0)
			rows = append(rows, row{line, cells})
		}
	}
}

// dataStart finds the first row of data, or is -1. A title or a heading may hold numbers and dates too,
// but not in the same columns as the data.
func dataStart(rows []row) int {
	numeric := slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return !slices.ContainsFunc(r.cells, isAmount)
	})
	if len(numeric) == 0 {
		return -1
	}
	typical := numeric[len(numeric)/2]
	if column := slices.IndexFunc(typical.cells, isTime); column >= 0 {
		start := slices.IndexFunc(rows, func(r row) bool {
			return isTime(r.cell(column)) && !slices.ContainsFunc(r.cells, isLabel)
		})
		if start >= 0 {
			return start
		}
	}
	return slices.IndexFunc(rows, func(r row) bool {
		valued := slices.ContainsFunc(r.cells, isLoad) || slices.ContainsFunc(r.cells, noValue.MatchString)
		return r.line == typical.line || valued && !r.heads(typical)
	})
}

// heads reports whether a row has a word where the data has a number, or one that only a heading has.
func (r row) heads(data row) bool {
	for column, cell := range r.cells {
		replaces := isLoad(data.cell(column)) && !isLoad(cell) && cell != "" && !noValue.MatchString(cell)
		if replaces || timeHeading.MatchString(cell) || isLabel(cell) {
			return true
		}
	}
	return false
}

// noValue is what programs write for a number that they lack.
var noValue = regexp.MustCompile(`(?i)^(nan|[-+]?inf|null|none|n/?a|#[A-Z/0]{3,}[!?]?|-[\d.,]*)$`)

// isLabel is true of the first cell of a title such as "Exported:,2026-03-02".
func isLabel(cell string) bool { return strings.HasSuffix(cell, ":") }
