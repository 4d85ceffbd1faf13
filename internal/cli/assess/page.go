package assess

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"math"
	"strings"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.js
	pageScript string
)

// WriteHTML writes one page that needs no other file. Its script only sorts, filters and draws the hours.
func (r *Report) WriteHTML(out io.Writer) error {
	checksum := sha256.Sum256([]byte(pageScript))
	page, err := template.New("").Funcs(template.FuncMap{
		"money":      r.Prices.Format,
		"count":      count,
		"script":     func() template.JS { return template.JS(pageScript) },
		"scriptHash": func() string { return base64.StdEncoding.EncodeToString(checksum[:]) },
	}).Parse(pageHTML)
	if err != nil {
		return err
	}
	return page.Execute(out, r)
}

// Gauge is one resource of a VM, as the page draws it.
type Gauge struct {
	Name, Unit string
	// Now, Advised and Peak are in Unit, and Top is the largest of them. Peak is negative if it is unknown.
	Now, Advised, Peak, Top float64
	// Hours has one of the levels for each hour's peak, or a dot where that is unknown.
	Hours string
}

// levels are the steps from nothing to a gauge's Top.
const levels = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"

// Gauges are the VM's CPU and its memory.
func (vm VM) Gauges() []Gauge {
	now, advised := amountOf(vm.size), amountOf(vm.advised)
	return []Gauge{
		Gauge{Name: "CPU", Unit: "cores", Now: now.Cores, Advised: advised.Cores}.with(vm.use.peakCPU, 1000),
		Gauge{Name: "Memory", Unit: "GiB", Now: now.GiB, Advised: advised.GiB}.with(vm.use.memory, 1024),
	}
}

func (g Gauge) with(hourly []float32, perUnit float64) Gauge {
	g.Peak = highest(hourly, len(hourly)) / perUnit
	g.Top = max(g.Now, g.Advised, g.Peak)
	var hours strings.Builder
	for _, figure := range hourly {
		if share := float64(figure) / perUnit / g.Top; share >= 0 {
			hours.WriteByte(levels[int(math.Ceil(min(share, 1)*float64(len(levels)-1)))])
		} else {
			hours.WriteByte('.')
		}
	}
	g.Hours = hours.String()
	return g
}

// Percent is an amount as a share of the gauge.
func (g Gauge) Percent(amount float64) int {
	if amount <= 0 {
		return 0
	}
	return int(math.Ceil(100 * amount / g.Top))
}
