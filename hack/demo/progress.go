package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
)

const unknown = "?"

// progress prints what happens in the demo.
type progress struct {
	out   io.Writer
	start time.Time
	// terse leaves out the measurements.
	terse bool
}

func (p progress) say(format string, args ...any) {
	fmt.Fprintf(p.out, "%4.0fs  %s\n", time.Since(p.start).Seconds(), fmt.Sprintf(format, args...))
}

// interval prints a measurement, then what the operator made of it.
func (p progress) interval(previous, s snapshot) {
	switch {
	case p.terse:
	case s.judged():
		p.say("  SLO %-6s  p95 %-7s %5s served a second, %s failed",
			s.verdict().Reason, s.responseTime(), s.throughput(), s.errorRatio())
	default:
		p.say("  no sample   %s", s.verdict().Message)
	}
	for _, decision := range s.decisionsSince(previous) {
		if decision.Action == v1alpha1.ActionHold {
			continue
		}
		fmt.Fprintf(p.out, "%11s%s %s: %s -> %s: %s\n",
			"", strings.TrimSpace(string(decision.Action)+" "+string(decision.Method)), decision.Subject(),
			resources.Readable(decision.From), resources.Readable(decision.To), decision.Reason)
	}
}

// advice prints each VM's recommended size with what it rests on.
func (p progress) advice(s snapshot) {
	p.say("Advice after %d intervals, with history.required at its default of %s:",
		s.cluster.Status.Intervals, s.cluster.Spec.History.Required)
	for _, vm := range s.cluster.Status.VMs {
		advice := fmt.Sprintf("%s: %s -> %s: %s", vm.Name, size(vm.Current), size(vm.Recommended), vm.Evidence)
		fmt.Fprintf(p.out, "%11s%s\n", "", strings.TrimSuffix(advice, ": "))
	}
}

type column struct {
	title string
	snapshot
}

// table sets the snapshots side by side.
func (p progress) table(columns []column) error {
	slo := columns[0].app.Spec.SLO
	rows := []struct {
		title string
		cell  func(column) string
	}{
		{"", func(c column) string { return strings.ToUpper(c.title) }},
		{"requests offered a second", func(c column) string { return fmt.Sprint(c.truth.Load) }},
		{"requests served a second", column.throughput},
		{"p95 response time (SLO " + slo.ResponseTime.Duration.String() + ")", column.responseTime},
		{"failed requests (SLO " + slo.MaxErrorRatio + ")", column.errorRatio},
		{"SLO", func(c column) string { return c.verdict().Reason }},
		{"maxThreads", column.maxThreads},
		{"web VM", func(c column) string { return c.vm("web") }},
		{"db VM", func(c column) string { return c.vm("db") }},
		{"db memory in use", func(c column) string { return percent(c.status("db").MemoryPercent) }},
		{"both VMs", func(c column) string { return size(c.cluster.Status.Allocated) }},
	}
	table := tabwriter.NewWriter(p.out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprint(table, "\n  ", row.title)
		for _, c := range columns {
			fmt.Fprint(table, "\t", row.cell(c))
		}
	}
	fmt.Fprint(table, "\n\n")
	return table.Flush()
}

func (s snapshot) measurement() v1alpha1.Measurement {
	return *cmp.Or(s.app.Status.Measured, &v1alpha1.Measurement{})
}

func (s snapshot) throughput() string { return cmp.Or(s.measurement().Throughput, unknown) }

func (s snapshot) errorRatio() string { return cmp.Or(s.measurement().ErrorRatio, unknown) }

func (s snapshot) responseTime() string {
	if measured := s.measurement().ResponseTime; measured != nil {
		return measured.Duration.String()
	}
	return unknown
}

func (s snapshot) maxThreads() string {
	if len(s.app.Status.Parameters) == 0 {
		return unknown
	}
	return s.app.Status.Parameters[0].Current
}

func (s snapshot) vm(name string) string { return size(s.status(name).Current) }

func percent(share *int32) string {
	if share == nil {
		return unknown
	}
	return fmt.Sprintf("%d%%", *share)
}

func size(size *v1alpha1.Size) string {
	if size == nil {
		return unknown
	}
	return resources.SizeOf(*size).String()
}
