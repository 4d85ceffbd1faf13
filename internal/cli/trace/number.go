package trace

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxLoad is far above any real load, and below any Unix time.
const MaxLoad = 1e8

// DecimalMarks name the ways to write numbers.
var DecimalMarks = []string{"point", "comma"}

// notation is a way to write numbers.
type notation struct {
	shape *regexp.Regexp
	plain *strings.Replacer
}

func newNotation(decimal, thousands string) notation {
	whole := `(\d+|[1-9]\d{0,2}([` + thousands + ` '’\x{a0}\x{202f}]\d{3})+)`
	mark := `[` + decimal + `]`
	return notation{
		shape: regexp.MustCompile(`^[-+]?(` + whole + `(` + mark + `\d*)?|` + mark + `\d+)([eE][-+]?\d+)?$`),
		plain: strings.NewReplacer(decimal, ".", thousands, "", " ", "", "'", "", "’", "", "\u00a0", "", "\u202f", ""),
	}
}

var (
	decimalPoint, decimalComma = newNotation(".", ","), newNotation(",", ".")

	// amount is a number with any unit, so that a load in a unit that is not known is refused and not passed over.
	amount = regexp.MustCompile(`^[-+]?[.,]?\d[\d.,'’\p{Zs}]*([eE][-+]?\d+)?[\pL/% ]*$`)
	// withUnit is a number, a multiplier and a period, as Grafana formats a rate.
	withUnit = regexp.MustCompile(
		`^(.*?)\p{Zs}?([kKM]|Mil)?\p{Zs}?(?i:(?:req|reqs|requests|r|ops|q|c)?[/p](s|sec|m|min|h))?$`)
	periodInHeading = regexp.MustCompile(`(?i)(?:/|per[ _]|\brp)(m|min|minute|h|hour)\b`)

	multipliers = map[string]float64{"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6}
	secondsOf   = map[string]float64{"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
)

func isAmount(cell string) bool { return amount.MatchString(cell) && !isTime(cell) }

func isLoad(cell string) bool {
	_, byPoint := decimalPoint.load(cell, "")
	_, byComma := decimalComma.load(cell, "")
	return byPoint || byComma
}

// isGrouped tells 1.234.567 from a date.
func isGrouped(cell string) bool { return decimalComma.shape.MatchString(cell) }

// loads reads a whole column in one notation, and asks about one that could be either.
func (t table) loads(column int, decimal string) ([]float64, error) {
	byPoint, pointErr := decimalPoint.parse(t, column)
	byComma, commaErr := decimalComma.parse(t, column)
	switch {
	case decimal == "comma", decimal == "" && pointErr != nil && len(byComma) > len(byPoint):
		return byComma, commaErr
	case decimal == "point" || pointErr != nil || commaErr != nil || slices.Equal(byPoint, byComma):
		return byPoint, pointErr
	}
	for i, r := range t.rows {
		// Only programs that write a decimal comma need semicolons.
		if cell := r.cell(column); byPoint[i] != byComma[i] && (t.separator == ';' || strings.Contains(cell, ",")) {
			return nil, fmt.Errorf("line %d: is %q %g or %g? Give --decimal point or --decimal comma",
				r.line, cell, byPoint[i], byComma[i])
		}
	}
	return byPoint, nil
}

// parse returns the loads up to the first cell that is none.
func (n notation) parse(t table, column int) ([]float64, error) {
	var period string
	if stated := periodInHeading.FindStringSubmatch(t.heading.cell(column)); stated != nil {
		period = stated[1]
	}
	loads := make([]float64, 0, len(t.rows))
	for _, r := range t.rows {
		load, valid := n.load(r.cell(column), period)
		if !valid {
			return loads, fmt.Errorf("line %d: %.40q is not a load; "+
				"write requests per second from 0 to %.0f, or remove the row", r.line, r.cell(column), MaxLoad)
		}
		loads = append(loads, load)
	}
	return loads, nil
}

// load reads a cell as requests per second. The period is that of a cell which states none.
func (n notation) load(cell, period string) (float64, bool) {
	parts := withUnit.FindStringSubmatch(cell)
	if parts == nil || !n.shape.MatchString(parts[1]) {
		return 0, false
	}
	count, err := strconv.ParseFloat(n.plain.Replace(parts[1]), 64)
	load := count * multipliers[parts[2]] / secondsOf[strings.ToLower(cmp.Or(parts[3], period))]
	return load, err == nil && 0 <= load && load <= MaxLoad
}
