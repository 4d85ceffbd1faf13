package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/resources"
)

//go:embed page.html
var pageTemplate string

const mostDecisions = 500

type page struct {
	Summary

	Run *Run
	// Since is when the known use begins.
	Since    time.Time
	Sections []section
	// VMs have drawings, and MoreVMs have none.
	VMs, MoreVMs []vmRow
	Parameters   []parameterRow
	Decisions    []v1alpha1.Decision
}

type section struct {
	Title   string
	Figures []figure
}

type parameterRow struct {
	Target

	Advised string
}

// WriteHTML writes a page that needs no other file and runs no script.
func (r *Run) WriteHTML(out io.Writer) error {
	html, err := template.New("").Funcs(template.FuncMap{
		"when": r.when, "money": r.Cluster.Prices.Format, "readable": resources.Readable,
		"colour": func(i int) string { return colours[i] },
		"share": func(o Outcome) string {
			return fmt.Sprint(math.Floor(1000*float64(o.Met)/float64(o.Met+o.Missed))/10, "%")
		},
		"add":   func(a, b int) int { return a + b },
		"minus": func(amount float64) float64 { return -amount },
		"size":  resources.SizeOf,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return html.Execute(out, r.page())
}

func (r *Run) page() page {
	p := page{Summary: r.Summarize(), Run: r, Decisions: r.Decisions[:min(len(r.Decisions), mostDecisions)]}
	for _, app := range r.Cluster.Apps {
		p.Sections = append(p.Sections, section{"Application " + app.Name, r.figures(appCharts(app))})
		p.Parameters = append(p.Parameters, r.parameterRows(app)...)
	}
	// The records of VMs without an application may keep too few intervals to draw.
	if r.Simulated || len(r.Cluster.Apps) > 0 {
		p.Sections = append(p.Sections, section{"Sizes in these intervals", r.figures(r.vmCharts())})
	}
	all := r.allWeeks()
	from := all.firstKnown()
	if figures := r.weeklyFigures(all, from); figures != nil {
		p.Since = figures[0].start
		p.Sections = slices.Insert(p.Sections, 0, section{"Use and advice, by the hour", figures})
	}
	rows := r.vmRows(from)
	p.VMs, p.MoreVMs = rows[:min(len(rows), mostDrawn)], rows[min(len(rows), mostDrawn):]
	return p
}

func (r *Run) parameterRows(app policy.App) (rows []parameterRow) {
	remembered := cmp.Or(r.Apps[app.Name], new(record.App)).Parameters
	for _, p := range app.Parameters {
		row := parameterRow{Target: r.parameterTarget(app.Name, p)}
		if state := remembered[p.Name]; state != nil && state.Recommended != nil {
			row.Advised = p.Scale.Display(*state.Recommended)
		}
		rows = append(rows, row)
	}
	return rows
}

func (r *Run) when(at time.Time) string {
	if r.Simulated {
		return at.UTC().Format("Mon 2 Jan 15:04")
	}
	return at.UTC().Format("Mon 2 Jan 2006 15:04")
}

func appCharts(app policy.App) []chart {
	of := func(value func(record.AppPoint) float32, factor float64) func(record.Point) (float64, bool) {
		return func(point record.Point) (float64, bool) {
			v := value(point.Apps[app.Name])
			return factor * float64(v), v > 0
		}
	}
	// One outage would otherwise flatten all that is near the SLO.
	const cut = 4
	responseTime := func(p record.AppPoint) float32 { return min(p.ResponseTime, cut*p.Objective) }
	forecast := func(p record.AppPoint) float32 { return p.Forecast }
	missed := line{Name: "missed", value: func(point record.Point) (float64, bool) {
		verdict := slices.Index(judged, point.Apps[app.Name].Verdict)
		return float64(verdict), verdict >= 0
	}}
	charts := []chart{
		{Title: "Response time", Unit: "ms, cut off at four times the SLO", Lines: []line{
			{Name: "measured", value: of(responseTime, 1000)},
			{Name: "SLO", value: of(func(p record.AppPoint) float32 { return p.Objective }, 1000)},
		}},
		{Title: "Load", Unit: "requests a second", Lines: []line{
			{Name: "measured", value: of(func(p record.AppPoint) float32 { return p.Load }, 1)},
			{Name: "forecast an interval before", value: of(forecast, 1), delay: 1},
		}},
		{
			Title: "SLO missed", Unit: "by response time or by failed requests",
			labels: []string{"no", "yes"}, Lines: []line{missed},
		},
	}
	for _, p := range app.Parameters {
		charts = append(charts, parameterChart(app.Name, p))
	}
	return charts
}

func parameterChart(app string, p parameter.Parameter) chart {
	c, per := chart{Title: p.Name}, 1.0
	switch p.Scale.Type {
	case v1alpha1.TypeBytes:
		c.Unit, per = "MiB", 1<<20
	case v1alpha1.TypeDuration:
		c.Unit, per = "seconds", 1000
	case v1alpha1.TypeDecimal:
		per = 1 / p.Scale.InBaseUnits(1)
	case v1alpha1.TypeChoice:
		for place := range p.Range.Max + 1 {
			c.labels = append(c.labels, p.Scale.Display(place))
		}
	default:
	}
	c.Lines = []line{{Name: p.Name, value: func(point record.Point) (float64, bool) {
		value, known := point.Apps[app].Parameters[p.Name]
		return float64(value) / per, known
	}}}
	return c
}

// vmCharts draws each VM while there are colours for all, and otherwise their sum.
func (r *Run) vmCharts() []chart {
	vms := r.Cluster.Spec.VMs
	draw := func(title, unit string, value func(record.VMPoint) float64) chart {
		c := chart{Title: title, Unit: unit}
		if len(vms) > len(colours) {
			c.Lines = []line{{Name: "all VMs", value: func(point record.Point) (sum float64, known bool) {
				for _, vm := range point.VMs {
					sum += value(vm)
				}
				return sum, len(point.VMs) > 0
			}}}
			return c
		}
		for _, vm := range vms {
			c.Lines = append(c.Lines, line{Name: vm.Name, value: func(point record.Point) (float64, bool) {
				size, known := point.VMs[vm.Name]
				return value(size), known
			}})
		}
		return c
	}
	charts := []chart{
		draw("CPU", "cores of all replicas", func(vm record.VMPoint) float64 {
			return float64(vm.CPU) * float64(vm.Replicas) / 1000
		}),
		draw("Memory", "GiB of all replicas", func(vm record.VMPoint) float64 {
			return float64(vm.Memory) * float64(vm.Replicas) / 1024
		}),
	}
	if slices.ContainsFunc(vms, func(vm v1alpha1.VM) bool { return vm.Replicas != nil }) {
		charts = append(charts, draw("Replicas", "", func(vm record.VMPoint) float64 { return float64(vm.Replicas) }))
	}
	return charts
}
