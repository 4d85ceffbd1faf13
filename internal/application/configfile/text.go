package configfile

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// span is the bytes of a text from start up to end.
type span struct{ start, end int }

func (s span) of(text string) string { return text[s.start:s.end] }

// trim narrows the span to leave out white space.
func (s span) trim(text string) span {
	const space = " \t\f\r\n"
	s.start = s.end - len(strings.TrimLeft(s.of(text), space))
	s.end = s.start + len(strings.TrimRight(s.of(text), space))
	return s
}

// lines yields each line without its ending, which is LF, CRLF or CR.
func lines(text string) iter.Seq[span] {
	return func(yield func(span) bool) {
		for start := 0; start < len(text); {
			end := len(text)
			if n := strings.IndexAny(text[start:], "\r\n"); n >= 0 {
				end = start + n
			}
			if !yield(span{start, end}) {
				return
			}
			start = end + len(newline(text[end:]))
		}
	}
}

// newline returns the first line ending in the text, or LF.
func newline(text string) string {
	switch n := strings.IndexAny(text, "\r\n"); {
	case n < 0:
		return "\n"
	case strings.HasPrefix(text[n:], "\r\n"):
		return "\r\n"
	default:
		return text[n : n+1]
	}
}

// appendLines adds lines in the text's own line ending.
func appendLines(text string, added ...string) string {
	ending := newline(text)
	if text != "" && !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, ending) {
		text += ending
	}
	return text + strings.Join(added, ending) + ending
}

// namedLines is how many lines a message names at most.
const namedLines = 5

// noteOffset appends an offset, unless there are already more than a message would name.
func noteOffset(offsets []int, offset int) []int {
	if len(offsets) > namedLines {
		return offsets
	}
	return append(offsets, offset)
}

// lineNames names the lines that hold the first few offsets, as in "lines 3, 9".
func lineNames(text string, offsets ...int) string {
	var names []string
	for _, offset := range offsets[:min(namedLines, len(offsets))] {
		before := text[:offset]
		endings := strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
		names = append(names, strconv.Itoa(1+endings))
	}
	switch {
	case len(offsets) == 1:
		return "line " + names[0]
	case len(offsets) > namedLines:
		names = append(names, "...")
	}
	return "lines " + strings.Join(names, ", ")
}

func missing(what string) error {
	return fmt.Errorf("%w: %s; add the setting, or correct the path", ErrMissing, what)
}

func commentedOut(text string, offsets []int) error {
	return fmt.Errorf("%w: it appears only in a comment, on %s; uncomment or add it", ErrCommentedOut,
		lineNames(text, offsets...))
}

func repeated(text string, offsets []int, fix string) error {
	return fmt.Errorf("%w: it matches on %s; %s", ErrAmbiguous, lineNames(text, offsets...), fix)
}

var separators = strings.NewReplacer("-", "", "_", "", ".", "")

// resemble reports whether two names differ at most in case and separators.
func resemble(a, b string) bool {
	return strings.EqualFold(separators.Replace(a), separators.Replace(b))
}

// misspelt is not ErrMissing: adding a second spelling would leave it to the application which one counts.
func misspelt(text string, offset int) error {
	return fmt.Errorf("%w: %s spells the name with other case or separators; spell the path as the file does",
		ErrAmbiguous, lineNames(text, offset))
}

func verbatim(value string) string { return value }
