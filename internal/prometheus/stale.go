package prometheus

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// toleratedLoss is the share of a selector's series that may end in a window, as pods of a large fleet come and go.
	toleratedLoss = 0.1
	// hiccup is the silence that a busy machine causes by itself. It matters only in windows of a few seconds.
	hiccup = 2 * time.Second
)

// stalenessProbe returns PromQL that has a result only if series read by the query ended inside the window,
// or "" if the query reads no window.
//
// A rate keeps answering from old samples after its target has died. Asking again over a shorter range cannot tell
// that from slow scrapes, so the probe looks at the series themselves. A series is alive if it has a sample in
// the window's last quarter, or if Prometheus has not marked it stale, as it does at the first failed scrape.
// Pushed series are never marked, so an unmarked series must still have a sample in the last three quarters.
func (q Query) stalenessProbe() (string, error) {
	long := q.Window * 3 / 4
	short := max(q.Window/4, min(hiccup, long))
	count := "count"
	if q.By != "" {
		count = "count by (" + q.By + ") "
	}
	var checks []string
	for _, s := range windowedSelectors(q.Text) {
		unmarked := s.series + s.offset
		if !s.inSubquery {
			unmarked += " and " + s.sampledWithin(long)
		}
		checks = append(checks, fmt.Sprintf("%s(%s unless %s unless (%s)) / %[1]s(%[2]s) >= %[5]g",
			count, s.sampledWithin(q.Window), s.sampledWithin(short), unmarked, toleratedLoss))
	}
	q.Text = strings.Join(checks, " or ")
	return q.expand()
}

// selector is a part of a query that reads series.
type selector struct {
	series, offset string
	// inSubquery selectors look back past the window, so their samples may rightly be far apart.
	inSubquery bool
}

func (s selector) sampledWithin(d time.Duration) string {
	return fmt.Sprintf("last_over_time(%s[%s]%s)", s.series, duration(d), s.offset)
}

var (
	metricName     = regexp.MustCompile(`^[A-Za-z_:][\w:]*$`)
	keyword        = regexp.MustCompile(`^(?i:and|or|unless|atan2|bool|offset|inf|nan)$`)
	labelList      = regexp.MustCompile(`^(?i:by|without|on|ignoring|group_left|group_right)$`)
	grouping       = regexp.MustCompile(`^(?i:by|without)$`)
	windowRange    = regexp.MustCompile(`^\[\s*\$\{?window\}?\s*\]$`)
	windowSubquery = regexp.MustCompile(`^\[\s*\$\{?window\}?\s*:`)
)

// words is what remains to be read of a query.
type words []string

func (w words) peek() string {
	if len(w) == 0 {
		return ""
	}
	return w[0]
}

func (w *words) take() string {
	word := w.peek()
	*w = (*w)[min(1, len(*w)):]
	return word
}

func (w *words) takeThrough(last string) string {
	n := slices.Index(*w, last) + 1
	taken := strings.Join((*w)[:n], "")
	*w = (*w)[n:]
	return taken
}

// takeSeries reads on, and returns a metric name with its label matchers if that is what comes next.
func (w *words) takeSeries() string {
	word := w.take()
	switch {
	case word == "{":
		return word + w.takeThrough("}")
	case labelList.MatchString(word):
		if w.peek() == "(" {
			w.takeThrough(")")
		}
		return ""
	case !metricName.MatchString(word), keyword.MatchString(word), w.peek() == "(", grouping.MatchString(w.peek()):
		return ""
	case w.peek() == "{":
		return word + w.takeThrough("}")
	}
	return word
}

func (w *words) takeOffset() string {
	if !strings.EqualFold(w.peek(), "offset") {
		return ""
	}
	w.take()
	amount := w.take()
	switch amount {
	case "-", "+":
		amount += w.take()
	case "(":
		return ""
	}
	return " offset " + amount
}

// windowedSelectors finds the selectors of a valid query that are read over $window.
// With a subquery over $window, all selectors count.
func windowedSelectors(query string) []selector {
	rest := words(slices.DeleteFunc(token.FindAllString(query, -1), func(word string) bool { return word[0] == '#' }))
	subquery := slices.ContainsFunc(rest, windowSubquery.MatchString)
	var found []selector
	for len(rest) > 0 {
		s := selector{series: rest.takeSeries(), inSubquery: true}
		if s.series == "" {
			continue
		}
		if strings.HasPrefix(rest.peek(), "[") {
			s.inSubquery = !windowRange.MatchString(rest.take())
		}
		s.offset = rest.takeOffset()
		pinned := rest.peek() == "@"
		if (subquery || !s.inSubquery) && !pinned && !slices.Contains(found, s) {
			found = append(found, s)
		}
	}
	return found
}
