package prometheus

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"cotuner.io/cotuner/internal/fault"
)

// Query is PromQL that gives one number, with the values of its variables.
type Query struct {
	Text string
	// Window fills $window. It is zero for an instant query.
	Window time.Duration
	// Namespace and VM fill $namespace and $vm, which stand inside quotes.
	Namespace, VM string
	// AllNamespaces lifts the confinement of tenancy. It must never be set for a text that a policy supplies.
	AllNamespaces bool
	// By, if set, lets the query be run for many VMs at once. It is the label that names the VM in its result,
	// and $vm must stand after =~.
	By string

	// vms is a regular expression that fills $vm in place of VM.
	vms string
}

var (
	// token tells strings and comments from the rest. The parser cannot, as a text with variables is not yet PromQL.
	token = regexp.MustCompile(`#.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`" +
		`|\[[^\]]*\]|\$\{\w+\}|[\w:$.]+|[=!]~|\S`)
	variable = regexp.MustCompile(`\$(?:window|vm|namespace)\b|\$\{(?:window|vm|namespace)\}`)
	// plainName matches names that need no escaping in any of PromQL's three kinds of string.
	plainName = regexp.MustCompile(`^[\w.:-]+$`)
)

func isString(word string) bool { return strings.ContainsAny(word[:1], "\"'`") }

// expand fills in the variables and leaves all else as written.
func (q Query) expand() (string, error) {
	var (
		out      strings.Builder
		done     int
		previous string
	)
	for _, span := range token.FindAllStringIndex(q.Text, -1) {
		word := q.Text[span[0]:span[1]]
		if word[0] == '#' {
			continue
		}
		for _, use := range variable.FindAllStringIndex(word, -1) {
			value, err := q.valueOf(strings.Trim(word[use[0]:use[1]], "${}"), isString(word), previous)
			if err != nil {
				return "", err
			}
			out.WriteString(q.Text[done:span[0]+use[0]] + value)
			done = span[0] + use[1]
		}
		previous = word
	}
	return out.String() + q.Text[done:], nil
}

func (q Query) valueOf(name string, quoted bool, operator string) (string, error) {
	if name == "vm" && q.vms != "" {
		return q.vms, nil
	}
	if name == "window" {
		if q.Window < time.Millisecond {
			return "", fault.New(fault.BadQuery,
				"this query reads the present value and has no $window; remove the range")
		}
		return duration(q.Window), nil
	}
	value := q.VM
	if name == "namespace" {
		value = q.Namespace
	}
	switch {
	case value == "":
		return "", fault.New(fault.BadQuery, "$%s has no value in this query; write the name itself", name)
	case !quoted:
		return "", fault.New(fault.BadQuery, `$%s must stand inside quotes, as in {name="$%[1]s"}`, name)
	case !plainName.MatchString(value):
		return "", fault.New(fault.BadQuery,
			"$%s can stand only for letters, digits and _.:-; write the name itself", name)
	case operator == "=~" || operator == "!~":
		return literal(value), nil
	}
	return value, nil
}

// literal is a regular expression that matches just the given plain name.
func literal(name string) string { return strings.ReplaceAll(name, ".", "[.]") }

// duration uses whole milliseconds, because PromQL has no fractions such as 1.5s.
func duration(d time.Duration) string {
	return fmt.Sprintf("%dms", max(d.Milliseconds(), 1))
}
