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

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
)

// spelling reads and writes a parameter's values in one file.
type spelling struct {
	scale    Scale
	notation notation
	// bare is what a bare number counts, or zero if nothing says.
	bare int64
	// assumed means that bare is only the type's default.
	assumed bool
	// doubted means that bare is not known for this very setting, so the file's number must bear it out.
	doubted bool
	// suffixed means that the setting is known to take a suffix.
	suffixed bool
	// foreign means that the setting may be read by something else than the notation's server.
	foreign bool
}

// errUncertain is for a value that the server might read as another.
var errUncertain = errors.New("the spelling that the server reads is not certain")

// newSpelling takes the meaning of a bare number from the best source. stated means that the policy gives the unit.
func newSpelling(scale Scale, stated bool, n notation, target v1alpha1.ConfigMapTarget, preset string) spelling {
	s := spelling{scale: scale, notation: n, bare: scale.unit}
	if !scale.measured() {
		return s
	}
	m := n.measure(scale.Type)
	name := settingName(target)
	byName, plain := m.Settings.bareOf(name), m.Plain.bareOf(name)
	known := cmp.Or(byName, m.Settings.bareOf(preset))
	s.foreign = n.Mixed && target.Notation == "" && !n.Paths.MatchString(name)
	// A pattern can leave the suffix outside its group, and a script can add one to a variable.
	partial := target.Format == v1alpha1.FormatRegex || target.Format == v1alpha1.FormatValue
	switch {
	case stated && (partial || known == 0 && plain == 0):
	case plain != 0:
		s.bare = plain
	case known != 0:
		s.bare, s.suffixed, s.doubted = known, target.Format != v1alpha1.FormatRegex, byName == 0
	case m.Always:
		s.bare, s.suffixed = 0, true
	case m.Bare != 0:
		s.bare, s.doubted = int64(m.Bare), true
	default:
		s.assumed = scale.unit == units[scale.Type][""]
		s.doubted = s.assumed
	}
	return s
}

var numberAndSuffix = regexp.MustCompile(`^([-+]?(?:[0-9]+|[0-9]*[.][0-9]+))( *)([a-zA-Z]*)$`)

// split parts a text into its number, and its suffix with the gap before that.
func split(text string) (number, gap, letters string) {
	if parts := numberAndSuffix.FindStringSubmatch(strings.TrimSpace(text)); parts != nil {
		return parts[1], parts[2], parts[3]
	}
	return "", "", ""
}

// measureFor is the notation's measure, or none if a suffix shows that the setting does not follow it.
func (s spelling) measureFor(letters string) measure {
	m := s.notation.measure(s.scale.Type)
	if s.foreign && letters != "" && m.factor(letters) == 0 {
		return measure{}
	}
	return m
}

// factor is what a suffix multiplies by, or zero. With no units from a notation, the usual ones are read.
func (s spelling) factor(letters string) int64 {
	m := s.measureFor(letters)
	switch {
	case letters == "":
		return s.bare
	case len(m.Units) > 0:
		return m.factor(letters)
	}
	factor, _ := s.scale.Parse("1" + letters)
	return factor
}

var leadingZero = regexp.MustCompile(`^[-+]?0+[1-9][0-9]*$`)

// parse reads a value as the server does. The error does not quote the text, which is not ours to show.
func (s spelling) parse(text string) (int64, error) {
	number, _, letters := split(text)
	m := s.notation.measure(s.scale.Type)
	if clock, isISO := strings.CutPrefix(strings.ToLower(text), "pt"); isISO && m.ISO {
		if duration, err := time.ParseDuration(clock); err == nil {
			return duration.Milliseconds(), nil
		}
	}
	switch {
	case s.notation.Octal && s.scale.Type != v1alpha1.TypeChoice && leadingZero.MatchString(number):
		return 0, errors.New("the server reads a number with a leading zero as octal; remove the zero")
	case !s.scale.measured():
		return s.scale.Parse(text)
	case number == "0" && letters == "":
		return 0, nil
	case number != "" && letters == "" && s.bare == 0:
		return 0, errors.New("what a bare number counts differs by setting; write it with its unit, or set unit")
	}
	count, err := strconv.ParseFloat(number, 64)
	factor := s.factor(letters)
	value := count * float64(factor)
	if err != nil || factor == 0 || math.Abs(value) > maxValue ||
		strings.Contains(number, ".") && !s.notation.Fractions {
		return 0, s.scale.unreadable()
	}
	least := int64(1)
	if i := slices.IndexFunc(m.Units, func(unit suffix) bool { return unit.factor < factor }); i >= 0 &&
		count != math.Trunc(count) {
		least = m.Units[i].factor
	}
	return int64(math.RoundToEven(value/float64(least))) * least, nil
}

// spell writes a value in place of the text like, which is empty for a setting that is added.
func (s spelling) spell(value int64, like string) (string, error) {
	if !s.scale.measured() {
		return s.scale.Bare(value), nil
	}
	number, gap, letters := split(like)
	var candidates []suffix
	if letters != "" {
		candidates = append(candidates, suffix{gap + letters, s.factor(letters)})
	}
	if letters != "" || s.suffixed && value > 0 || s.bare == 0 {
		candidates = append(candidates, s.measureFor(letters).Units...)
	}
	if !s.assumed || number != "" && letters == "" {
		candidates = append(candidates, suffix{"", s.bare})
	}
	for _, unit := range candidates {
		if unit.factor > 0 && value%unit.factor == 0 {
			return strconv.FormatInt(value/unit.factor, 10) + unit.letters, nil
		}
	}
	return "", fmt.Errorf("%w for %s; set configMap.notation, or set unit to what a bare number means, "+
		"or write the present value in a unit that divides min and step", errUncertain, s.scale.Display(value))
}

// unitMistake is less than the ratio of any two units, and more than a present value is usually outside its bounds.
const unitMistake = 32

// check fails unless every value of the range can be written in place of the text like.
func (s spelling) check(values resources.Range, like string) error {
	if number, _, letters := split(like); s.doubted && number != "" && letters == "" {
		present, _ := s.parse(like)
		plausible := present*unitMistake >= max(values.Min, values.Step) && present <= values.Max*unitMistake
		// 0 and -1 mean off or no limit in any unit, so they do not speak against a notation.
		unitless := present <= 0 && !s.assumed || present == 0 && values.Min == 0
		if !plausible && !unitless {
			return fmt.Errorf("%w: the bare number is far outside min and max in the default unit; "+
				"set unit to what it means", errUncertain)
		}
	}
	for _, value := range []int64{values.Min, min(values.Min+values.Step, values.Max)} {
		if _, err := s.spell(value, like); err != nil {
			return err
		}
	}
	return nil
}
