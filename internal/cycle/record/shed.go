package record

import (
	"fmt"
	"slices"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// This file has what a record that is too large can do without. None of it bears on safety.

func (r *Record) shortenMessages() {
	const longest = 200
	short := func(text string) string { return fmt.Sprintf("%.*s", longest, text) }
	faults := []**fault.Fault{&r.PlacementFault}
	for _, vm := range r.VMs {
		faults = append(faults, &vm.Hold.Fault, &vm.UsageFault, &vm.Backlog.Fault)
		faults = append(faults, &vm.Scale.Hold.Fault, &vm.Scale.Fault)
	}
	for _, app := range r.Apps {
		faults = append(faults, &app.SampleFault, &app.Backlog.Fault)
		for _, p := range app.Parameters {
			faults = append(faults, &p.Hold.Fault)
		}
	}
	for _, place := range faults {
		// A fault may be shared with a report, so it is replaced rather than changed.
		if long := *place; long != nil {
			*place = &fault.Fault{Reason: long.Reason, Message: short(long.Message)}
		}
	}
	r.Decisions = slices.Clone(r.Decisions)
	for i := range r.Decisions {
		r.Decisions[i].Reason = short(r.Decisions[i].Reason)
	}
}

// dropOlderIntervals keeps the last one, which savings are counted from.
func (r *Record) dropOlderIntervals() { r.History = r.History[max(len(r.History)-1, 0):] }

// dropStrategies keeps what the guard remembers, which its undos need.
func (r *Record) dropStrategies() { r.Learning = engine.Learning{Guard: r.Learning.Guard} }
