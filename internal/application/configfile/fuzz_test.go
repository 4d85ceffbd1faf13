package configfile

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var edits = map[Format][]editCase{
	Value: valueEdits, Properties: propertiesEdits, XML: xmlEdits, YAML: yamlEdits, Directive: directiveEdits,
	INI: slices.Concat(optionEdits, iniEdits, phpEdits), Regex: slices.Concat(regexEdits, jvmEdits),
}

// fuzz checks on any text that an edit either fails or reads back, and that adding loses no byte.
func fuzz(f *testing.F, format Format) {
	for _, c := range edits[format] {
		_, value := c.values()
		f.Add(c.before(), c.path, c.section, string(c.dialect), value)
	}
	f.Fuzz(func(t *testing.T, text, path, section, dialect, value string) {
		l := locator(format, path, section, Dialect(dialect))
		_, readErr := Read(text, l)
		edited, err := Add(text, l, value)
		if err != nil {
			return
		}
		if got, err := Read(edited, l); err != nil || got != value {
			t.Fatalf("%q reads back as %q, %v", edited, got, err)
		}
		if again, err := Write(edited, l, value); err != nil || again != edited {
			t.Fatalf("a second write turned %q into %q, %v", edited, again, err)
		}
		if readErr != nil && removed(text, edited) != "" {
			t.Fatalf("adding turned %q into %q", text, edited)
		}
	})
}

// removed returns the part of the text that an edit replaced.
func removed(text, edited string) string {
	for text != "" && edited != "" && text[0] == edited[0] {
		text, edited = text[1:], edited[1:]
	}
	for text != "" && edited != "" && text[len(text)-1] == edited[len(edited)-1] {
		text, edited = text[:len(text)-1], edited[:len(edited)-1]
	}
	return text
}

func FuzzValue(f *testing.F)      { fuzz(f, Value) }
func FuzzProperties(f *testing.F) { fuzz(f, Properties) }
func FuzzINI(f *testing.F)        { fuzz(f, INI) }
func FuzzDirective(f *testing.F)  { fuzz(f, Directive) }
func FuzzXML(f *testing.F)        { fuzz(f, XML) }
func FuzzYAML(f *testing.F)       { fuzz(f, YAML) }
func FuzzRegex(f *testing.F)      { fuzz(f, Regex) }

// awkwardValue is made of the characters that mean something in one of the formats.
func awkwardValue(random *rand.Rand) string {
	parts := strings.Split(`a|7|é|😀| |\|\n|\u0041|"|'|#|;|=|:|: |- |!|&|&amp;|<|>|]]>|<!--|[|]|{|}|,|*|%|@|~|null`, "|")
	var value strings.Builder
	for range 1 + random.IntN(5) {
		value.WriteString(parts[random.IntN(len(parts))])
	}
	return value.String()
}

func TestAnyValueStaysTextAndLeavesItsNeighboursAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		format          Format
		prefix, section string
		text            string
	}{
		{Properties, "", "", "a=1\nb=1\nc=1\n"},
		{INI, "", "mysqld", "[mysqld]\na=1\nb='1' # x\nc=\"1\"\n"},
		{XML, "/r/@", "", `<r a="1" b='1' c="1"/>`},
		{YAML, "r.", "", "r:\n  a: 1\n  b: '1' # x\n  c: \"1\"\n"},
		{YAML, "", "", "{a: 1, b: 1, c: 1, d: 1, e: 1, f: 1}"},
	} {
		text, want := c.text, map[string]string{"a": "1", "b": "1", "c": "1"}
		for range 300 {
			key, value := string(rune('a'+random.IntN(6))), awkwardValue(random)
			edited, err := Add(text, locator(c.format, c.prefix+key, c.section, ""), value)
			if err != nil {
				t.Fatalf("%s: setting %s in %q: %v", c.format, key, text, err)
			}
			text, want[key] = edited, value
			for key, value := range want {
				if got, err := Read(text, locator(c.format, c.prefix+key, c.section, "")); err != nil || got != value {
					t.Fatalf("%s: %s in %q is %q, %v; want %q", c.format, key, text, got, err, value)
				}
			}
		}
	}
}

func TestNumbersComeAndGoWithoutATrace(t *testing.T) {
	for format, cases := range edits {
		for _, c := range cases {
			l := locator(format, c.path, c.section, c.dialect)
			first, err := Write(c.before(), l, "1234")
			if err != nil {
				t.Fatalf("%s/%s: %v", format, c.name, err)
			}
			if second, err := Write(first, l, "56"); err != nil || second != strings.Replace(first, "1234", "56", 1) {
				t.Errorf("%s/%s: %q became %q, %v", format, c.name, first, second, err)
			}
		}
	}
}
