// Package trace reads a series of loads from a CSV file.
package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cotuner.io/cotuner/internal/cli/textfile"
)

const maxBytes = 16 << 20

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

var (
	timeHeading = regexp.MustCompile(`(?i)time|date|epoch|interval|^(t|ts|index|id|#|hour|minute|day|)$`)
	summaryRow  = regexp.MustCompile(`(?i)^(grand )?(totals?|sum|average|mean):?$`)
	isoDate     = regexp.MustCompile(`^\d{4}-\d\d-\d\d([ T]\d\d:|$)`)
)

// Read returns one load for each row, oldest first. The column is a heading or a number from 1, and may be
// empty if only one column holds numbers that are not times.
func Read(file io.Reader, column string) ([]float64, error) {
	text, err := textfile.Read(file, maxBytes)
	if err != nil {
		return nil, err
	}
	separator := separatorOf(text)
	rows, err := split(text, separator)
	if err != nil {
		return nil, err
	}
	heading, rows := findHeading(rows)
	if len(rows) == 0 {
		return nil, errors.New("no row holds a number; give one load a row, in requests per second")
	}
	index, err := findColumn(heading, rows, column)
	if err != nil {
		return nil, err
	}
	if newestFirst(rows) {
		slices.Reverse(rows)
	}
	return parseColumn(rows, index, separator)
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
		if strings.Join(cells, "") != "" && !slices.ContainsFunc(cells, func(cell string) bool {
			return summaryRow.MatchString(cell) && slices.ContainsFunc(cells, isNumber)
		}) {
			line, _ := reader.FieldPos(0)
			rows = append(rows, row{line, cells})
		}
	}
}

// findHeading takes the data to start at the first row with a number, and the row above for its heading.
func findHeading(rows []row) (heading row, data []row) {
	start := slices.IndexFunc(rows, func(r row) bool {
		return slices.ContainsFunc(r.cells, isNumber) || isoDate.MatchString(r.cells[0])
	})
	if start < 0 {
		return row{}, nil
	}
	if start > 0 {
		heading = rows[start-1]
	}
	return heading, slices.DeleteFunc(rows[start:], func(r row) bool { return slices.Equal(r.cells, heading.cells) })
}

func findColumn(heading row, rows []row, name string) (int, error) {
	width := len(rows[0].cells)
	for _, r := range rows {
		if len(r.cells) > width && strings.Join(r.cells[width:], "") != "" {
			return 0, fmt.Errorf("line %d has more cells than the first row; put quotes around a number with a comma",
				r.line)
		}
	}
	if name != "" {
		named := func(cell string) bool { return strings.EqualFold(cell, name) }
		if index := slices.IndexFunc(heading.cells, named); index >= 0 {
			return index, nil
		}
		if number, err := strconv.Atoi(name); err == nil && 1 <= number && number <= width {
			return number - 1, nil
		}
		return 0, fmt.Errorf("there is no column %q; give a number from 1 to %d, or one of the headings %q",
			name, width, heading.cells)
	}
	var numeric, loads []int
	for index := range width {
		if slices.ContainsFunc(rows, func(r row) bool { return isNumber(r.cell(index)) }) {
			numeric = append(numeric, index)
			if index >= len(heading.cells) || !timeHeading.MatchString(heading.cells[index]) {
				loads = append(loads, index)
			}
		}
	}
	switch {
	case len(loads) == 1:
		return loads[0], nil
	case len(numeric) == 1 && width == 1:
		return 0, nil
	case len(loads) == 0:
		return 0, fmt.Errorf("line %d holds no load; write plain numbers with no unit, or name their column",
			rows[0].line)
	}
	return 0, fmt.Errorf("%d columns hold numbers; name the column of the load, by its heading or its number",
		len(loads))
}

func newestFirst(rows []row) bool {
	index := slices.IndexFunc(rows[0].cells, isoDate.MatchString)
	descending := func(a, b row) int { return strings.Compare(b.cell(index), a.cell(index)) }
	return index >= 0 && slices.IsSortedFunc(rows, descending) && rows[0].cell(index) != rows[len(rows)-1].cell(index)
}
