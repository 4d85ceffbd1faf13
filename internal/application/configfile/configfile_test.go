package configfile

import (
	"errors"
	"strings"
	"testing"
)

func TestValidate(t *testing.T) {
	for l, want := range map[Locator]string{
		{Format: "TOML", Path: "a"}:                      "unknown format",
		{Format: Properties}:                             "needs a path",
		{Format: YAML, Path: strings.Repeat("a", 2000)}:  "longer than",
		{Format: INI, Path: "a=1\nb"}:                    "not an INI key",
		{Format: INI, Path: "a", Section: "[mysqld]"}:    "without brackets",
		{Format: XML, Path: "Connector/@maxThreads"}:     "write it like",
		{Format: XML, Path: "/a[contains(@b,'c')]"}:      `"[contains`,
		{Format: XML, Path: "/@a"}:                       "write it like",
		{Format: XML, Path: "/a[0]"}:                     `"[0]"`,
		{Format: YAML, Path: "a..b"}:                     `"..b"`,
		{Format: YAML, Path: "a", Section: "production"}: "number of a YAML document",
		{Format: Regex, Path: `\d+`}:                     "exactly one group",
		{Format: Regex, Path: `(a)=(\d+)`}:               "exactly one group",
		{Format: Regex, Path: `(?<=a)(\d+)`}:             "RE2",
	} {
		if err := l.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v; want %q", l, err, want)
		}
	}
}

func TestUnfitTextIsRefused(t *testing.T) {
	for name, text := range map[string]string{
		"too large": "a=1\n" + strings.Repeat("#", maxTextBytes),
		"UTF-16":    "a\x00=\x001\x00",
		"Latin-1":   "a=1\n# caf\xe9",
	} {
		if _, err := Add(text, Locator{Format: Properties, Path: "a"}, "2"); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestUnfitValueIsRefused(t *testing.T) {
	for _, value := range []string{
		"1\nb=2", "1\r", "\x00", "\xff", "a\u2028b", "${HOME}", strings.Repeat("9", maxTextBytes),
	} {
		if _, err := Write("a=1", Locator{Format: Properties, Path: "a"}, value); err == nil {
			t.Errorf("wrote %.20q", value)
		}
	}
}

func TestWritingTheSameValueKeepsItsSpelling(t *testing.T) {
	const text = `<a b="&#49;"/>`
	if got, err := Write(text, Locator{Format: XML, Path: "/a/@b"}, "1"); err != nil || got != text {
		t.Errorf("got %q, %v", got, err)
	}
}

// BenchmarkLargestText reads texts of 1 MiB that are as hard as each format allows.
func BenchmarkLargestText(b *testing.B) {
	fill := func(part string) string { return strings.Repeat(part, (maxTextBytes-16)/len(part)) }
	for name, c := range map[string]struct {
		Locator
		text string
	}{
		"properties":    {locator(Properties, "a", "", ""), fill("b=1\n")},
		"continuations": {locator(Properties, "a", "", ""), fill("\\\n")},
		"option file":   {locator(INI, "a", "mysqld", ""), fill("[mysqld]\na=1\n")},
		"wide XML":      {locator(XML, "//a//b/@c", "", ""), "<a>" + fill("<b c=''/>") + "</a>"},
		"deep XML": {
			locator(XML, "//a//a//a/@c", "", ""), strings.Repeat("<a>", 140000) + strings.Repeat("</a>", 140000),
		},
		"XML comments":  {locator(XML, "//a/@c", "", ""), fill("<!--<a>-->")},
		"YAML":          {locator(YAML, "a.b.c", "", ""), fill("a: {b: 1}\n")},
		"documents":     {locator(YAML, "a", "", ""), fill("a: 1\n---\n")},
		"pattern":       {locator(Regex, `a=(\d)`, "", ""), fill("a=1 # \"\r\n")},
		"open comments": {locator(Regex, `a=(\d)`, "", ""), fill("<!-- /* '")},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = Read(c.text, c.Locator)
			}
		})
	}
}
