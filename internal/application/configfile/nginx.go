package configfile

import (
	"fmt"
	"iter"
	"regexp"
)

// nginxDirective is a statement of nginx.conf. It must occur once, as nginx refuses a repeat within a block.
type nginxDirective struct {
	name string
	// block is the name of the innermost block, or empty for any.
	block string
}

// maxNginxDepth is far beyond any real nesting.
const maxNginxDepth = 100

var nginxToken = regexp.MustCompile(`#[^\r\n]*|(?s:` + doubleQuoted + `|` + singleQuoted + `)|[{};]` +
	`|(?:\$\{|\\.|[^\s{;])+`)

// nginxTokens yields the words and the marks { } ; without the comments.
func nginxTokens(text string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for at := (span{}); ; {
			match := nginxToken.FindStringIndex(text[at.end:])
			if match == nil {
				return
			}
			at = span{at.end + match[0], at.end + match[1]}
			if text[at.start] != '#' && !yield(at) {
				return
			}
		}
	}
}

func (d nginxDirective) find(text string) (site, error) {
	var (
		blocks = []string{""}
		// name is the first word of the statement so far, and last its latest.
		name, last, value span
		words, values     int
		matches           []int
	)
	for token := range nginxTokens(text) {
		switch mark := token.of(text); {
		case mark == "{" && len(blocks) > maxNginxDepth, mark == "}" && len(blocks) == 1:
			return site{}, fmt.Errorf("%w: the braces do not match on %s", ErrMalformed, lineNames(text, token.start))
		case mark == "{":
			blocks = append(blocks, name.of(text))
		case mark == "}":
			blocks = blocks[:len(blocks)-1]
		case mark != ";":
			if words == 0 {
				name = token
			}
			last, words = token, words+1
			continue
		case name.of(text) == d.name && (d.block == "" || d.block == blocks[len(blocks)-1]):
			matches, value, values = noteOffset(matches, name.start), last, words-1
		}
		name, words = span{}, 0
	}
	switch {
	case len(matches) == 0:
		return site{}, directiveMissing(text, d.name)
	case len(matches) > 1:
		return site{}, repeated(text, matches, "set the section to the name of its block, or use format Regex")
	case values != 1:
		return site{}, notOneValue(text, matches[0])
	}
	return nginxSyntax.site(text, value), nil
}

func (nginxDirective) insert(string, string) (string, error) {
	return "", fmt.Errorf("%w: nginx takes a directive only in certain blocks; add it to the file yourself", ErrMissing)
}
