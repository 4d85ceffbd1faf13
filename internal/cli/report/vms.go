package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"cotuner.io/cotuner/internal/cycle/record"
)

// mostDrawn keeps the page of a large cluster quick to open. The other VMs get a row without drawings.
const mostDrawn = 200

// vmRow is a VM that ran in the last interval.
type vmRow struct {
	Name, First, Now, Advised, Evidence string
	Saved, Possible                     float64
	CPU, Memory                         *sketch
}

// vmRows has first the VMs whose advice is worth the most, be it a saving or growth.
func (r *Run) vmRows(from int) (rows []vmRow) {
	for name, now := range r.last().VMs {
		state := r.state(name)
		row := vmRow{
			Name: name, Now: Readable(describe(now)), Evidence: strings.Trim(state.Evidence+"; "+state.Wait, "; "),
			Saved: r.priced(state.Made(now, now.Total())).Amount, Possible: r.priced(state.Possible(now)).Amount,
		}
		if first := firstOf(state, now); first != now {
			row.First = Readable(describe(first))
		}
		if advised := state.Advised(now); advised != now {
			row.Advised = Readable(describe(advised))
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b vmRow) int {
		return cmp.Or(cmp.Compare(math.Abs(b.Possible), math.Abs(a.Possible)), cmp.Compare(a.Name, b.Name))
	})
	for i := range min(len(rows), mostDrawn) {
		row := &rows[i]
		if w := r.weeksOf(row.Name, r.last().VMs[row.Name]); from < len(w.cpu) {
			row.CPU, row.Memory = newSketch(w.cpu[from:]), newSketch(w.memory[from:])
		}
	}
	return rows
}

func firstOf(state *record.VM, now record.VMPoint) record.VMPoint {
	first := *cmp.Or(state.Original, &now)
	first.Size = *cmp.Or(state.Baseline, &first.Size)
	return first
}

// sketch is a small drawing of one resource. Its lines are SVG paths in a box of Width by 100.
type sketch struct {
	Width                    int
	Used, Advised, Allocated string
}

// newSketch gives each column the highest of its hours, so that no peak is lost. It is nil if no use is known.
func newSketch(hours []level) *sketch {
	const mostColumns = 140
	var columns []level
	var most level
	for some := range slices.Chunk(hours, (len(hours)+mostColumns-1)/mostColumns) {
		var column level
		for _, hour := range some {
			column = column.max(hour)
		}
		columns, most = append(columns, column), most.max(column)
	}
	if most.had == 0 {
		return nil
	}
	top := 1.05 * max(most.used, most.had, most.advised)
	path := func(value func(level) float64) string {
		var steps strings.Builder
		for x, column := range columns {
			y := math.Round(100 * (1 - value(column)/top))
			switch {
			case column.had == 0:
			case x == 0 || columns[x-1].had == 0:
				fmt.Fprintf(&steps, "M%d %.0fh1", x, y)
			case value(column) == value(columns[x-1]):
				steps.WriteString("h1")
			default:
				fmt.Fprintf(&steps, "V%.0fh1", y)
			}
		}
		return steps.String()
	}
	return &sketch{
		Width: len(columns), Used: path(func(l level) float64 { return l.used }),
		Advised: path(func(l level) float64 { return l.advised }), Allocated: path(func(l level) float64 { return l.had }),
	}
}

func (l level) max(other level) level {
	return level{max(l.used, other.used), max(l.had, other.had), max(l.advised, other.advised)}
}
