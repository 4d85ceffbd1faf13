package configfile

import (
	"fmt"
	"regexp/syntax"
	"strings"
)

// These limits keep the memory of one call below about 100 MiB, and below 10 MiB unless the text is Heavy.
const (
	// maxTextBytes is the most that a ConfigMap holds.
	maxTextBytes = 1 << 20
	// maxLightTreeBytes is the longest text that is not Heavy in any format.
	maxLightTreeBytes = 32 << 10
	maxPathBytes      = 1024
	maxPathSteps      = 64
	// maxYAMLNodes admits a full ConfigMap that lists single digits. The parser needs about 160 bytes for a node.
	maxYAMLNodes = 600_000
	// maxYAMLVisits and maxYAMLComparisons end the search for a path, which aliases and dotted keys can multiply.
	maxYAMLVisits      = 20_000
	maxYAMLComparisons = 4_000_000
	maxPatternSize     = 4096
	maxPatternMatches  = 1000
)

// Heavy reports whether reading or editing the text can take more than 10 MiB, as a tree of all of it is built.
func Heavy(text string, format Format) bool {
	return (format == YAML || format == XML) && len(text) > maxLightTreeBytes
}

var (
	errTooLarge = fmt.Errorf("%w: it exceeds the 1 MiB that a ConfigMap holds", ErrMalformed)
	errTooDense = fmt.Errorf("%w: it may hold more than %d keys and values; move the setting to a smaller file, "+
		"or use format Regex", ErrMalformed, maxYAMLNodes)
	errTooManyWays = fmt.Errorf("%w: the path leads to too many places; narrow it, or use format Regex",
		ErrAmbiguous)
	errTooManyMatches = fmt.Errorf("%w: it matches more than %d times; make the pattern match only one place",
		ErrAmbiguous, maxPatternMatches)
	errTooManySteps = fmt.Errorf("the path has more than %d steps", maxPathSteps)
)

// mostYAMLNodes is an upper bound, found without parsing: every node but the root follows one of these marks.
func mostYAMLNodes(text string) int {
	count := func(mark string) int { return strings.Count(text, mark) }
	pairs := count(":") + count("?") + count("{")
	items := count("[") + count("-") - count("--")
	if strings.Contains(text, "{") {
		pairs += count(",")
	} else {
		items += count(",")
	}
	return 2*pairs + items
}

// patternSize is about the number of instructions that a pattern compiles to, as each repeat is written out.
func patternSize(pattern *syntax.Regexp) int {
	size := 1
	if pattern.Op == syntax.OpLiteral {
		size = len(pattern.Rune)
	}
	for _, part := range pattern.Sub {
		size += patternSize(part)
	}
	if pattern.Op == syntax.OpRepeat {
		size *= max(pattern.Min, pattern.Max, 1)
	}
	return size
}
