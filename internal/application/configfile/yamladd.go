package configfile

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// insert adds the missing keys at the top of the deepest mapping that the path reaches.
// Where a mapping ends is harder to know, as its last value may be a block of text.
func (p yamlPath) insert(text, value string) (string, error) {
	roots, err := p.documents(text)
	if err != nil {
		return "", err
	}
	if len(roots) > 1 {
		return "", fmt.Errorf("%w: the file has %d documents; set the section to the number of the one to add it to",
			ErrAmbiguous, len(roots))
	}
	var deepest yamlVisit
	for _, root := range roots {
		visits, err := p.newWalk(equal).from(root)
		if err != nil {
			return "", err
		}
		deepest = slices.MaxFunc(visits, func(a, b yamlVisit) int { return a.steps - b.steps })
	}
	steps := p.steps[deepest.steps:]
	switch parent := deepest.node; {
	case deepest.borrowed || slices.ContainsFunc(steps, func(s yamlStep) bool { return s.inList }):
	case parent == nil && p.document <= 1:
		return appendLines(text, nestedKeys(steps, value)...), nil
	case parent != nil && parent.Kind == yaml.MappingNode && parent.Style&yaml.FlowStyle == 0:
		first := parent.Content[0]
		at := yamlOffset(text, first)
		lineBreak := newline(text) + strings.Repeat(" ", first.Column-1)
		return text[:at] + strings.Join(nestedKeys(steps, value), lineBreak) + lineBreak + text[at:], nil
	}
	return "", fmt.Errorf(
		"%w: %q can be added only below an indented mapping that has keys of its own; add it to the file yourself",
		ErrMissing, p.text)
}

func nestedKeys(steps []yamlStep, value string) []string {
	var nested []string
	for depth, step := range steps {
		nested = append(nested, strings.Repeat("  ", depth)+yamlScalar(step.key)+":")
	}
	nested[len(nested)-1] += " " + yamlScalar(value)
	return nested
}
