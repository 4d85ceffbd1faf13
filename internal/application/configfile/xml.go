package configfile

import (
	"fmt"
	"slices"
	"strings"
)

const narrowXMLPath = "narrow the path to one element, as with [@port='8080']"

func (p xmlPath) find(text string) (site, error) {
	matches, err := p.matches(text, false)
	switch {
	case err != nil:
		return site{}, err
	case len(matches) > 1:
		return site{}, repeated(text, p.starts(matches), narrowXMLPath)
	case len(matches) == 1 && p.attribute == "":
		return matches[0].content(text)
	case len(matches) == 1:
		sites := matches[0].named(p.attribute)
		if len(sites) > 1 {
			return site{}, repeated(text, []int{sites[0].start, sites[1].start}, "remove the repeated attribute")
		}
		return sites[0], nil
	}
	if commented, _ := p.matches(text, true); len(commented) > 0 {
		return site{}, commentedOut(text, p.starts(commented))
	}
	return site{}, missing(fmt.Sprintf("nothing matches %q", p.text))
}

// matches returns the selected elements that have the setting.
func (p xmlPath) matches(text string, uncomment bool) ([]*element, error) {
	document, err := parseXML(text, uncomment)
	if err != nil {
		return nil, err
	}
	hasSetting := keep(func(e *element) bool { return p.attribute == "" || len(e.named(p.attribute)) > 0 })
	return hasSetting(p.selectFrom(document)), nil
}

func (p xmlPath) starts(elements []*element) []int {
	var offsets []int
	for _, e := range elements {
		offset := e.tag.start
		if sites := e.named(p.attribute); len(sites) > 0 {
			offset = sites[0].start
		}
		offsets = append(offsets, offset)
	}
	slices.Sort(offsets)
	return offsets
}

func (e *element) content(text string) (site, error) {
	tag := e.tag.of(text)
	switch {
	case len(e.children) > 0 || len(e.texts) > 1:
		return site{}, fmt.Errorf(
			"%w: the element on %s holds more than one value; extend the path to a child or an /@attribute",
			ErrAmbiguous, lineNames(text, e.tag.start))
	case len(e.texts) == 1:
		return e.texts[0], nil
	case strings.HasSuffix(tag, "/>"):
		name := tag[1:strings.IndexAny(tag, " \t\r\n/")]
		encode := func(value string) string { return ">" + escapeXML(value) + "</" + name + ">" }
		return site{e.tag.end - len("/>"), e.tag.end, "", encode}, nil
	}
	return site{e.tag.end, e.tag.end, "", escapeXML}, nil
}

func (p xmlPath) insert(text, value string) (string, error) {
	document, err := parseXML(text, false)
	if err != nil {
		return "", err
	}
	owners := p.selectFrom(document)
	switch {
	case len(owners) == 0 || p.attribute == "":
		return "", fmt.Errorf("%w: the element of %q does not exist, and only attributes can be added; "+
			"add the element, or correct the path", ErrMissing, p.text)
	case len(owners) > 1:
		return "", repeated(text, p.starts(owners), narrowXMLPath)
	}
	tag := owners[0].tag
	at := tag.start + len(strings.TrimRight(tag.of(text), "/> \t\r\n"))
	return text[:at] + " " + p.attribute + `="` + escapeXML(value) + `"` + text[at:], nil
}
