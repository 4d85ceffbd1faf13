package configfile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

// propertyKey is a key in a file as java.util.Properties reads it.
type propertyKey string

const (
	continuation = `\\(?:(?:\r\n|\r|\n)[ \t\f]*|\z)`
	propertyGap  = `(?:[ \t\f]|` + continuation + `)*`
)

var (
	// propertyLine captures a logical line's key, separator, value and trailing blanks.
	propertyLine = regexp.MustCompile(`^((?:(?:` + continuation + `)*(?:\\[^\r\n]|[^\\=: \t\f\r\n]))*)` +
		`(` + propertyGap + `[=:]?` + propertyGap + `)` +
		`((?:[ \t\f]*(?:` + continuation + `|\\.|[^\\ \t\f\r\n]))*)([ \t\f]*)`)
	continuations  = regexp.MustCompile(continuation + `|(\\.)`)
	propertyEscape = regexp.MustCompile(`(?:\\u[[:xdigit:]]{4})+|\\.`)
	leadingGap     = regexp.MustCompile(`^` + propertyGap)
)

func (k propertyKey) find(text string) (site, error) {
	var (
		last               site
		matches, commented []int
		similar            []int
		// Spring Boot splits a file into documents at #---, and profiles choose among them.
		newDocument, severalDocuments bool
		next                          int
	)
	for line := range lines(text) {
		if line.start < next {
			continue
		}
		start := line.start + len(leadingGap.FindString(text[line.start:]))
		next = start + 1
		if start == len(text) || text[start] == '\r' || text[start] == '\n' {
			continue
		}
		if text[start] == '#' || text[start] == '!' {
			comment := span{start, max(start, line.end)}.of(text)
			newDocument = newDocument || comment == "#---" || comment == "!---"
			if key, _ := parseProperty(strings.TrimLeft(comment, "#! \t"), 0); key == string(k) {
				commented = noteOffset(commented, start)
			}
			continue
		}
		key, found := parseProperty(text, start)
		next = found.end
		if key == string(k) {
			severalDocuments = severalDocuments || (newDocument && len(matches) > 0)
			matches = noteOffset(matches, start)
			last, newDocument = found, false
		} else if resemble(key, string(k)) {
			similar = noteOffset(similar, start)
		}
	}
	switch {
	case severalDocuments:
		return site{}, repeated(text, matches, "keep it in one #--- document, or move it to a key of its own")
	case len(matches) > 0:
		return last, nil
	case len(similar) > 0:
		return site{}, misspelt(text, similar[0])
	case len(commented) > 0:
		return site{}, commentedOut(text, commented)
	}
	return site{}, missing(fmt.Sprintf("no line sets %q", string(k)))
}

// parseProperty reads the logical line at start. Java counts trailing blanks as part of the value,
// where they break numbers, so they are not read but are replaced.
func parseProperty(text string, start int) (string, site) {
	parts := propertyLine.FindStringSubmatch(text[start:])
	key, separator, value := parts[1], parts[2], parts[3]
	found := site{
		start + len(key) + len(separator), start + len(parts[0]), unescapeProperty(value), escapePropertyValue,
	}
	if value == "" && (separator == "" || strings.Contains(separator, `\`)) {
		found.start = start + len(key)
		found.encode = func(value string) string { return "=" + escapePropertyValue(value) }
	}
	return unescapeProperty(key), found
}

func unescapeProperty(raw string) string {
	if !strings.Contains(raw, `\`) {
		return raw
	}
	return propertyEscape.ReplaceAllStringFunc(continuations.ReplaceAllString(raw, "$1"), func(escape string) string {
		if n := strings.IndexByte("tnrf", escape[1]); n >= 0 {
			return "\t\n\r\f"[n : n+1]
		}
		if escape[1] != 'u' || len(escape) == 2 {
			return escape[1:]
		}
		var units []uint16
		for digits := range strings.SplitSeq(escape[2:], `\u`) {
			unit, _ := strconv.ParseUint(digits, 16, 16) // The pattern admits only four hex digits.
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

// escapeProperty writes ASCII, which reads the same as ISO 8859-1 and as UTF-8.
func escapeProperty(s string, special func(i int, r rune) bool) string {
	var out strings.Builder
	for i, r := range s {
		switch {
		case r < ' ' || r > '~':
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		case r == '\\' || special(i, r):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func escapePropertyValue(value string) string {
	return escapeProperty(value, func(i int, r rune) bool {
		return i == 0 && strings.ContainsRune(" =:", r) || i == len(value)-1 && r == ' '
	})
}

func (k propertyKey) insert(text, value string) (string, error) {
	key := escapeProperty(string(k), func(_ int, r rune) bool { return strings.ContainsRune(" =:#!", r) })
	line := key + "=" + escapePropertyValue(value)
	if strings.HasSuffix(strings.TrimRight(text, "\r\n"), `\`) {
		// An empty line ends a continuation, which would otherwise swallow the new key.
		return appendLines(text, "", line), nil
	}
	return appendLines(text, line), nil
}
