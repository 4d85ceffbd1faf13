package configfile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlPath leads through mappings and lists to a scalar.
type yamlPath struct {
	text  string
	steps []yamlStep
	// document counts from 1. Zero searches all documents.
	document int
}

// yamlStep is a key, or with inList an index or a field=value test.
type yamlStep struct {
	key    string
	inList bool
	index  int
	value  string
}

// yamlStepText captures a key, a quoted key in three parts, an index, or a field and its value.
var yamlStepText = regexp.MustCompile(`^(?:\.([^.\[\]"']+)|\."([^"]+)"|\.?\["([^"]+)"\]|\.?\['([^']+)'\]` +
	`|\.?\[(\d{1,6})\]|\.?\[([^=\[\]]+)=([^\[\]]+)\])`)

func parseYAMLPath(text, section string) (editor, error) {
	path := yamlPath{text: text}
	if section != "" {
		var err error
		path.document, err = strconv.Atoi(section)
		if err != nil || path.document < 1 {
			return nil, fmt.Errorf("the section %q must be the number of a YAML document, from 1", section)
		}
	}
	for rest := "." + strings.TrimPrefix(text, "."); rest != ""; {
		match := yamlStepText.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf(`the YAML path cannot be read from %q on; `+
				`write it like server.tomcat.threads.max, pools[0].size or pools[name=web].size`, rest)
		}
		step := yamlStep{key: strings.Join(match[1:5], "")}
		if match[5] != "" {
			step.inList = true
			step.index, _ = strconv.Atoi(match[5]) // The pattern admits only small numbers.
		} else if match[6] != "" {
			step = yamlStep{inList: true, key: match[6], value: strings.Trim(match[7], `"'`)}
		}
		path.steps = append(path.steps, step)
		rest = rest[len(match[0]):]
	}
	if len(path.steps) > maxPathSteps {
		return nil, errTooManySteps
	}
	return path, nil
}

// yamlVisit is a node that the first steps of a path lead to.
type yamlVisit struct {
	node  *yaml.Node
	steps int
	// borrowed is set if the way led through an alias or a merge key.
	borrowed bool
}

// yamlWalk follows a path in every way that the keys allow, since a.b may be one key or two.
type yamlWalk struct {
	steps []yamlStep
	// spellings has the dottedKeys from each step on.
	spellings [][]string
	sameKey   func(a, b string) bool
	// seen ends the cycles and the blow-up that aliases can cause.
	seen        map[yamlVisit]bool
	visits      []yamlVisit
	comparisons int
}

func (p yamlPath) newWalk(sameKey func(a, b string) bool) *yamlWalk {
	w := &yamlWalk{steps: p.steps, sameKey: sameKey, seen: map[yamlVisit]bool{}}
	for i := range p.steps {
		w.spellings = append(w.spellings, dottedKeys(p.steps[i:]))
	}
	return w
}

// from returns every node that the path reaches in one document.
func (w *yamlWalk) from(root *yaml.Node) ([]yamlVisit, error) {
	clear(w.seen)
	first := len(w.visits)
	w.visit(yamlVisit{node: root})
	if w.exhausted() {
		return nil, errTooManyWays
	}
	return w.visits[first:], nil
}

func (w *yamlWalk) exhausted() bool {
	return len(w.visits) > maxYAMLVisits || w.comparisons > maxYAMLComparisons
}

func (w *yamlWalk) visit(v yamlVisit) {
	if v.node.Kind == yaml.AliasNode {
		v.node, v.borrowed = v.node.Alias, true
	}
	if w.seen[v] || w.exhausted() {
		return
	}
	w.seen[v] = true
	w.visits = append(w.visits, v)
	w.comparisons += len(v.node.Content)
	switch {
	case v.steps == len(w.steps):
	case v.node.Kind == yaml.MappingNode:
		w.visitMapping(v)
	case v.node.Kind == yaml.SequenceNode && w.steps[v.steps].inList:
		for i, item := range v.node.Content {
			if w.steps[v.steps].picks(i, item) {
				w.visit(yamlVisit{item, v.steps + 1, v.borrowed})
			}
		}
	}
}

func (w *yamlWalk) visitMapping(v yamlVisit) {
	spellings := w.spellings[v.steps]
	for i := 0; i+1 < len(v.node.Content) && !w.exhausted(); i += 2 {
		w.comparisons += len(spellings)
		key, value := v.node.Content[i], v.node.Content[i+1]
		if key.Tag == "!!merge" {
			for _, merged := range mergedMappings(value) {
				w.visit(yamlVisit{merged, v.steps, true})
			}
			continue
		}
		for n, spelling := range spellings {
			if w.sameKey(key.Value, spelling) {
				w.visit(yamlVisit{value, v.steps + n + 1, v.borrowed})
			}
		}
	}
}

// dottedKeys returns the keys that can stand for the first one, two or more steps: a, a.b, a.b.c.
func dottedKeys(steps []yamlStep) []string {
	var parts, keys []string
	for _, step := range steps {
		if step.inList {
			break
		}
		parts = append(parts, step.key)
		keys = append(keys, strings.Join(parts, "."))
	}
	return keys
}

func mergedMappings(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}

func (s yamlStep) picks(index int, item *yaml.Node) bool {
	if s.key == "" {
		return index == s.index
	}
	for i := 0; item.Kind == yaml.MappingNode && i+1 < len(item.Content); i += 2 {
		if item.Content[i].Value == s.key && item.Content[i+1].Value == s.value {
			return true
		}
	}
	return false
}
