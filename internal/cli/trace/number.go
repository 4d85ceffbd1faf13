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
	// periodInHeading is as in "req/5min", "Requests per day" or "qpm", in a heading whose words have been parted.
	periodInHeading = regexp.MustCompile(
		`(?i)(?:/|\bper |\b[rq]p)(\d*) ?(m|min|minute|h|hr|hour|d|day|week)s?\b`)
	// counterName is that of a Prometheus counter, with no function around it.
	counterName = regexp.MustCompile(`^[\w:]+_(total|count)(\{.*)?$`)
	wordBreak   = regexp.MustCompile(`([a-z])([A-Z])|_`)

	multipliers = map[string]float64{"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6}
	secondsOf   = map[string]float64{
		"s": 1, "sec": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600,
		"d": 86400, "day": 86400, "week": 7 * 86400,
	}
)

func isAmount(cell string) bool { return amount.MatchString(cell) && !isTime(cell) }

func isLoad(cell string) bool {
	_, byPoint := decimalPoint.load(cell, 1)
	_, byComma := decimalComma.load(cell, 1)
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
	// Only programs that write a decimal comma need semicolons, and those that write three decimals do so every time.
	doubtful := t.separator == ';' || t.holds(column, func(cell string) bool { return !strings.Contains(cell, ".") })
	for i, r := range t.rows {
		if cell := r.cell(column); byPoint[i] != byComma[i] && (doubtful || strings.Contains(cell, ",")) {
			return nil, fmt.Errorf("line %d: is %q %g or %g? Give --decimal point or --decimal comma",
				r.line, cell, byPoint[i], byComma[i])
		}
	}
	return byPoint, nil
}

// parse returns the loads up to the first cell that is none.
func (n notation) parse(t table, column int) ([]float64, error) {
	period := periodOf(t.heading.cell(column))
	loads := make([]float64, 0, len(t.rows))
	for _, r := range t.rows {
		load, valid := n.load(r.cell(column), period)
		if !valid {
			return loads, fmt.Errorf("line %d: %.40q is not a load; "+
				"write requests per second from 0 to %.0f, or remove the row", r.line, r.cell(column), MaxLoad)
		}
		loads = append(loads, load)
	}
	heading := t.heading.cell(column)
	if counterName.MatchString(heading) && len(loads) > 2 && slices.IsSorted(loads) {
		return loads, fmt.Errorf("is %.40q a counter? Export its rate, or rename the column if it is one", heading)
	}
	return loads, nil
}

// periodOf is the seconds that a heading's loads are counted over.
func periodOf(heading string) float64 {
	stated := periodInHeading.FindStringSubmatch(wordBreak.ReplaceAllString(heading, "$1 $2"))
	if stated == nil {
		return 1
	}
	count, _ := strconv.ParseFloat(stated[1], 64)
	return max(count, 1) * secondsOf[strings.ToLower(stated[2])]
}

// load reads a cell as requests per second. The period, in seconds, is that of a cell which states none.
func (n notation) load(cell string, period float64) (float64, bool) {
	parts := withUnit.FindStringSubmatch(cell)
	if parts == nil || !n.shape.MatchString(parts[1]) {
		return 0, false
	}
	count, err := strconv.ParseFloat(n.plain.Replace(parts[1]), 64)
	load := count * multipliers[parts[2]] / cmp.Or(secondsOf[strings.ToLower(parts[3])], period)
	return load, err == nil && 0 <= load && load <= MaxLoad
}
