package check

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"cotuner.io/cotuner/internal/fault"
)

// Level is how much a finding matters.
type Level string

// The levels. Only a fault fails the check.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Fault   Level = "fault"
)

// Finding is the outcome of trying one thing.
type Finding struct {
	Level Level `json:"level"`
	// Object is a kind and a name, and Subject the part of it that was tried.
	Object  string `json:"object"`
	Subject string `json:"subject,omitempty"`
	// Reason is the one that a condition would give.
	Reason  fault.Reason `json:"reason,omitempty"`
	Message string       `json:"message"`
	Diff    string       `json:"diff,omitempty"`
	// Alike names the other selected VMs that have a problem of this level and reason.
	Alike []string `json:"alike,omitempty"`
}

// Findings are in the order in which they were found.
type Findings []Finding

// Count returns how many findings have a level.
func (f Findings) Count(level Level) (count int) {
	for _, finding := range f {
		if finding.Level == level {
			count++
		}
	}
	return count
}

// Excuse turns the faults with the given reasons into warnings.
func (f Findings) Excuse(reasons []string) {
	for i := range f {
		matches := func(reason string) bool { return strings.EqualFold(reason, string(f[i].Reason)) }
		if f[i].Level == Fault && slices.ContainsFunc(reasons, matches) {
			f[i].Level = Warning
		}
	}
}

// Write prints the findings under their objects.
func (f Findings) Write(out io.Writer) {
	const indent = "\n           "
	object := ""
	for _, finding := range f {
		if finding.Object != object {
			object = finding.Object
			fmt.Fprintln(out, object)
		}
		text := finding.Message
		if finding.Subject != "" {
			text = finding.Subject + ": " + text
		}
		if finding.Reason != "" {
			text += " (" + string(finding.Reason) + ")"
		}
		text = strings.TrimSpace(text + "\n" + strings.ReplaceAll(finding.Diff, "\r", ""))
		fmt.Fprintf(out, "  %-8s %s\n", finding.Level, strings.ReplaceAll(text, "\n", indent))
	}
}

// recorder adds findings about one subject.
type recorder struct {
	findings        *Findings
	object, subject string
}

func (s recorder) about(format string, args ...any) recorder {
	s.subject = fmt.Sprintf(format, args...)
	return s
}

func (s recorder) ok(format string, args ...any) {
	s.add(OK, &fault.Fault{Message: fmt.Sprintf(format, args...)})
}

// add records a problem, unless it is nil or the subject already has it.
func (s recorder) add(level Level, problem *fault.Fault) {
	if problem == nil || level != OK && slices.ContainsFunc(*s.findings, func(f Finding) bool {
		return f.Object == s.object && f.Subject == s.subject && f.Message == problem.Message
	}) {
		return
	}
	*s.findings = append(*s.findings, Finding{
		Level: level, Object: s.object, Subject: s.subject, Reason: problem.Reason, Message: problem.Message,
	})
}
