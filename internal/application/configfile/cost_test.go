package configfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"cotuner.io/cotuner/test/heap"
)

func TestTheDensestTextsStayWithinTheirMemory(t *testing.T) {
	for _, c := range []struct {
		format                  Format
		path, start, piece, end string
		want                    error
	}{
		{YAML, "x", "x: 1\ny: [", "0,", "0]", nil},
		{YAML, "x", "x: 1\ny:\n", "-\n", "", nil},
		{YAML, "x", "x: 1\n", "key12: val\n", "", nil},
		{YAML, "x", "", "\n", "x: 1", nil},
		{YAML, "x", "x: 1\ny: {", "a,", "a}", ErrMalformed},
		{YAML, "x", "x: 1\n", "?\n", "", ErrMalformed},
		{YAML, "x", "", "#x:\n", "", ErrCommentedOut},
		{YAML, strings.Repeat(".a", maxPathSteps), "&r\na: *r\n<<: [", "{b: 1},     ", "*r]", ErrAmbiguous},
		{XML, "//a", "<r>", "<a/>", "</r>", ErrAmbiguous},
		{XML, "//x", "<r><!--", "<a>", "--></r>", ErrMissing},
		{XML, "//x", "<r", " a=''", "/>", ErrMissing},
		{INI, "x", "", "x\n", "", ErrAmbiguous},
		{Properties, "x", "", "x\n", "", nil},
		{Regex, "(a)", "", "a", "", ErrAmbiguous},
		{Regex, "(x)", "", "#\r\n", "x", nil},
		{Value, "", "", "a", "", nil},
	} {
		for _, size := range []int{maxLightTreeBytes, maxTextBytes} {
			text := c.start + strings.Repeat(c.piece, (size-len(c.start+c.end))/len(c.piece)) + c.end
			var err error
			held := heap.Peak(func() { _, err = Read(text, Locator{Format: c.format, Path: c.path}) })
			most := int64(10 << 20)
			if Heavy(text, c.format) {
				most = 110 << 20
			}
			if held > most || size == maxTextBytes && !errors.Is(err, c.want) {
				t.Errorf("%d bytes of %s %q take %d MiB and give %v", size, c.format, c.piece, held>>20, err)
			}
		}
	}
}

func TestNoYAMLHasMoreNodesThanAreCountedBeforeParsing(t *testing.T) {
	var count func(*yaml.Node) int
	count = func(node *yaml.Node) int {
		nodes := 1
		for _, child := range node.Content {
			nodes += count(child)
		}
		return nodes
	}
	pieces := []string{"a", "- ", "-", "? ", ": ", ":", ",", "[", "]", "{", "}", "\n", "\n ", "&a ", "*a", "!t ", "''"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		var text strings.Builder
		for range 1 + random.IntN(8) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		roots, _ := yamlPath{}.documents(text.String())
		if most := mostYAMLNodes(text.String()); len(roots) == 1 && count(roots[0]) > 1+most {
			t.Fatalf("%q has %d nodes, but %d were counted", &text, count(roots[0]), most)
		}
	}
}

func TestAPathThatWouldCostTooMuchIsRefused(t *testing.T) {
	for _, locator := range []Locator{
		{Format: Regex, Path: fmt.Sprintf("(x)(?:%s){1000}", strings.Repeat("a.", 400))},
		{Format: YAML, Path: strings.Repeat(".a", maxPathSteps+1)},
		{Format: XML, Path: strings.Repeat("//a", maxPathSteps+1)},
	} {
		if locator.Validate() == nil {
			t.Errorf("%s %.20s is accepted", locator.Format, locator.Path)
		}
	}
}
