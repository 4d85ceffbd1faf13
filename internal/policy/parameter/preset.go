package parameter

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"cotuner.io/cotuner/api/v1alpha1"
)

//go:embed presets.yaml
var presetsYAML []byte

// preset holds the defaults for one known setting. presets.yaml explains the fields.
type preset struct {
	// LiveRoute says what the setting is called on each kind of route.
	v1alpha1.LiveRoute

	Type             v1alpha1.ValueType         `json:"type"`
	Unit             string                     `json:"unit"`
	Least            *intstr.IntOrString        `json:"least"`
	Granularity      *intstr.IntOrString        `json:"granularity"`
	Step             *intstr.IntOrString        `json:"step"`
	MemoryPerUnit    *resource.Quantity         `json:"memoryPerUnit"`
	MaxShrinkPercent int32                      `json:"maxShrinkPercent"`
	NeedsRestart     bool                       `json:"needsRestart"`
	Threshold        bool                       `json:"threshold"`
	Workers          bool                       `json:"workers"`
	Notation         v1alpha1.Notation          `json:"notation"`
	Files            []v1alpha1.ConfigMapTarget `json:"files"`
}

var presets = mustDecode[map[string]preset](presetsYAML)

// lookUp returns the named preset and the parameter name that it implies, or an empty preset for no name.
func lookUp(name string) (preset, string, error) {
	if name == "" {
		return preset{}, "", nil
	}
	for known, found := range presets {
		if strings.EqualFold(known, name) {
			return found, known[strings.LastIndex(known, "/")+1:], nil
		}
	}
	return preset{}, "", fmt.Errorf("there is no preset %q; use one of %s", name,
		strings.Join(slices.Sorted(maps.Keys(presets)), ", "))
}
