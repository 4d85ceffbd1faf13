package controllers

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
)

// conditions edits an object's conditions for one generation.
type conditions struct {
	list       *[]metav1.Condition
	generation int64
}

// maxMessage is the most that an event can carry.
const maxMessage = 1024

func clip(message string) string {
	const ellipsis = "..."
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage-len(ellipsis)], "") + ellipsis
}

func (c conditions) set(kind string, status metav1.ConditionStatus, reason fault.Reason, message string) {
	meta.SetStatusCondition(c.list, metav1.Condition{
		Type: kind, Status: status, Reason: string(reason), Message: clip(message), ObservedGeneration: c.generation,
	})
}

// setUnless sets a condition to true, unless there are faults: then the first gives the reason, and all the message.
func (c conditions) setUnless(kind string, reason fault.Reason, message string, faults ...*fault.Fault) {
	faults = slices.DeleteFunc(slices.Clone(faults), func(f *fault.Fault) bool { return f == nil })
	if len(faults) == 0 {
		c.set(kind, metav1.ConditionTrue, reason, message)
		return
	}
	messages := make([]string, len(faults))
	for i, f := range faults {
		messages[i] = f.Message
	}
	c.set(kind, metav1.ConditionFalse, faults[0].Reason, strings.Join(messages, "\n"))
}

func (c conditions) remove(kind string) { meta.RemoveStatusCondition(c.list, kind) }

// standstill is why an object's loop does not run.
type standstill struct {
	*fault.Fault

	// stalled means that retrying cannot help.
	stalled bool
}

// stop leaves only Ready and Stalled, as the other conditions would go stale.
func (c conditions) stop(why standstill) {
	*c.list = slices.DeleteFunc(*c.list, func(old metav1.Condition) bool {
		return old.Type != v1alpha1.ConditionReady && (old.Type != v1alpha1.ConditionStalled || !why.stalled)
	})
	ready := metav1.ConditionFalse
	if why.Reason == fault.Suspended {
		ready = metav1.ConditionTrue
	}
	c.set(v1alpha1.ConditionReady, ready, why.Reason, why.Message)
	if why.stalled {
		c.set(v1alpha1.ConditionStalled, metav1.ConditionTrue, why.Reason, why.Message)
	}
}
