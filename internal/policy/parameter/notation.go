package parameter

import (
	_ "embed"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
)

//go:embed notations.yaml
var notationsYAML []byte

var notations = mustDecode[[]notation](notationsYAML)

// mustDecode reads data that is part of the program.
func mustDecode[T any](data []byte) T {
	var decoded T
	if err := yaml.UnmarshalStrict(data, &decoded); err != nil {
		panic(err)
	}
	return decoded
}

// notation is how one server spells its values. notations.yaml explains the fields. The zero value knows nothing.
type notation struct {
	Name      v1alpha1.Notation   `json:"name"`
	Keys      []string            `json:"keys"`
	Paths     *regexp.Regexp      `json:"paths"`
	Format    v1alpha1.FileFormat `json:"format"`
	Fractions bool                `json:"fractions"`
	Octal     bool                `json:"octal"`
	Automatic string              `json:"automatic"`
	Mixed     bool                `json:"mixed"`
	Bytes     measure             `json:"Bytes"`
	Duration  measure             `json:"Duration"`
}

// measure is how a server spells sizes, or durations.
type measure struct {
	Units    []suffix       `json:"units"`
	AnyCase  bool           `json:"anyCase"`
	Trailer  *regexp.Regexp `json:"trailer"`
	ISO      bool           `json:"iso"`
	Bare     amount         `json:"bare"`
	Settings settings       `json:"settings"`
	Plain    settings       `json:"plain"`
	Always   bool           `json:"always"`
}

// settings are names, by what a bare number counts for them.
type settings map[amount][]string

// amount counts bytes or milliseconds.
type amount int64

// UnmarshalText reads a duration, or else a Kubernetes quantity.
func (a *amount) UnmarshalText(text []byte) error {
	if duration, err := time.ParseDuration(string(text)); err == nil {
		*a = amount(duration.Milliseconds())
		return nil
	}
	size, err := resource.ParseQuantity(string(text))
	*a = amount(size.Value())
	return err
}

// UnmarshalJSON reads the letters and their amount.
func (s *suffix) UnmarshalJSON(data []byte) error {
	var pair [2]string
	if err := json.Unmarshal(data, &pair); err != nil {
		return err
	}
	s.letters = pair[0]
	return (*amount)(&s.factor).UnmarshalText([]byte(pair[1]))
}

// notationOf returns the notation that a target names, or else that its key or its setting is known for.
func notationOf(target v1alpha1.ConfigMapTarget) notation {
	byKey := func(pattern string) bool {
		matches, _ := path.Match(pattern, strings.ToLower(target.Key)) // The patterns are ours.
		return matches
	}
	for _, selects := range []func(notation) bool{
		func(n notation) bool { return n.Name == target.Notation },
		func(n notation) bool { return slices.ContainsFunc(n.Keys, byKey) },
		func(n notation) bool { return n.Paths.MatchString(settingName(target)) },
	} {
		if i := slices.IndexFunc(notations, selects); i >= 0 {
			return notations[i]
		}
	}
	return notation{}
}

// settingName is the path, or the key if that holds nothing but the value, as for an environment variable.
func settingName(target v1alpha1.ConfigMapTarget) string {
	if target.Path == "" {
		return strings.ToLower(target.Key)
	}
	return target.Path
}

func (n notation) measure(kind v1alpha1.ValueType) measure {
	return map[v1alpha1.ValueType]measure{v1alpha1.TypeBytes: n.Bytes, v1alpha1.TypeDuration: n.Duration}[kind]
}

var (
	nameInPath = regexp.MustCompile(`[\w.-]+`)
	separators = strings.NewReplacer("-", "", "_", "", ".", "")
)

// bareOf is what a bare number counts for the known setting that a path or a pattern names, or else zero.
func (s settings) bareOf(path string) int64 {
	for _, word := range nameInPath.FindAllString(strings.ToLower(path), -1) {
		names := func(setting string) bool {
			return separators.Replace(word) == separators.Replace(setting) || strings.HasSuffix(word, "."+setting)
		}
		for bare, known := range s {
			if slices.ContainsFunc(known, names) {
				return int64(bare)
			}
		}
	}
	return 0
}

// factor is what a suffix multiplies by, or zero if the server has no such suffix.
func (m measure) factor(letters string) int64 {
	if m.AnyCase {
		letters = strings.ToLower(letters)
	}
	for _, unit := range m.Units {
		known := unit.letters
		if m.AnyCase {
			known = strings.ToLower(known)
		}
		rest, found := strings.CutPrefix(letters, known)
		if found && (rest == "" || m.Trailer != nil && m.Trailer.FindString(rest) == rest) {
			return unit.factor
		}
	}
	return 0
}
