package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

func (r *run) checkVM(ctx context.Context, about recorder, vm v1alpha1.VM) error {
	if lost := r.cluster.Lost[vm.Name]; lost != nil {
		about.add(Fault, lost)
		return nil
	}
	vm = r.withBounds(ctx, vm)
	source := r.Platforms.Of(vm)
	machines, err := source.Inspect(ctx, r.cluster.Namespace, vm)
	if refusal, refused := errors.AsType[*platform.Refusal](err); refused {
		about.add(Fault, asUser(refusal))
		return nil
	}
	if err != nil {
		return fmt.Errorf("inspecting VM %s: %w", vm.Name, err)
	}
	for _, m := range machines {
		if m.Progress != platform.Stopped {
			r.machines[vm.Name] = append(r.machines[vm.Name], m)
			r.checkMachine(ctx, about, m)
		}
	}
	if len(r.machines[vm.Name]) == 0 {
		about.add(Warning,
			fault.New(fault.VMStopped, "it is not running, so neither it nor its servers were tried; start it"))
	} else if !r.untried.Has(vm.Name) {
		r.checkHistory(ctx, about, vm)
	}
	if scaler, scales := source.(platform.Scaler); scales && vm.Replicas != nil {
		r.checkFleet(ctx, about, scaler, vm)
	}
	return nil
}

// asUser rewords a refusal whose fix is meant for the operator's service account.
func asUser(refusal *fault.Fault) *fault.Fault {
	if refusal.Reason != fault.Forbidden {
		return refusal
	}
	cause, _, _ := strings.Cut(refusal.Message, "; grant")
	return fault.New(refusal.Reason, "%s; check reads what the operator does, so run it as a user who may", cause)
}

func (r *run) checkFleet(ctx context.Context, about recorder, scaler platform.Scaler, vm v1alpha1.VM) {
	fleet, err := scaler.Fleet(ctx, r.cluster.Namespace, vm, new(platform.Added))
	if err != nil {
		about.add(Fault, fault.From(err, "ScalingFailed"))
		return
	}
	about.ok("%d replicas run or are starting, and up to %d can", fleet.Wanted, min(fleet.Most, int64(vm.Replicas.Max)))
	for _, shared := range fleet.Shared {
		if !vm.IgnoredByGitOps {
			about.add(r.blocking, shared.Managed("ignoredByGitOps on "+vm.Name))
		}
	}
}

func (r *run) checkMachine(ctx context.Context, about recorder, m platform.Machine) {
	about.ok("%s has %s; %s", m.Name, m.Size.String(), r.reach(m))
	// Tuning goes on inside what the obstacles leave of the bounds, if they leave anything.
	level, reachable := Warning, m.Limits.Live
	if r.cluster.Restarts.Exists() {
		reachable = m.Limits.Restart
	}
	if inBounds := within(reachable, m); inBounds.Floor == inBounds.Ceiling && m.OptOut == platform.NoOptOut {
		level = r.blocking
	}
	for _, obstacle := range m.Obstacles {
		about.add(level, obstacle.About(m.Name))
	}
	if m.Progress == platform.Pending {
		about.add(Warning, fault.New("VMPending", "%s: %s", m.Name, m.Detail))
	}
	if r.untried.Has(m.Target.Name) {
		return
	}
	r.previewRestart(ctx, about, m)
	usage := m.UsageQueries(m.Target.Usage)
	cpu := query{name: "usage.cpu of " + m.Name, text: usage.CPU, unit: utilization, of: m}
	memory := query{name: "usage.memory of " + m.Name, text: usage.Memory, unit: utilization, of: m}
	if _, scraped := r.try(ctx, about, cpu); scraped {
		memory.scraped = m
	}
	r.try(ctx, about, memory)
	r.try(ctx, about, query{
		name: "usage.cache of " + m.Name, text: usage.Cache, unit: utilization, of: m, optional: true,
	})
}

// previewRestart shows what a restart would rewrite: for the advice if that takes one, or else for the least size.
func (r *run) previewRestart(ctx context.Context, about recorder, m platform.Machine) {
	size := m.Aligned(within(m.Limits.Restart, m).Floor)
	if known := r.remembered.VMs[m.Target.Name]; known != nil && known.Recommended != nil {
		if advised := *known.Recommended; m.Limits.Restart.Holds(advised) && !m.TakesLive(advised) {
			size = advised
		}
	}
	if m.OptOut != platform.NoOptOut || size == m.Size {
		return
	}
	changes, err := r.Platforms.PreviewRestart(ctx, m, size)
	if err != nil {
		about.add(Warning, asUser(fault.From(err, "PreviewFailed")).About(m.Name))
	} else if len(changes) > 0 {
		about.ok("a restart of %s at %s would also change %s", m.Name, size, strings.Join(changes, ", "))
	}
}

// within cuts a span down to the machine's bounds, but keeps its present size in it.
func within(span resources.Span, m platform.Machine) resources.Span {
	bounds := resources.Span{Floor: m.Size, Ceiling: m.Size}
	if cpu := m.Target.CPU; cpu != nil {
		bounds.Floor.CPU, bounds.Ceiling.CPU = cpu.Min.MilliValue(), cpu.Max.MilliValue()
	}
	if memory := m.Target.Memory; memory != nil {
		bounds.Floor.Memory, bounds.Ceiling.Memory = memory.Min.Value()>>20, memory.Max.Value()>>20
	}
	return resources.Span{
		Floor: span.Floor.Max(bounds.Floor).Min(m.Size), Ceiling: span.Ceiling.Min(bounds.Ceiling).Max(m.Size),
	}
}

// reach says which sizes a machine can take.
func (r *run) reach(m platform.Machine) string {
	between := func(low, high string) string {
		return strings.Join(slices.Compact([]string{low, high}), " to ")
	}
	describe := func(span resources.Span) string {
		span = within(span, m)
		return between(resources.Cores(span.Floor.CPU), resources.Cores(span.Ceiling.CPU)) + " CPU and " +
			between(resources.Gi(span.Floor.Memory), resources.Gi(span.Ceiling.Memory))
	}
	switch live, restart := describe(m.Limits.Live), describe(m.Limits.Restart); {
	case m.OptOut == platform.NoTuning:
		return "it only gets advice, as it has " + v1alpha1.OptOutKey
	case m.OptOut == platform.NoRestarts:
		return "it can take " + live + " live, and has ruled out restarts with " + v1alpha1.OptOutKey
	case live == restart:
		return "it can take " + live + " live"
	case r.cluster.Restarts.Exists():
		return "it can take " + live + " live, and " + restart + " in the restart window"
	default:
		return "it can take " + live + " live; set spec.restartWindow to reach " + restart
	}
}
