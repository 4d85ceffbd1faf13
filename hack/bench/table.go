package main

import (
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// table is one block of results. Its name finds its place in the docs.
type table struct {
	name   string
	header []string
	rows   [][]string
}

func newTable(name string, header ...string) *table { return &table{name: name, header: header} }

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t *table) markdown() string {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	var text strings.Builder
	text.WriteString(line(t.header) + strings.Repeat("|---", len(t.header)) + "|\n")
	for _, row := range t.rows {
		text.WriteString(line(row))
	}
	return text.String()
}

// spliceInto replaces what a document has between the table's markers.
func (t *table) spliceInto(document string) (string, error) {
	const closing = "<!-- /bench -->"
	opening := "<!-- bench:" + t.name + " -->"
	before, rest, _ := strings.Cut(document, opening)
	old, after, found := strings.Cut(rest, closing)
	if !found || strings.Contains(old, "<!-- bench:") {
		return "", fmt.Errorf("no place for the table: add %s and %s", opening, closing)
	}
	return before + opening + "\n\n" + t.markdown() + "\n" + closing + after, nil
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func finePercent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

func gain(share float64) string { return fmt.Sprintf("%+.0f%%", 100*share) }

func decimal(value float64) string { return fmt.Sprintf("%.2f", value) }

func mean(values []float64) float64 { return stat.Mean(values, nil) }

// standardError is that of the mean, or zero for a single value.
func standardError(values []float64) float64 {
	if len(values) < 2 {
		return 0
	}
	return stat.StdDev(values, nil) / math.Sqrt(float64(len(values)))
}

// each maps a slice to numbers.
func each[T any](items []T, value func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}
