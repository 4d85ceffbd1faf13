package parameter

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/api/v1alpha1"
)

// Scale converts between a parameter's texts and the tuner's integers, which count
// bytes, milliseconds, millionths or the position in a list of choices. Records store its printed form.
type Scale struct {
	Type v1alpha1.ValueType
	// unit is what a bare number counts.
	unit    int64
	choices []string
}

// maxValue keeps every value exact in a float64, and sums of values clear of overflow.
const maxValue = 1 << 50

type suffix struct {
	letters string
	factor  int64
}

// In bounds, and where no notation says otherwise, K, M and G are powers of 1024, however they are spelled.
var suffixes = map[v1alpha1.ValueType][]suffix{
	v1alpha1.TypeBytes: {{"t", 1 << 40}, {"g", 1 << 30}, {"m", 1 << 20}, {"k", 1 << 10}},
	v1alpha1.TypeDuration: {
		{"d", 86_400_000}, {"h", 3_600_000}, {"min", 60_000}, {"m", 60_000}, {"s", 1000}, {"ms", 1},
	},
}

var units = map[v1alpha1.ValueType]map[string]int64{
	v1alpha1.TypeInteger:  {"": 1},
	v1alpha1.TypeChoice:   {"": 1},
	v1alpha1.TypeDecimal:  {"": 1_000_000},
	v1alpha1.TypeBytes:    {"": 1, "B": 1, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30},
	v1alpha1.TypeDuration: {"": 1000, "ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000},
}

var (
	// wholeNumber captures digits, a multiplier, and what may follow that in a size: 16 MiB.
	wholeNumber   = regexp.MustCompile(`^(?i)([-+]?[0-9]+) *(ms|min|[a-z]?)(i?b?)$`)
	decimalNumber = regexp.MustCompile(`^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$`)
)

func newScale(kind v1alpha1.ValueType, unit string, choices []string) (Scale, error) {
	factor, known := units[kind][unit]
	if !known {
		return Scale{}, fmt.Errorf("unit %s does not suit type %s; set type to Bytes or Duration to match", unit, kind)
	}
	if (kind == v1alpha1.TypeChoice) != (len(choices) > 0) {
		return Scale{}, errors.New("choices and type Choice go together")
	}
	return Scale{Type: kind, unit: factor, choices: choices}, nil
}

// Parse reads a value as a running server shows it. The error does not quote the text, which is not ours to show.
func (s Scale) Parse(text string) (int64, error) {
	text = strings.TrimSpace(text)
	if s.Type == v1alpha1.TypeChoice {
		index := slices.Index(s.choices, text)
		if index < 0 {
			index = slices.IndexFunc(s.choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		}
		if index < 0 {
			return 0, errors.New("the value is not one of the choices; add it to them")
		}
		return int64(index), nil
	}
	if s.Type == v1alpha1.TypeDecimal {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || !decimalNumber.MatchString(text) {
			return 0, s.unreadable()
		}
		return s.FromMetric(number)
	}
	if parts := wholeNumber.FindStringSubmatch(text); parts != nil {
		count, err := strconv.ParseInt(parts[1], 10, 64)
		factor := s.factor(parts[2], parts[3])
		if err == nil && factor > 0 && -maxValue/factor <= count && count <= maxValue/factor {
			return count * factor, nil
		}
	}
	return 0, s.unreadable()
}

func (s Scale) unreadable() error {
	return fmt.Errorf("the value is not a number of type %s; "+
		"check type and path, and tune a ${placeholder} where it is defined", s.Type)
}

// measured reports whether values have a unit.
func (s Scale) measured() bool {
	return s.Type == v1alpha1.TypeBytes || s.Type == v1alpha1.TypeDuration
}

// factor is what a suffix multiplies by, or zero if the type has no such suffix.
func (s Scale) factor(multiplier, tail string) int64 {
	switch {
	case multiplier+tail == "":
		return s.unit
	case s.Type == v1alpha1.TypeBytes && strings.EqualFold(multiplier+tail, "b"):
		return 1
	case s.Type != v1alpha1.TypeBytes && tail != "":
		return 0
	}
	for _, candidate := range suffixes[s.Type] {
		if strings.EqualFold(candidate.letters, multiplier) {
			return candidate.factor
		}
	}
	return 0
}

// FromMetric reads a value that a query gave.
func (s Scale) FromMetric(value float64) (int64, error) {
	if s.Type == v1alpha1.TypeChoice {
		return s.Parse(strconv.FormatFloat(value, 'f', -1, 64))
	}
	scaled := math.Round(value * float64(s.unit))
	if math.Abs(scaled) > maxValue {
		return 0, fmt.Errorf("the value %g is too large; check the unit", value)
	}
	return int64(scaled), nil
}

// Bare writes a value as a number of the parameter's unit, or as its choice.
func (s Scale) Bare(value int64) string {
	if s.Type == v1alpha1.TypeChoice || s.Type == v1alpha1.TypeDecimal {
		return s.Display(value)
	}
	return strconv.FormatInt(value/s.unit, 10)
}

// Display writes a value as users write bounds.
func (s Scale) Display(value int64) string {
	switch {
	case s.Type == v1alpha1.TypeBytes:
		return resource.NewQuantity(value, resource.BinarySI).String()
	case s.Type == v1alpha1.TypeDuration:
		return (time.Duration(value) * time.Millisecond).String()
	case s.Type == v1alpha1.TypeDecimal:
		return strconv.FormatFloat(s.InBaseUnits(value), 'f', -1, 64)
	case s.Type == v1alpha1.TypeChoice && value >= 0 && value < int64(len(s.choices)):
		return s.choices[value]
	default:
		return strconv.FormatInt(value, 10)
	}
}

// InBaseUnits gives a value in bytes or seconds, as metrics have them.
func (s Scale) InBaseUnits(value int64) float64 {
	return float64(value) / float64(cmp.Or(units[s.Type][""], 1))
}

// bound reads min, max or step. A size or duration needs its unit, as a bare 128 is rarely meant as bytes.
func (s Scale) bound(text string) (int64, error) {
	text = strings.TrimSpace(text)
	_, bareErr := strconv.ParseInt(text, 10, 64)
	value, err := s.Parse(text)
	switch s.Type {
	case v1alpha1.TypeBytes:
		if err != nil {
			value, err = fractionalSize(text)
		}
		if err != nil || value != 0 && bareErr == nil {
			return 0, fmt.Errorf("%q is not a size with a unit, such as 128Mi", text)
		}
	case v1alpha1.TypeDuration:
		if duration, parseErr := time.ParseDuration(text); parseErr == nil && duration%time.Millisecond == 0 {
			return duration.Milliseconds(), nil
		}
		if err != nil || bareErr == nil {
			return 0, fmt.Errorf("%q is not a duration with a unit, such as 10m", text)
		}
	case v1alpha1.TypeDecimal:
		if err != nil {
			return 0, fmt.Errorf("%q is not a decimal number; for a size or a duration, set type", text)
		}
	default:
		if err != nil {
			return 0, fmt.Errorf("%q is not a whole number; for a size or a duration, set type", text)
		}
	}
	return value, nil
}

var fraction = regexp.MustCompile(`^(?i)([0-9]*[.][0-9]+) *([kmgt])i?b?$`)

// fractionalSize reads a size such as 1.5Gi, or 1.5G, which is as much here since 1G is 1Gi.
func fractionalSize(text string) (int64, error) {
	if parts := fraction.FindStringSubmatch(text); parts != nil {
		text = parts[1] + strings.ToUpper(parts[2]) + "i"
	}
	quantity, err := resource.ParseQuantity(text)
	if err != nil || quantity.Format != resource.BinarySI || quantity.CmpInt64(maxValue) > 0 {
		return 0, errors.New("not a size")
	}
	return quantity.Value(), nil
}
