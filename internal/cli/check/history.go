package check

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/calendar"
	"cotuner.io/cotuner/internal/cycle/backfill"
	"cotuner.io/cotuner/internal/fault"
)

// checkHistory says how much of a VM's past is known, and when savings can begin.
func (r *run) checkHistory(ctx context.Context, about recorder, vm v1alpha1.VM) {
	reader := backfill.Reader{Metrics: r.metrics, Namespace: r.cluster.Namespace, Now: time.Now()}
	past := r.remembered.Past.VM(vm.Name)
	err := reader.Sketch(ctx, backfill.VM{Spec: &vm, Machines: r.machines[vm.Name], History: past})
	if err != nil {
		if !errors.Is(err, errNotRun) {
			about.add(Warning, fault.New(fault.HistoryUnreadable, "%v", err))
		}
		return
	}
	var known time.Duration
	for _, hour := range past.Hours(reader.Now) {
		if (vm.CPU == nil || !math.IsNaN(hour.CPU)) && (vm.Memory == nil || !math.IsNaN(hour.Memory)) {
			known += time.Hour
		}
	}
	if required := r.cluster.RequiredHistory; known < required {
		about.ok("%s of its past are known and %s required, so savings can begin about %s",
			period(known), period(required), calendar.Format(reader.Now.Add(required-known).UTC().Truncate(time.Hour)))
	} else {
		about.ok("%s of its past are known, so savings need not wait for it", period(known))
	}
}

func period(length time.Duration) string {
	const day = 24 * time.Hour
	if length < 2*day {
		return fmt.Sprintf("%.0f hours", length.Hours())
	}
	return fmt.Sprintf("%d days", length/day)
}
