package configfile

import (
	"fmt"
	"regexp"
	"strings"
)

const maxHeap = "-Xmx"

// onlyFlags matches a text, with comments masked, that is one command's options. In a script, two flags may be for
// different commands or branches.
var onlyFlags = regexp.MustCompile(`^[\s\x00]*(?:-[^\s\x00]+[\s\x00]*)*$`)

// ofOneJVM keeps the matches that go with the -Xmx which the pattern heap finds. Where a script has several, a flag
// goes with the one on its line. The text has Unix line endings, and masked is the text without its comments.
func ofOneJVM(text, masked, heap string, matches [][]int) ([][]int, error) {
	if len(matches) == 0 || strings.Count(masked, maxHeap) < 2 {
		return matches, nil
	}
	tuned, err := Locator{Format: Regex, Path: heap}.editor()
	if err != nil {
		return nil, err
	}
	own, err := tuned.find(text)
	if err != nil {
		return nil, err
	}
	var kept [][]int
	for line := range lines(text) {
		heaps, isOwn := strings.Count(line.of(masked), maxHeap), line.start <= own.start && own.start <= line.end
		for ; len(matches) > 0 && matches[0][2] <= line.end; matches = matches[1:] {
			switch at := matches[0][2]; {
			case at < 0 || strings.HasPrefix(masked[at:], "\x00") || heaps > 0 && !isOwn:
			case heaps == 1:
				kept = append(kept, matches[0])
			default:
				return nil, fmt.Errorf("%w: %s could be for any of several JVMs; give each one line for its heap's flags",
					ErrAmbiguous, lineNames(text, at))
			}
		}
	}
	return kept, nil
}
