package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"cotuner.io/cotuner/internal/fault"
)

const (
	// scrapesPerWindow leaves a rate its two samples when one scrape fails.
	scrapesPerWindow = 3
	// cadenceRange holds three samples of the slowest series that Prometheus can keep alive.
	cadenceRange = 3 * lookback
	// cadenceLife is how long a cadence is taken to hold.
	cadenceLife = 5 * time.Minute
	// mostExamined bounds the series whose samples are fetched for one cadence.
	mostExamined = 3
	ageLabel     = "age"
)

// Cadence is how samples reach a source. It is zero if that is unknown, or too fast to matter.
type Cadence struct {
	// Scrape is the time between the samples of the slowest series.
	Scrape time.Duration `json:"scrape"`
	// Delay is how long it takes until all samples of a moment can be queried.
	Delay time.Duration `json:"delay"`
}

// Window is the shortest that a rate can be trusted over.
func (c Cadence) Window() time.Duration { return scrapesPerWindow * c.Scrape }

// Slower returns the cadence that takes longer to measure at.
func (c Cadence) Slower(other Cadence) Cadence {
	if other.Window()+other.Delay > c.Window()+c.Delay {
		return other
	}
	return c
}

// CadenceFinder is a Querier whose samples are some time apart.
type CadenceFinder interface {
	Cadence(ctx context.Context, queries []Query, at time.Time) (Cadence, error)
}

var errNoCadence = fault.New(fault.Empty, "no series that the queries read has two recent samples")

// arrivals is what the samples of some selectors show.
type arrivals struct {
	// scrape is zero if no series has two samples.
	scrape time.Duration
	// age is that of the newest sample of a live series.
	age time.Duration
}

// noAge stands for that of series which have all ended.
const noAge = time.Duration(math.MaxInt64)

// survey names some selectors, one to a line, and a stretch of time.
type survey struct {
	series  string
	stretch int64
}

// Cadence finds that of the series which some queries read over their windows. Queries with a By stand for all VMs
// of their namespace. A faulty query is passed over, as Value names its fault.
func (s *Source) Cadence(ctx context.Context, queries []Query, at time.Time) (Cadence, error) {
	var common, own []string
	for _, q := range queries {
		into := &own
		if q.By != "" {
			q.vms, into = everyVM, &common
		}
		query, _ := s.parse(q)
		for _, windowed := range query.windowed {
			*into = append(*into, windowed.series)
		}
	}
	var cadence Cadence
	age := noAge
	for _, series := range [][]string{common, own} {
		seen, err := s.arrivalsOf(ctx, slices.Compact(slices.Sorted(slices.Values(series))), at)
		if err != nil {
			return Cadence{}, s.explain(err)
		}
		// The newest of all counts, so that an application which has stopped pushing is not taken for a late one.
		cadence.Scrape, age = max(cadence.Scrape, seen.scrape), min(age, seen.age)
	}
	switch {
	case cadence.Scrape == 0:
		return Cadence{}, errNoCadence
	case cadence.Scrape < hiccup:
		return Cadence{}, nil
	}
	cadence.Scrape = min(cadence.Scrape.Round(time.Second), lookback)
	cadence.Delay = delayOf(age, cadence.Scrape)
	return cadence, nil
}

// delayOf is a whole number of scrapes, which keeps it steady. It is at least one: a sample has the time at which
// its scrape began, and a scrape may take its whole interval.
func delayOf(age, scrape time.Duration) time.Duration {
	if age == noAge {
		return scrape
	}
	// A rate is still extrapolated in full from a sample that is a tenth of a scrape late.
	const tolerated = 0.1
	return scrape * time.Duration(max(math.Ceil(float64(age)/float64(scrape)-tolerated), 1))
}

func (s *Source) arrivalsOf(ctx context.Context, series []string, at time.Time) (arrivals, error) {
	if len(series) == 0 {
		return arrivals{age: noAge}, nil
	}
	asked := s.surveys.find(survey{strings.Join(series, "\n"), at.Truncate(cadenceLife).Unix()}, "")
	return asked.get(ctx, func(ctx context.Context) (arrivals, error) {
		seen, err := s.askArrivals(ctx, series, at)
		if err == nil && seen.scrape > 0 {
			asked.forget.Reset(cadenceLife)
		}
		return seen, err
	})
}

// askArrivals has Prometheus pick the fullest series of each selector and job, and reads the samples of the sparsest
// of those. Their count alone would take a new series, or one with a gap, for a slow one.
func (s *Source) askArrivals(ctx context.Context, series []string, at time.Time) (arrivals, error) {
	var parts, newest []string
	for i, text := range series {
		counts := selector{series: text}.over("count_over_time", cadenceRange)
		parts = append(parts, labelled("topk by (job) (1, "+counts+" > 1)", strconv.Itoa(i)))
		newest = append(newest, labelled("max(timestamp("+text+"))", strconv.Itoa(i)))
	}
	parts = append(parts, labelled("time() - max("+strings.Join(newest, " or ")+")", ageLabel))
	samples, err := s.askVector(ctx, s.api, strings.Join(parts, " or "), at)
	seen := arrivals{age: noAge}
	slices.SortStableFunc(samples, func(a, b *model.Sample) int { return cmp.Compare(a.Value, b.Value) })
	var examined int
	for _, sample := range samples {
		part := string(sample.Metric[queryLabel])
		if part == ageLabel && sample.Value <= model.SampleValue(cadenceRange.Seconds()) {
			seen.age = time.Duration(float64(sample.Value) * float64(time.Second))
		}
		i, notSeries := strconv.Atoi(part)
		// So many samples leave no room for longer gaps than those seen.
		dense := (float64(sample.Value)+1)*float64(seen.scrape) >= float64(cadenceRange)
		if notSeries != nil || i < 0 || i >= len(series) || dense || examined == mostExamined {
			continue
		}
		examined++
		gap, err := s.askGap(ctx, series[i], sample.Metric, at)
		if err != nil {
			return seen, err
		}
		seen.scrape = max(seen.scrape, gap)
	}
	return seen, err
}

// askGap returns the usual time between the latest samples of the one series that a selector has with these labels.
func (s *Source) askGap(ctx context.Context, series string, metric model.Metric, at time.Time) (time.Duration, error) {
	matchers, err := promQL.ParseMetricSelector(series)
	if err != nil {
		return 0, err
	}
	for name, value := range metric {
		if name != queryLabel && name != model.MetricNameLabel {
			matchers = append(matchers, labels.MustNewMatcher(labels.MatchEqual, string(name), string(value)))
		}
	}
	one := parser.VectorSelector{LabelMatchers: matchers}
	answer, err := s.ask(ctx, s.bulk, fmt.Sprintf("%s[%s]", &one, duration(cadenceRange)), at)
	matrix, _ := answer.(model.Matrix)
	if err != nil || len(matrix) == 0 || matrix[0] == nil {
		return 0, err
	}
	var times []model.Time
	for _, point := range matrix[0].Values {
		times = append(times, point.Timestamp)
	}
	for _, point := range matrix[0].Histograms {
		times = append(times, point.Timestamp)
	}
	slices.Sort(times)
	return usualGap(times), nil
}

// usualGap is the second shortest of the last four. Failed scrapes make longer ones, and a restart a shorter one.
func usualGap(times []model.Time) time.Duration {
	const latest = 4
	var gaps []time.Duration
	for i := max(len(times)-latest, 1); i < len(times); i++ {
		gaps = append(gaps, times[i].Sub(times[i-1]))
	}
	if len(gaps) == 0 {
		return 0
	}
	slices.Sort(gaps)
	return gaps[(len(gaps)-1)/2]
}
