package report

import (
	"html/template"
	"math"
	"time"

	"github.com/go-analyze/charts"

	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// colours stay apart for the colour-blind.
var colours = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"}

var judged = []tuner.Verdict{tuner.Met, tuner.Missed}

// figure has its title and its legend in HTML, around the drawing.
type figure struct {
	Title, Unit string
	// Names and values have an entry for each line. Each value is for one slice of time.
	Names  []string
	values [][]float64
	start  time.Time
	slice  time.Duration
	labels []string
}

// chart says what a figure takes from each interval.
type chart struct {
	Title, Unit string
	Lines       []line
	// labels, if there are any, name the values 0, 1, 2 and so on.
	labels []string
}

type line struct {
	Name  string
	value func(record.Point) (value float64, known bool)
	// delay is how many intervals later a value is drawn.
	delay int
}

const (
	width, height = 560, 190
	// columns is how many equal slices of time are drawn.
	columns = 361
)

func (r *Run) figures(of []chart) (figures []figure) {
	for _, c := range of {
		f := figure{Title: c.Title, Unit: c.Unit, labels: c.labels}
		f.start, f.slice = r.timeAxis()
		for _, l := range c.Lines {
			f.Names, f.values = append(f.Names, l.Name), append(f.values, r.sample(l))
		}
		figures = append(figures, f)
	}
	return figures
}

// Draw returns the figure as SVG.
func (f figure) Draw() (template.HTML, error) {
	palette := make([]charts.Color, len(f.values))
	highest := 0.0
	for i, values := range f.values {
		palette[i] = charts.ColorFromHex(colours[i])
		for _, value := range values {
			if value != charts.GetNullValue() {
				highest = max(highest, value)
			}
		}
	}
	option := charts.NewLineChartOptionWithData(f.values)
	option.Theme = charts.GetTheme(charts.ThemeLight).WithSeriesColors(palette)
	option.Padding = charts.NewBox(4, 10, 8, 2)
	option.Symbol.Shape = charts.SymbolNone
	option.LineStrokeWidth = 1.8
	font := charts.FontStyle{FontSize: 9}
	option.XAxis = charts.XAxisOption{LabelCount: 5, BoundaryGap: new(false), LabelFontStyle: font}
	layout := "Mon 15:04"
	switch length := f.slice * time.Duration(len(f.values[0])); {
	case length < time.Hour:
		layout = time.TimeOnly
	case length > 8*24*time.Hour:
		layout = "2 Jan"
	}
	for column := range f.values[0] {
		option.XAxis.Labels = append(option.XAxis.Labels, f.start.Add(time.Duration(column)*f.slice).UTC().Format(layout))
	}
	axis := charts.YAxisOption{
		Min: new(0.0), Max: new(roundAbove(highest)), LabelCount: 5, ValueFormatter: guard.Figure, LabelFontStyle: font,
	}
	if len(f.labels) > 0 {
		axis.Max, axis.LabelCount, axis.Labels = new(float64(len(f.labels)-1)), len(f.labels), f.labels
	}
	option.YAxis = []charts.YAxisOption{axis}

	painter := charts.NewPainter(charts.PainterOptions{
		OutputFormat: charts.ChartOutputSVG, Width: width, Height: height,
	})
	if err := painter.LineChart(option); err != nil {
		return "", err
	}
	svg, err := painter.Bytes()
	// The library escapes the text that it draws.
	return template.HTML(svg), err
}

// roundAbove is the first figure above value whose quarters are round.
func roundAbove(value float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(max(value, 1e-3))))
	for _, multiple := range []float64{1.2, 1.6, 2, 2.4, 4, 6, 8, 10} {
		if multiple*power > 1.02*value {
			return multiple * power
		}
	}
	return 12 * power
}

// timeAxis runs from the start of the first interval to the end of the last.
func (r *Run) timeAxis() (start time.Time, slice time.Duration) {
	start = r.History[0].Time.Add(-r.Cluster.Interval)
	return start, r.last().Time.Sub(start) / (columns - 1)
}

// sample gives each column the highest value of the intervals that it touches, so that no peak is lost.
// An interval reaches back to the one before it, unless the operator was away in between.
func (r *Run) sample(l line) []float64 {
	start, slice := r.timeAxis()
	values := make([]float64, columns)
	for column := range values {
		values[column] = charts.GetNullValue()
	}
	for i := l.delay; i < len(r.History); i++ {
		value, known := l.value(r.History[i-l.delay])
		if !known {
			continue
		}
		end, from := r.History[i].Time, start
		if i > 0 {
			from = r.History[i-1].Time
		}
		if end.Sub(from) > r.Cluster.Interval+time.Hour {
			from = end.Add(-r.Cluster.Interval)
		}
		first, last := max(int(from.Sub(start)/slice), 0), min(int(end.Sub(start)/slice), columns-1)
		for column := first; column <= last; column++ {
			if values[column] == charts.GetNullValue() || value > values[column] {
				values[column] = value
			}
		}
	}
	return values
}
