// Package fault describes problems that users can see in a condition and fix.
package fault

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Fault says why something cannot be done.
type Fault struct {
	Reason Reason `json:"reason"`
	// Message names the cause and the fix.
	Message string `json:"message"`
}

// New formats a fault.
func New(reason Reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// From returns the fault in err's chain, or else err under the given reason.
func From(err error, reason Reason) *Fault {
	if known, ok := errors.AsType[*Fault](err); ok {
		return known
	}
	return &Fault{Reason: reason, Message: err.Error()}
}

// ReasonOf returns the reason of the fault in err's chain. It is empty for any other error, for nil and for a nil
// *Fault.
func ReasonOf(err error) Reason {
	if known, ok := errors.AsType[*Fault](err); ok && known != nil {
		return known.Reason
	}
	return ""
}

func (f *Fault) Error() string { return f.Message }

// About prefixes the message with what it concerns. No fault stays no fault.
func (f *Fault) About(subject string) *Fault {
	if f == nil {
		return nil
	}
	// An entry often has the name of its only machine, which need not be said twice.
	name := subject[strings.LastIndex(subject, " ")+1:]
	return &Fault{Reason: f.Reason, Message: subject + ": " + Unnamed(name, f.Message)}
}

var verb = regexp.MustCompile(`^ (is|was|has|did|waits) `)

// Unnamed takes a name off the start of a message, for a place that shows the name already.
func Unnamed(name, message string) string {
	rest, named := strings.CutPrefix(message, name)
	switch {
	case named && strings.HasPrefix(rest, ": "):
		return Unnamed(name, rest[len(": "):])
	case named && verb.MatchString(rest):
		return "it" + rest
	}
	return message
}
