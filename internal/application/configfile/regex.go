package configfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// pattern is a regular expression whose one group captures the value.
type pattern struct{ *regexp.Regexp }

func newPattern(expression string) (editor, error) {
	// First as written, so that an error quotes only what the user wrote.
	if _, err := regexp.Compile(expression); err != nil {
		return nil, fmt.Errorf("the path is not an RE2 pattern: %w", err)
	}
	compiled, err := regexp.Compile("(?m)" + expression)
	if err != nil || compiled.NumSubexp() != 1 {
		return nil, fmt.Errorf("the pattern %q needs exactly one group, around the value; write other groups as (?:...)", expression)
	}
	return pattern{compiled}, nil
}

// commentOrString captures the comments of shell, INI, XML and C-like files. It also matches strings,
// to pass over the comment marks in them. The blanks that it demands tell comments from URLs, globs and $#.
var commentOrString = regexp.MustCompile(`(?m)(^[ \t]*(?:;|//).*|(?:^|[ \t])#.*|[ \t]//[ \t].*|<!--(?s:.*?)(?:-->|\z)|(?:^|[ \t])/\*[\s*](?s:.*?)(?:\*/|\z))` +
	`|"(?:\\.|[^"\\\n])*"?|\B'[^'\n]*'?`)

func (p pattern) find(text string) (site, error) {
	// Patterns see LF alone, so that $ and . work as they do in a clean file.
	var (
		unix    strings.Builder
		dropped []int
	)
	for line := range lines(text) {
		unix.WriteString(line.of(text))
		if strings.HasPrefix(text[line.end:], "\r\n") {
			dropped = append(dropped, unix.Len())
		}
		if line.end < len(text) {
			unix.WriteByte('\n')
		}
	}
	original := func(offset int) int {
		before, _ := slices.BinarySearch(dropped, offset)
		return offset + before
	}
	inComment := make([]bool, unix.Len()+1)
	for _, match := range commentOrString.FindAllStringSubmatchIndex(unix.String(), -1) {
		for i := match[2]; i < match[3]; i++ {
			inComment[i] = true
		}
	}
	var (
		at                 span
		matches, commented []int
	)
	for _, match := range p.FindAllStringSubmatchIndex(unix.String(), -1) {
		switch {
		case match[2] < 0:
		case inComment[match[2]]:
			commented = append(commented, original(match[2]))
		default:
			at = span{original(match[2]), original(match[3])}
			matches = append(matches, at.start)
		}
	}
	switch {
	case len(matches) == 1:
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
