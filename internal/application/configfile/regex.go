package configfile

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// pattern is a regular expression whose one group captures the value.
type pattern struct {
	*regexp.Regexp

	at Locator
}

func newPattern(at Locator) (editor, error) {
	expression := at.Path
	// First as written, so that an error quotes only what the user wrote.
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("the path is not an RE2 pattern: %w", err)
	}
	if patternSize(parsed) > maxPatternSize {
		return nil, errors.New("the pattern repeats too much; write + or * in place of large counts")
	}
	compiled, err := regexp.Compile("(?m)" + expression)
	if err != nil || compiled.NumSubexp() != 1 {
		return nil, fmt.Errorf(
			"the pattern %q needs exactly one group, around the value; write other groups as (?:...)", expression)
	}
	return pattern{compiled, at}, nil
}

// commentOrString matches the comments of shell, INI, XML and C-like files. It also matches strings,
// to pass over the comment marks in them. The blanks that it demands tell comments from URLs, globs and $#.
var commentOrString = regexp.MustCompile(`(?m)^[ \t]*(?:;|//).*|(?:^|[ \t])#.*|[ \t]//[ \t].*` +
	`|<!--(?s:.*?)(?:-->|\z)|(?:^|[ \t])/\*[\s*](?s:.*?)(?:\*/|\z)` +
	`|"(?:\\.|[^"\\\n])*"?|\B'[^'\n]*'?`)

// maskComments puts a NUL, which no text holds, in place of each byte of a comment.
func maskComments(text string) string {
	return commentOrString.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' || match[0] == '\'' {
			return match
		}
		return strings.Repeat("\x00", len(match))
	})
}

var unixEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// offsetWithCR converts an offset in the text with unixEndings to one in the text itself.
func offsetWithCR(text string, offset int) int {
	for at := 0; ; {
		next := strings.Index(text[at:], "\r\n")
		if next < 0 || at+next >= offset {
			return offset
		}
		at += next + len("\r\n")
		offset++
	}
}

var startsWithLetter = regexp.MustCompile(`^[a-zA-Z]`)

func (p pattern) find(text string) (site, error) {
	// Patterns see LF alone, so that $ and . work as they do in a clean file.
	unix := unixEndings.Replace(text)
	all := p.FindAllStringSubmatchIndex(unix, maxPatternMatches+1)
	if len(all) > maxPatternMatches {
		return site{}, errTooManyMatches
	}
	masked := maskComments(unix)
	lastCounts := p.at.Dialect == JVM && onlyFlags.MatchString(masked)
	if p.at.Heap != "" && !lastCounts {
		var err error
		if all, err = ofOneJVM(unix, masked, p.at.Heap, all); err != nil {
			return site{}, err
		}
	}
	var (
		at                 span
		matches, commented []int
	)
	for _, match := range all {
		switch {
		case match[2] < 0 || len(matches) > namedLines && !lastCounts:
		case !strings.HasPrefix(masked[match[2]:], "\x00"):
			at = span{offsetWithCR(text, match[2]), offsetWithCR(text, match[3])}
			matches = append(matches, at.start)
		case len(commented) <= namedLines:
			commented = append(commented, offsetWithCR(text, match[2]))
		}
	}
	switch found := len(matches) == 1 || len(matches) > 1 && lastCounts; {
	case found && p.at.WithSuffix && startsWithLetter.MatchString(text[at.end:]):
		return site{}, fmt.Errorf("%w: the group leaves out the suffix on %s; take it in, or set unit to what it means",
			ErrAmbiguous, lineNames(text, at.start))
	case found:
		return site{at.start, at.end, at.of(text), verbatim}, nil
	case len(matches) > 1:
		return site{}, repeated(text, matches, "make the pattern match only one")
	case len(commented) > 0:
		return site{}, commentedOut(text, commented)
	}
	return site{}, missing(fmt.Sprintf("nothing matches %q", p.String()[len("(?m)"):]))
}

func (pattern) insert(string, string) (string, error) {
	return "", fmt.Errorf("%w: a pattern does not say where to add it; add it to the file yourself", ErrMissing)
}
