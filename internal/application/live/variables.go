package live

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
)

// Names of variables are spliced into SQL, so they are checked here as well as by the API server.
var variablePattern = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9_]*$`)

// variableList is the shared part of the protocols that set live.variables.
type variableList struct{ spec *v1alpha1.LiveRoute }

func (v variableList) complete(preset v1alpha1.LiveRoute) {
	if len(v.spec.Variables) == 0 {
		v.spec.Variables = slices.Clone(preset.Variables)
	}
}

func (v variableList) validateFor(route string) error {
	if len(v.spec.Variables) == 0 {
		return fmt.Errorf("the %[1]s route needs live.variables, or a %[1]s preset", route)
	}
	for _, name := range v.spec.Variables {
		if !variablePattern.MatchString(name) {
			return fmt.Errorf("live.variables: %q is not a variable's name", name)
		}
	}
	return nil
}

// withUnderscores spells the variables as SQL does. Option files and command lines also take dashes.
func (v variableList) withUnderscores() []string {
	names := make([]string, len(v.spec.Variables))
	for i, name := range v.spec.Variables {
		names[i] = strings.ToLower(strings.ReplaceAll(name, "-", "_"))
	}
	return names
}

func errNeedsRestart(variable string) error {
	return fmt.Errorf("%w: %s cannot change while the server runs; set needsRestart", ErrRejected, variable)
}
