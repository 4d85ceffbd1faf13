package scaffold

import (
	"fmt"

	"cotuner.io/cotuner/internal/fault"
)

// prober asks Prometheus which series exist. It keeps the first error, and after it finds nothing.
type prober struct {
	ask func(query string) (float64, error)
	err error
}

func (p *prober) count(expression string) int {
	if p.err != nil {
		return 0
	}
	count, err := p.ask("count(" + expression + ")")
	if fault.ReasonOf(err) != fault.Empty {
		p.err = err
	}
	return int(count)
}

func (p *prober) exists(series Series) bool { return p.count(series.buckets()) > 0 }

// existing returns those that exist, each in the form that it has.
func (p *prober) existing(candidates []Series) (found []Series) {
	for _, series := range candidates {
		series.native = !p.exists(series)
		if !series.native || p.exists(series) {
			found = append(found, series)
		}
	}
	return found
}

// mixedBy returns a label that shows a series to be of several applications, or nothing.
func (p *prober) mixedBy(series Series) string {
	several := "count(count by (%s) (%s)) > 1"
	if p.scrapedTwice(series) {
		several = "count by (job) (count by (job, %s) (%s)) > 1"
	}
	for _, label := range series.ownerLabels() {
		if p.count(fmt.Sprintf(several, label, series.buckets())) > 0 {
			return label
		}
	}
	return ""
}

// scrapedTwice reports whether several jobs count the same requests: each has every target, and about the same totals.
func (p *prober) scrapedTwice(series Series) bool {
	all := series.and("instance", "!=", "").buckets()
	jobs := p.count(fmt.Sprintf("count by (job) (%s)", series.buckets()))
	if jobs < 2 || p.count(fmt.Sprintf("count by (instance) (count by (instance, job) (%s)) < %d", all, jobs)) > 0 {
		return false
	}
	if series.native {
		all = "histogram_count(" + all + ")"
	}
	return p.count(fmt.Sprintf("min(sum by (job) (%s)) >= 0.9 * max(sum by (job) (%[1]s))", all)) > 0
}
