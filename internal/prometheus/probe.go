package prometheus

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"cotuner.io/cotuner/internal/fault"
)

const (
	// toleratedLoss is the share of a selector's series that may end in a window, as pods of a large fleet come and go.
	toleratedLoss = 0.1
	// hiccup is the silence that a busy machine causes by itself. It matters only in windows of a few seconds.
	hiccup = 2 * time.Second
	// lookback is how long Prometheus takes a series without a new sample to go on.
	lookback = 5 * time.Minute
)

var (
	errStale = fault.New(fault.Stale, "series that the query reads stopped before the end of the window; unless "+
		"a VM has just moved or restarted, check that their targets are up and that samples arrive without delay")
	errTooFew = fault.New(fault.TooFewSamples, "a series that the query reads has one sample in the window, and a "+
		"rate needs two; if this lasts, check that the scrapes of its target succeed")
)

// flaws are what a probe has found in the series of one answer.
type flaws struct{ ended, tooFew bool }

// judge returns an answer, or why it does not count. absent means that the query gave no series.
func (f flaws) judge(value float64, absent bool) (float64, error) {
	switch {
	case f.ended && !absent:
		// Before NaN, which callers may take for an idle application.
		return 0, errStale
	case f.tooFew:
		// Before errEmpty, which callers may take for a dead one.
		return 0, errTooFew
	case absent:
		return 0, errEmpty
	}
	return finite(value)
}

// probe looks at the series behind an answer. It returns the flaws of each VM, or under "" if the query has no By.
func (s *Source) probe(
	ctx context.Context, api promv1.API, q Query, windowed []selector, at time.Time,
) (map[string]flaws, error) {
	if len(windowed) == 0 {
		return nil, nil
	}
	found, err := s.askVector(ctx, api, probeText(q, windowed), at)
	byVM := map[string]flaws{}
	for _, sample := range found {
		vm := string(sample.Metric[model.LabelName(q.By)])
		tooFew := sample.Metric[queryLabel] == model.LabelValue(fault.TooFewSamples)
		byVM[vm] = flaws{ended: byVM[vm].ended || !tooFew, tooFew: byVM[vm].tooFew || tooFew}
	}
	return byVM, err
}

func probeText(q Query, windowed []selector) string {
	count := "count"
	if q.By != "" {
		count = "count by (" + q.By + ") "
	}
	var checks []string
	for _, s := range windowed {
		ended := fmt.Sprintf("%s(%s) / %[1]s(%[3]s) >= %[4]g",
			count, s.ended(q.Window), s.sampledWithin(q.Window), toleratedLoss)
		if !slices.Contains(checks, ended) {
			checks = append(checks, ended)
		}
		if s.needsTwo {
			checks = append(checks, labelled(count+"("+s.droppedOut(q.Window)+")", string(fault.TooFewSamples)))
		}
	}
	return strings.Join(checks, " or ")
}

// ended selects the series that stopped inside the window.
//
// A rate keeps answering from old samples after its target has died. Asking again over a shorter range cannot tell
// that from slow scrapes, so this looks at the series themselves. A series is alive if it has a sample in
// the window's last quarter, or if Prometheus has not marked it stale, as it does at the first failed scrape.
// Pushed series are never marked, so an unmarked series must still have a sample in the last three quarters.
func (s selector) ended(window time.Duration) string {
	long := window * 3 / 4
	short := max(window/4, min(hiccup, long))
	unmarked := s.latest()
	if !s.inSubquery {
		unmarked += " and " + s.sampledWithin(long)
	}
	return fmt.Sprintf("%s unless %s unless (%s)", s.sampledWithin(window), s.sampledWithin(short), unmarked)
}

// droppedOut selects the live series that have just one sample in the window. One that was born there has lost
// nothing yet, so it must have a sample before the window too.
func (s selector) droppedOut(window time.Duration) string {
	before := selector{series: s.series, offset: s.offset + window}
	return fmt.Sprintf("%s == 1 and %s and %s",
		s.over("count_over_time", window), s.latest(), before.sampledWithin(lookback))
}
