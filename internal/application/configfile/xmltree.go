package configfile

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// element is an XML element with the places of its parts.
type element struct {
	name       string
	parent     *element
	children   []*element
	tag        span
	attributes []attribute
	// texts are the runs of text that are not blank.
	texts []site
}

type attribute struct {
	name string
	site site
}

func (e *element) named(name string) []site {
	var sites []site
	for _, a := range e.attributes {
		if a.name == name {
			sites = append(sites, a.site)
		}
	}
	return sites
}

var (
	xmlDeclaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*>`)
	xmlAttribute   = regexp.MustCompile(`([^\s="']+)\s*=\s*("[^"]*"|'[^']*')`)
	xmlEntity      = regexp.MustCompile(`<!ENTITY\s+(` + xmlName + `)`)
)

// xmlTree collects elements in document order, after a nameless root.
type xmlTree struct {
	text     string
	elements []*element
	// uncomment reads what is in comments as if it were not.
	uncomment bool
}

func parseXML(text string, uncomment bool) ([]*element, error) {
	tree := xmlTree{text: text, elements: []*element{{}}, uncomment: uncomment}
	// A ConfigMap holds UTF-8, whatever encoding and version the declaration names.
	if offset, err := tree.read(span{len(xmlDeclaration.FindString(text)), len(text)}, tree.elements[0]); err != nil {
		// The decoder's own message quotes the text.
		return nil, fmt.Errorf("%w: it is not well-formed XML at %s; check the tags, quotes and & signs up to there",
			ErrMalformed, lineNames(text, offset))
	}
	return tree.elements, nil
}

// read adds a part of the text below an element. On failure it returns how far it came.
func (t *xmlTree) read(part span, current *element) (int, error) {
	decoder := xml.NewDecoder(strings.NewReader(part.of(t.text)))
	for at := (span{part.start, part.start}); ; {
		token, err := decoder.Token()
		at = span{at.end, part.start + int(decoder.InputOffset())}
		if errors.Is(err, io.EOF) {
			return 0, nil
		} else if err != nil {
			return at.end, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			current = t.open(token, at, current)
		case xml.EndElement:
			current = current.parent
		case xml.CharData:
			if value := strings.Trim(string(token), " \t\r\n"); value != "" {
				current.texts = append(current.texts, t.textSite(at, value))
			}
		case xml.Directive:
			// Declared entities are never expanded. They read as placeholders, which are not edited.
			if decoder.Entity == nil {
				decoder.Entity = map[string]string{}
			}
			for _, match := range xmlEntity.FindAllStringSubmatch("<!"+string(token), -1) {
				decoder.Entity[match[1]] = placeholder
			}
		case xml.Comment:
			if t.uncomment {
				// Most comments are prose, so whatever is read before an error will do.
				_, _ = t.read(span{at.start + len("<!--"), at.end - len("-->")}, current)
			}
		}
	}
}

func (t *xmlTree) open(token xml.StartElement, tag span, parent *element) *element {
	e := &element{name: token.Name.Local, parent: parent, tag: tag}
	raw := tag.of(t.text)
	for i, match := range xmlAttribute.FindAllStringSubmatchIndex(raw, len(token.Attr)) {
		value := site{tag.start + match[4] + 1, tag.start + match[5] - 1, token.Attr[i].Value, escapeXML}
		e.attributes = append(e.attributes, attribute{raw[match[2]:match[3]], value})
	}
	parent.children = append(parent.children, e)
	t.elements = append(t.elements, e)
	return e
}

func (t *xmlTree) textSite(at span, value string) site {
	const open, end = "<![CDATA[", "]]>"
	encode := escapeXML
	if strings.HasPrefix(at.of(t.text), open) {
		at, encode = span{at.start + len(open), at.end - len(end)}, verbatim
	}
	at = at.trim(t.text)
	return site{at.start, at.end, value, encode}
}

// escapeXML writes ASCII, which reads the same in any encoding that the file may declare.
func escapeXML(value string) string {
	var out strings.Builder
	for _, r := range value {
		if r > '~' || strings.ContainsRune(`<>&"'`, r) {
			fmt.Fprintf(&out, "&#%d;", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
