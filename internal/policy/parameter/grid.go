package parameter

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/intstr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
)

// defaultGridPoints is the most values that a default step gives.
const defaultGridPoints = 100

// grid turns bounds into the values that may be tried.
func grid(spec v1alpha1.Parameter, known preset, inFile spelling) (resources.Range, error) {
	scale := inFile.scale
	if scale.Type == v1alpha1.TypeChoice {
		return resources.Range{Max: int64(len(scale.choices) - 1), Step: 1}, nil
	}
	if spec.Min == nil || spec.Max == nil {
		return resources.Range{}, errors.New("set both min and max")
	}
	var problems []error
	read := func(field string, text *intstr.IntOrString, otherwise int64) int64 {
		if text == nil {
			return otherwise
		}
		value, err := scale.bound(text.String())
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", field, err))
		}
		return value
	}
	low, high := read("min", spec.Min, 0), read("max", spec.Max, 0)
	least := read("least", known.Least, 0)
	granule := max(read("granularity", known.Granularity, scale.unit), inFile.bare)
	if scale.Type == v1alpha1.TypeDecimal {
		granule = 1
	}
	step := read("step", spec.Step, read("step", known.Step, defaultStep(scale, high-low, granule)))

	switch {
	case len(problems) > 0:
		return resources.Range{}, problems[0]
	case low > high:
		return resources.Range{}, fmt.Errorf("min %s is above max %s; lower min or raise max", scale.Display(low),
			scale.Display(high))
	case low < least:
		return resources.Range{}, fmt.Errorf("min %s is too low; raise it to at least %s", scale.Display(low),
			scale.Display(least))
	case step <= 0:
		return resources.Range{}, errors.New("step must be above zero")
	case low%granule != 0 || step%granule != 0:
		return resources.Range{}, fmt.Errorf(
			"min and step must be multiples of %s, the least that the server tells apart", scale.Display(granule))
	case low < high && step > high-low:
		return resources.Range{}, fmt.Errorf("step %s leaves no value but min; set a smaller step or widen the bounds",
			scale.Display(step))
	}
	return resources.Range{Min: low, Max: high - (high-low)%step, Step: step}, nil
}

// defaultStep is the least round multiple of granule that covers span in few enough steps.
func defaultStep(scale Scale, span, granule int64) int64 {
	multiples, base := []int64{1, 2, 5}, int64(10)
	if scale.Type == v1alpha1.TypeBytes {
		multiples, base = []int64{1}, 2
	}
	for power := granule; ; power *= base {
		for _, multiple := range multiples {
			if step := power * multiple; step*defaultGridPoints >= span {
				return step
			}
		}
	}
}
