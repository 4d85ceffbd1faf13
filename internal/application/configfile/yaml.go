package configfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	yamlErrorLine = regexp.MustCompile(`^yaml: (line \d+):`)
	yamlLineBreak = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
	// A node's position is that of its anchor or tag, if it has one.
	yamlProperties   = regexp.MustCompile(`^(?:[&!][^\s,\]}]*(?:\s+#.*)*\s*)*`)
	yamlDoubleQuoted = regexp.MustCompile(`^"(?s:\\.|[^"\\])*"`)
	yamlSingleQuoted = regexp.MustCompile(`^'(?:''|[^'])*'`)
	yamlPlain        = regexp.MustCompile(`^-?[\w./+]([\w./+%@-]|:\w)*$`)
	// yamlKeyword matches words that YAML 1.1 parsers, such as Spring Boot's, do not read as text.
	yamlKeyword   = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|null)$`)
	yamlCommented = regexp.MustCompile(`^[ \t]*#+[ \t-]*["']?([^\s:"']+)["']?[ \t]*:`)
)

var jsonEscape = regexp.MustCompile(`\\[\\/]|\\u[dD][89a-fA-F][[:xdigit:]]{2}`)

// maskJSONEscapes replaces the escapes for a slash and for half an emoji, which the parser refuses. Offsets stay.
func maskJSONEscapes(text string) string {
	return jsonEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if len(escape) == len(`\\`) {
			return `\\`
		}
		return `\ufffd`
	})
}

// documents returns the roots of the documents that the path is looked up in.
func (p yamlPath) documents(text string) ([]*yaml.Node, error) {
	if mostYAMLNodes(text) > maxYAMLNodes {
		return nil, errTooDense
	}
	if json.Valid([]byte(text)) {
		text = maskJSONEscapes(text)
	}
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for number := 1; ; number++ {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			// The decoder's own message can quote the text.
			where := ""
			if line := yamlErrorLine.FindStringSubmatch(err.Error()); line != nil {
				where = " near " + line[1]
			}
			return nil, fmt.Errorf(
				"%w: it is not valid YAML%s; check the quotes, anchors and indentation, which takes plain spaces only",
				ErrMalformed, where)
		}
		if p.document == 0 || p.document == number {
			roots = append(roots, document.Content...)
		}
	}
}

// targets returns the nodes at the end of the path. A mapping's own key hides one that it merges in.
func (p yamlPath) targets(roots []*yaml.Node, sameKey func(a, b string) bool) ([]yamlVisit, error) {
	var all []yamlVisit
	walk := p.newWalk(sameKey)
	for _, root := range roots {
		visits, err := walk.from(root)
		if err != nil {
			return nil, err
		}
		var own, borrowed []yamlVisit
		for _, v := range visits {
			if v.steps == len(p.steps) && v.borrowed {
				borrowed = append(borrowed, v)
			} else if v.steps == len(p.steps) {
				own = append(own, v)
			}
		}
		if len(own) == 0 {
			own = borrowed
		}
		all = append(all, own...)
	}
	return all, nil
}

func equal(a, b string) bool { return a == b }

func (p yamlPath) find(text string) (site, error) {
	roots, err := p.documents(text)
	if err != nil {
		return site{}, err
	}
	found, err := p.targets(roots, equal)
	if err != nil {
		return site{}, err
	}
	if len(found) == 0 {
		return site{}, p.whyMissing(text, roots)
	}
	var offsets []int
	for _, v := range found[:min(len(found), namedLines+1)] {
		offsets = append(offsets, yamlOffset(text, v.node))
	}
	switch where := lineNames(text, offsets[0]); {
	case len(found) > 1:
		return site{}, repeated(text, offsets, "remove all but one, or set the section to the number of a document")
	case found[0].borrowed:
		return site{}, fmt.Errorf("%w: it comes through an alias from %s, which others may share; "+
			"point the path there, or give the setting its own value", ErrAmbiguous, where)
	case found[0].node.Kind != yaml.ScalarNode:
		return site{}, fmt.Errorf("%w: the path leads to a mapping or list on %s; extend it to one value",
			ErrAmbiguous, where)
	}
	return yamlSite(text, found[0].node, offsets[0])
}

func (p yamlPath) whyMissing(text string, roots []*yaml.Node) error {
	similar, err := p.targets(roots, resemble)
	if err != nil {
		return err
	}
	if len(similar) > 0 {
		return misspelt(text, yamlOffset(text, similar[0].node))
	}
	var commented []int
	for line := range lines(text) {
		if match := yamlCommented.FindStringSubmatch(line.of(text)); match != nil {
			if strings.HasSuffix("."+p.text, "."+match[1]) {
				commented = noteOffset(commented, line.start)
			}
		}
	}
	if len(commented) > 0 {
		return commentedOut(text, commented)
	}
	return missing(fmt.Sprintf("nothing matches %q", p.text))
}

// yamlOffset converts a node's line and column, which counts characters, to bytes.
func yamlOffset(text string, node *yaml.Node) int {
	start := 0
	for range node.Line - 1 {
		if lineBreak := yamlLineBreak.FindStringIndex(text[start:]); lineBreak != nil {
			start += lineBreak[1]
		}
	}
	column := 1
	for i := range text[start:] {
		if column == node.Column {
			return start + i
		}
		column++
	}
	return len(text)
}

func yamlSite(text string, node *yaml.Node, offset int) (site, error) {
	start := offset + len(yamlProperties.FindString(text[offset:]))
	rest := text[start:]
	switch style := node.Style &^ yaml.TaggedStyle; {
	case style == yaml.DoubleQuotedStyle:
		return site{start, start + len(yamlDoubleQuoted.FindString(rest)), node.Value, strconv.Quote}, nil
	case style == yaml.SingleQuotedStyle:
		quote := func(value string) string { return "'" + strings.ReplaceAll(value, "'", "''") + "'" }
		return site{start, start + len(yamlSingleQuoted.FindString(rest)), node.Value, quote}, nil
	case style == 0 && node.Value == "" && start == offset && strings.HasSuffix(text[:start], ":"):
		return site{start, start, "", func(value string) string { return " " + yamlScalar(value) }}, nil
	case style == 0 && node.Value != "" && strings.HasPrefix(rest, node.Value):
		return site{start, start + len(node.Value), node.Value, func(value string) string {
			if yamlKeyword.MatchString(node.Value) && yamlKeyword.MatchString(value) {
				return value
			}
			return yamlScalar(value)
		}}, nil
	}
	return site{}, fmt.Errorf(
		"%w: the value on %s is not on one line after its key; write it so, or use format Regex for a part of it",
		ErrMalformed, lineNames(text, offset))
}

func yamlScalar(value string) string {
	if yamlPlain.MatchString(value) && !yamlKeyword.MatchString(value) {
		return value
	}
	return strconv.Quote(value)
}
