package configfile

import (
	"fmt"
	"regexp"
	"strings"
)

// directiveSyntax is how a server writes a setting as a name and one value.
type directiveSyntax struct {
	// value captures the value, with its quotes, in the rest of a line. It is nil if statements are not lines.
	value *regexp.Regexp
	// unquoted matches the values that need no quotes.
	unquoted         *regexp.Regexp
	quote, separator string
}

const (
	doubleQuoted = `"(?:\\.|[^"\\])*"`
	singleQuoted = `'(?:\\.|[^'\\])*'`
)

var (
	postgresSyntax = directiveSyntax{
		value:    regexp.MustCompile(`^[ \t]*=?[ \t]*('(?:\\.|''|[^'\\])*'|[^\s#'"=]+)[ \t]*(?:#.*)?$`),
		unquoted: regexp.MustCompile(`^(?:-?\d+[a-zA-Z]*|-?\d+\.\d+|[a-zA-Z_]\w*)$`),
		quote:    `'`, separator: " = ",
	}
	// Redis takes no comment after a value.
	redisSyntax = directiveSyntax{
		value:    regexp.MustCompile(`^[ \t]+(` + doubleQuoted + `|` + singleQuoted + `|[^\s"']+)[ \t]*$`),
		unquoted: bareWord,
		quote:    `"`, separator: " ",
	}
	nginxSyntax = directiveSyntax{unquoted: bareWord, quote: `"`}

	directiveName = regexp.MustCompile(`^[\w.-]+`)
	backslashed   = regexp.MustCompile(`\\(.)|'(')`)
)

func (s directiveSyntax) encode(value string) string {
	if s.unquoted.MatchString(value) {
		return value
	}
	return s.quote + strings.NewReplacer(`\`, `\\`, s.quote, `\`+s.quote).Replace(value) + s.quote
}

// site is that of a value which may have quotes. They stay.
func (s directiveSyntax) site(text string, at span) site {
	raw := at.of(text)
	quote := raw[:1]
	if len(raw) < 2 || quote != `"` && quote != `'` || !strings.HasSuffix(raw, quote) {
		return site{at.start, at.end, raw, s.encode}
	}
	value := backslashed.ReplaceAllStringFunc(raw[1:len(raw)-1], func(escape string) string {
		if escape == "''" && quote != `'` {
			return escape
		}
		return escape[1:]
	})
	return site{at.start, at.end, value, func(value string) string {
		if s.unquoted.MatchString(value) {
			return quote + value + quote
		}
		return s.encode(value)
	}}
}

func newDirective(l Locator) (editor, error) {
	if directiveName.FindString(l.Path) != l.Path {
		return nil, fmt.Errorf("the path %q is not a setting's name; write the name alone", l.Path)
	}
	switch l.Dialect {
	case PostgreSQL:
		return lineDirective{l.Path, postgresSyntax}, nil
	case Redis:
		return lineDirective{l.Path, redisSyntax}, nil
	case Nginx:
		return nginxDirective{name: l.Path, block: l.Section}, nil
	default:
		return nil, fmt.Errorf("format %s needs the notation PostgreSQL, Redis or Nginx", Directive)
	}
}

// lineDirective is a setting on a line of its own. Its name matches in any case, and the last line counts.
type lineDirective struct {
	name   string
	syntax directiveSyntax
}

func (d lineDirective) find(text string) (site, error) {
	var last span
	for line := range lines(text) {
		if line = line.trim(text); startsWithName(line.of(text), d.name) {
			last = line
		}
	}
	if last == (span{}) {
		return site{}, directiveMissing(text, d.name)
	}
	rest := span{last.start + len(d.name), last.end}
	match := d.syntax.value.FindStringSubmatchIndex(rest.of(text))
	if match == nil {
		return site{}, notOneValue(text, last.start)
	}
	return d.syntax.site(text, span{rest.start + match[2], rest.start + match[3]}), nil
}

func (d lineDirective) insert(text, value string) (string, error) {
	return appendLines(text, d.name+d.syntax.separator+d.syntax.encode(value)), nil
}

func startsWithName(line, name string) bool {
	return strings.EqualFold(directiveName.FindString(line), name)
}

func directiveMissing(text, name string) error {
	var commented []int
	for line := range lines(text) {
		content := line.trim(text).of(text)
		if strings.HasPrefix(content, "#") && startsWithName(strings.TrimLeft(content, "# \t"), name) {
			commented = noteOffset(commented, line.start)
		}
	}
	if len(commented) > 0 {
		return commentedOut(text, commented)
	}
	return missing(fmt.Sprintf("no line sets %q", name))
}

func notOneValue(text string, offset int) error {
	return fmt.Errorf("%w: %s does not give it exactly one value; correct the line, or use format Regex",
		ErrMalformed, lineNames(text, offset))
}
