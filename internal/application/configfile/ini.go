package configfile

import (
	"fmt"
	"regexp"
	"strings"
)

// iniKey is a key in an INI file or a MySQL option file.
type iniKey struct {
	key, section string
	// server is set if the section is one that a MySQL or MariaDB server reads.
	server bool
	// php is set for PHP's files, where the last of a group's equal keys counts.
	php bool
}

// iniLine is a group header, a key, or a comment that looks like a key.
type iniLine struct {
	span
	group, key        string
	header, commented bool
}

var (
	iniKeyName     = regexp.MustCompile(`^[\w$][\w.$/:\[\]-]*( [\w.-]+)*$`)
	iniSectionName = regexp.MustCompile(`^([^\[\]\s]+( [^\[\]\s]+)*)?$`)
	// iniValue captures a value up to a comment, which needs a blank before it.
	iniValue = regexp.MustCompile(`^[ \t]*("[^"]*"|'[^']*'|[^ \t;#]\S*(?:[ \t]+[^ \t;#]\S*)*|)`)
	// In PHP, a comment needs no blank before it.
	phpValue = regexp.MustCompile(`^[ \t]*("[^"]*"|'[^']*'|[^\s;]+(?:[ \t]+[^\s;]+)*|)`)
	// spacedNumber needs no quotes where the file has one without them.
	spacedNumber = regexp.MustCompile(`^\d+ +[a-zA-Z]+$`)
	bareWord     = regexp.MustCompile(`^[\w.:,/+%@-]+$`)
)

func newINIKey(l Locator) (editor, error) {
	key, section := l.Path, l.Section
	if !iniKeyName.MatchString(key) {
		return nil, fmt.Errorf("the path %q is not an INI key; write the name alone, such as max_connections", key)
	}
	if !iniSectionName.MatchString(section) {
		return nil, fmt.Errorf("the section %q is not a group's name; write it without brackets, such as mysqld",
			section)
	}
	return iniKey{key, section, serverGroup.MatchString(section), l.Dialect == PHP}, nil
}

// scanINI visits the lines in order.
func scanINI(text string, visit func(iniLine)) error {
	group := ""
	for line := range lines(text) {
		content := line.trim(text).of(text)
		switch {
		case content == "" || content[0] == '!':
		case content[0] == '[':
			name, _, closed := strings.Cut(content[1:], "]")
			if !closed {
				return fmt.Errorf("%w: the group header on %s lacks its ]", ErrMalformed, lineNames(text, line.start))
			}
			// MariaDB ignores [ mysqld], but reads [mysqld ].
			group = strings.TrimRight(name, " \t")
			visit(iniLine{span: line, group: group, header: true})
		default:
			key := strings.TrimLeft(content, "#; \t")
			commented := len(key) < len(content)
			if n := strings.IndexAny(key, "=#;"); n >= 0 {
				key = key[:n]
			}
			visit(iniLine{span: line, group: group, key: strings.TrimRight(key, " \t"), commented: commented})
		}
	}
	return nil
}

func (k iniKey) reads(group string) bool {
	if k.server {
		return serverMayRead(group, k.section)
	}
	return k.section == "" || strings.EqualFold(strings.TrimSpace(group), k.section)
}

func (k iniKey) means(name, want string) bool {
	return name == want || k.server && (abbreviates(name, want) || switches(name, want))
}

func (k iniKey) valuePattern() *regexp.Regexp {
	if k.php {
		return phpValue
	}
	return iniValue
}

func (k iniKey) find(text string) (site, error) {
	var (
		last                          iniLine
		matches, commented, elsewhere []int
		want                          = optionName(k.key)
	)
	err := scanINI(text, func(line iniLine) {
		switch {
		case !k.means(optionName(line.key), want):
		case !k.reads(line.group):
			elsewhere = noteOffset(elsewhere, line.start)
		case line.commented:
			commented = noteOffset(commented, line.start)
		case k.php && len(matches) > 0 && line.group == last.group:
			last = line
		default:
			last = line
			matches = noteOffset(matches, line.start)
		}
	})
	switch {
	case err != nil:
		return site{}, err
	case len(matches) > 0 && k.server:
		return k.serverOption(text, last)
	case len(matches) == 1:
		return last.site(text, k.valuePattern(), verbatim, verbatim), nil
	case len(matches) > 1:
		return site{}, repeated(text, matches, "set the section, or remove all but one")
	case len(commented) > 0:
		return site{}, commentedOut(text, commented)
	case len(elsewhere) > 0:
		return site{}, missing(fmt.Sprintf("%q appears only outside [%s], on %s", k.key, k.section,
			lineNames(text, elsewhere...)))
	}
	return site{}, missing(fmt.Sprintf("no line sets %q", k.key))
}

// site finds the value on a key's line, by a dialect's pattern and escapes.
func (l iniLine) site(text string, pattern *regexp.Regexp, unescape, escape func(string) string) site {
	encode := func(value string) string { return quoteINI(value, escape) }
	keyEnd := l.trim(text).start + len(l.key)
	rest := span{keyEnd, l.end}.trim(text)
	if !strings.HasPrefix(rest.of(text), "=") {
		return site{keyEnd, keyEnd, "", func(value string) string {
			return "=" + encode(value) + gapBeforeComment(text[keyEnd:l.end])
		}}
	}
	match := pattern.FindStringSubmatchIndex(text[rest.start+1 : l.end])
	at := span{rest.start + 1 + match[2], rest.start + 1 + match[3]}
	raw := at.of(text)
	switch {
	case raw == "":
		return site{at.start, at.end, "", func(value string) string {
			return encode(value) + gapBeforeComment(text[at.end:l.end])
		}}
	case len(raw) > 1 && (raw[0] == '"' || raw[0] == '\'') && raw[0] == raw[len(raw)-1]:
		return site{at.start + 1, at.end - 1, unescape(raw[1 : len(raw)-1]), escape}
	case spacedNumber.MatchString(raw):
		return site{at.start, at.end, raw, func(value string) string {
			if spacedNumber.MatchString(value) {
				return value
			}
			return encode(value)
		}}
	}
	return site{at.start, at.end, unescape(raw), encode}
}

func gapBeforeComment(rest string) string {
	if strings.HasPrefix(rest, "#") || strings.HasPrefix(rest, ";") {
		return " "
	}
	return ""
}

func quoteINI(value string, escape func(string) string) string {
	if bareWord.MatchString(value) {
		return value
	}
	return `"` + escape(value) + `"`
}

func (k iniKey) belongsIn(group string) bool {
	if k.server {
		return group == "" || strings.EqualFold(group, k.section)
	}
	return strings.EqualFold(strings.TrimSpace(group), k.section)
}

// insert puts the key after the last one of its group, so that a later group such as [mysql] does not capture it.
func (k iniKey) insert(text, value string) (string, error) {
	escape := verbatim
	if k.server {
		escape = optionEscapes.Replace
	}
	// Without blanks, the line also suits a file that a shell reads.
	added := k.key + "=" + quoteINI(value, escape)
	end, grouped := -1, false
	err := scanINI(text, func(line iniLine) {
		grouped = grouped || line.header
		if !line.commented && k.belongsIn(line.group) {
			end = line.end
		}
	})
	switch {
	case err != nil:
		return "", err
	case end >= 0:
		return text[:end] + newline(text) + added + text[end:], nil
	case k.section != "":
		return appendLines(text, "["+k.section+"]", added), nil
	case grouped:
		return "", fmt.Errorf("%w: the file has groups; set the section that %q is to be added to", ErrMissing, k.key)
	}
	return appendLines(text, added), nil
}
