package parameter

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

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
	NotBelow         *floor                     `json:"notBelow"`
	Files            []v1alpha1.ConfigMapTarget `json:"files"`
}

// floor is another setting in the same file that the value must not go below.
type floor struct {
	Name    string `json:"name"`
	Pattern string `json:"pattern"`
}

var presets = sync.OnceValues(func() (map[string]preset, error) {
	var all map[string]preset
	err := yaml.UnmarshalStrict(presetsYAML, &all)
	return all, err
})

// lookUp returns the named preset and the parameter name that it implies, or an empty preset for no name.
func lookUp(name string) (preset, string, error) {
	all, err := presets()
	if name == "" || err != nil {
		return preset{}, "", err
	}
	for known, found := range all {
		if strings.EqualFold(known, name) {
			return found, known[strings.LastIndex(known, "/")+1:], nil
		}
	}
	return preset{}, "", fmt.Errorf("there is no preset %q; use one of %s", name,
		strings.Join(slices.Sorted(maps.Keys(all)), ", "))
}
