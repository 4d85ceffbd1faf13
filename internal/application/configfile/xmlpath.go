package configfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// xmlPath is the subset of XPath that picks an attribute, or else an element's text.
type xmlPath struct {
	text      string
	steps     []xmlStep
	attribute string
	// beside is the first attribute in a path that ends in /@beside/../@attribute.
	beside string
}

type xmlStep struct {
	anyDepth bool
	name     string
	filters  []xmlFilter
}

// xmlFilter narrows the children of one parent.
type xmlFilter func([]*element) []*element

const xmlName = `[\pL_][\pL\d_.:-]*`

var (
	xmlStepStart = regexp.MustCompile(`^(//?)(\*|` + xmlName + `)`)
	xmlPosition  = regexp.MustCompile(`^\[\s*([1-9]\d{0,5})\s*\]`)
	xmlEquals    = regexp.MustCompile(`^\[\s*(@?)(` + xmlName + `)\s*=\s*(?:'([^']*)'|"([^"]*)"|(\d+))\s*\]`)
	xmlHas       = regexp.MustCompile(`^\[\s*(?:@(` + xmlName + `)|not\(@(` + xmlName + `)\))\s*\]`)
	xmlPathEnd   = regexp.MustCompile(`^(?:(?:/@(` + xmlName + `)/\.\.)?/@(` + xmlName + `)|/text\(\))?$`)
)

func parseXMLPath(text string) (editor, error) {
	path, rest := xmlPath{text: text}, text
	for {
		if end := xmlPathEnd.FindStringSubmatch(rest); end != nil && len(path.steps) > 0 {
			path.beside, path.attribute = end[1], end[2]
			return path, nil
		}
		start := xmlStepStart.FindStringSubmatch(rest)
		if start == nil {
			return nil, fmt.Errorf("the XML path cannot be read from %q on; "+
				"write it like /Server/Service/Connector[@port='8080']/@maxThreads or //session-timeout", rest)
		}
		step := xmlStep{anyDepth: start[1] == "//", name: localName(start[2])}
		rest = rest[len(start[0]):]
		for filter, n := parseXMLFilter(rest); n > 0; filter, n = parseXMLFilter(rest) {
			step.filters = append(step.filters, filter)
			rest = rest[n:]
		}
		path.steps = append(path.steps, step)
		if len(path.steps) > maxPathSteps {
			return nil, errTooManySteps
		}
	}
}

func localName(name string) string { return name[strings.LastIndexByte(name, ':')+1:] }

// parseXMLFilter returns the predicate at the start of the text, and its length.
func parseXMLFilter(text string) (xmlFilter, int) {
	if match := xmlPosition.FindStringSubmatch(text); match != nil {
		n, _ := strconv.Atoi(match[1]) // The pattern admits only small numbers.
		return func(all []*element) []*element { return all[min(n-1, len(all)):min(n, len(all))] }, len(match[0])
	}
	if match := xmlHas.FindStringSubmatch(text); match != nil {
		name, wanted := match[1]+match[2], match[1] != ""
		return keep(func(e *element) bool { return (len(e.named(name)) > 0) == wanted }), len(match[0])
	}
	match := xmlEquals.FindStringSubmatch(text)
	if match == nil {
		return nil, 0
	}
	name, want := match[2], match[3]+match[4]+match[5]
	equals := func(s site) bool { return s.value == want }
	if match[1] == "@" {
		return keep(func(e *element) bool { return slices.ContainsFunc(e.named(name), equals) }), len(match[0])
	}
	return keep(func(e *element) bool {
		return slices.ContainsFunc(e.children, func(child *element) bool {
			return child.name == localName(name) && slices.ContainsFunc(child.texts, equals)
		})
	}), len(match[0])
}

func keep(test func(*element) bool) xmlFilter {
	return func(all []*element) []*element {
		return slices.DeleteFunc(all, func(e *element) bool { return !test(e) })
	}
}

// selectFrom returns the elements that the steps lead to. The document lists parents before their children.
func (p xmlPath) selectFrom(document []*element) []*element {
	selected := document[:1]
	for _, step := range p.steps {
		if step.anyDepth {
			selected = withDescendants(document, selected)
		}
		named := keep(func(e *element) bool { return step.name == "*" || e.name == step.name })
		var next []*element
		for _, parent := range selected {
			children := named(slices.Clone(parent.children))
			for _, filter := range step.filters {
				children = filter(children)
			}
			next = append(next, children...)
		}
		selected = next
	}
	// An attribute that is yet to be added narrows nothing.
	hasBeside := func(e *element) bool { return len(e.named(p.beside)) > 0 }
	if slices.ContainsFunc(selected, hasBeside) {
		return keep(hasBeside)(selected)
	}
	return selected
}

func withDescendants(document, roots []*element) []*element {
	inside := map[*element]bool{}
	for _, root := range roots {
		inside[root] = true
	}
	var all []*element
	for _, e := range document {
		if inside[e] || inside[e.parent] {
			inside[e] = true
			all = append(all, e)
		}
	}
	return all
}
