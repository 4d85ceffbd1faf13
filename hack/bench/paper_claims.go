package main

import "fmt"

// verdict is how one of our figures stands to the paper's, as the mark that follows it.
type verdict string

const (
	reached      verdict = ""
	fallsShort   verdict = " *(short)*"
	noDifference verdict = " **(no)**"
)

// strategies are the two that face each of the paper's claims.
var strategies = []tuning{paperTuning, defaultTuning}

// claims is the table that sets the paper's figures beside ours.
type claims struct{ *table }

// check adds a claim, with the figure that measure gives for each strategy. limit is the most that any tuner could
// show, where that is known.
func (c claims) check(claim, paper, limit string, measure func(tuning) (string, verdict)) {
	row := []string{claim, paper}
	for _, t := range strategies {
		figure, v := measure(t)
		row = append(row, figure+string(v))
	}
	c.add(append(row, limit)...)
}

// difference is a relative change in a mean, and two standard errors of it.
type difference struct{ change, margin float64 }

// compare sets a figure of our runs against that of a rival's in the same labs.
func compare(ours, rival runs, figure func(run) float64) difference {
	base := mean(each(rival, figure))
	changes := make([]float64, len(ours))
	for i := range ours {
		changes[i] = (figure(ours[i]) - figure(rival[i])) / base
	}
	return difference{mean(changes), 2 * standardError(changes)}
}

func (d difference) String() string {
	return fmt.Sprintf("%+.1f ± %.1f%%", 100*d.change, 100*d.margin)
}

// against judges a difference by the paper's, which may be a rise or a fall.
func (d difference) against(claimed float64) (string, verdict) {
	switch {
	case d.change/claimed >= 1:
		return d.String(), reached
	case d.change*claimed > 0 && max(d.change, -d.change) > d.margin:
		return d.String(), fallsShort
	}
	return d.String(), noDifference
}

func shortUnless(enough bool) verdict {
	if enough {
		return reached
	}
	return fallsShort
}

func atMost(limit, intervals float64) (string, verdict) {
	return fmt.Sprintf("%.1f", intervals), shortUnless(intervals <= limit)
}

func throughput(r run) float64 { return r.served(wholeRun) }

func violations(r run) float64 { return r.missed(wholeRun) }
