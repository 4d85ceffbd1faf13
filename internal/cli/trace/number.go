package trace

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxLoad is far above any real load, and below any Unix time.
const MaxLoad = 1e8

// notation is a way to write numbers.
type notation struct {
	shape *regexp.Regexp
	plain *strings.Replacer
}

func newNotation(decimal, thousands string) notation {
	whole := `(\d+|[1-9]\d{0,2}([` + thousands + ` '\x{a0}\x{202f}]\d{3})+)`
	mark := `[` + decimal + `]`
	return notation{
		shape: regexp.MustCompile(`^[-+]?(` + whole + `(` + mark + `\d*)?|` + mark + `\d+)([eE][-+]?\d+)?$`),
		plain: strings.NewReplacer(decimal, ".", thousands, "", " ", "", "'", "", "\u00a0", "", "\u202f", ""),
	}
}

var decimalPoint, decimalComma = newNotation(".", ","), newNotation(",", ".")

func isNumber(cell string) bool {
	return decimalPoint.shape.MatchString(cell) || decimalComma.shape.MatchString(cell)
}

// parseColumn reads a whole column in one notation, and refuses one that could be either.
func parseColumn(rows []row, column int, separator rune) ([]float64, error) {
	byPoint, pointErr := decimalPoint.parse(rows, column)
	byComma, commaErr := decimalComma.parse(rows, column)
	switch {
	case pointErr != nil && len(byComma) > len(byPoint):
		return byComma, commaErr
	case pointErr != nil || commaErr != nil || slices.Equal(byPoint, byComma):
		return byPoint, pointErr
	}
	for i, r := range rows {
		// Only programs that write a decimal comma need semicolons.
		if cell := r.cell(column); byPoint[i] != byComma[i] && (separator == ';' || strings.Contains(cell, ",")) {
			return nil, fmt.Errorf("line %d: %q may be %g or %g; "+
				"save the numbers with no thousands separator and with other than three decimals",
				r.line, cell, byPoint[i], byComma[i])
		}
	}
	return byPoint, nil
}

// parse returns the loads up to the first cell that is none.
func (n notation) parse(rows []row, column int) ([]float64, error) {
	loads := make([]float64, 0, len(rows))
	for _, r := range rows {
		cell := r.cell(column)
		load, err := strconv.ParseFloat(n.plain.Replace(cell), 64)
		if err != nil || !n.shape.MatchString(cell) || load < 0 || load > MaxLoad {
			return loads, fmt.Errorf("line %d: %.40q is not a load; write a number from 0 to %.0f, or remove the row",
				r.line, cell, MaxLoad)
		}
		loads = append(loads, load)
	}
	return loads, nil
}
