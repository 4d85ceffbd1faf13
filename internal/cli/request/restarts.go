package request

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
)

// WriteRestarts prints what the request's restarts will change in each machine, beside its size.
func (d *Draft) WriteRestarts(ctx context.Context, out io.Writer, api client.Reader, platforms platform.Set) error {
	// Status says how advice is applied, but not how an original would be.
	vms := slices.DeleteFunc(slices.Clone(d.cluster.Spec.VMs), func(vm v1alpha1.VM) bool {
		return !slices.ContainsFunc(d.rows, func(r row) bool { return r.vm == vm.Name && (r.restarts || r.unsure) })
	})
	if len(vms) == 0 || !d.cluster.Restarts.Exists() {
		return nil
	}
	stored, err := manifest.Record(ctx, api, d.cluster.VMCluster)
	if err != nil {
		return err
	}
	for _, vm := range vms {
		if state := stored.VMs[vm.Name]; state != nil && state.First != nil {
			vm = policy.WithBounds(vm, *state.First)
		}
		if err := d.writeRestartsOf(ctx, out, platforms, vm); err != nil {
			return err
		}
	}
	return nil
}

func (d *Draft) writeRestartsOf(ctx context.Context, out io.Writer, platforms platform.Set, vm v1alpha1.VM) error {
	machines, err := platforms.Of(vm).Inspect(ctx, d.cluster.Namespace, vm)
	if err != nil {
		return err
	}
	// One machine's opt-out holds for all of its entry.
	if slices.ContainsFunc(machines, func(m platform.Machine) bool { return m.OptOut != platform.NoOptOut }) {
		return nil
	}
	for _, m := range machines {
		size, restarts := m.Size, false
		for _, r := range d.rows {
			if r.vm == vm.Name && r.size != nil {
				size = m.Aligned(*r.size)
			}
			restarts = restarts || r.vm == vm.Name && r.restarts
		}
		if m.Progress == platform.Stopped || !restarts && m.TakesLive(size) {
			continue
		}
		changes, err := platforms.PreviewRestart(ctx, m, size)
		if err != nil {
			return err
		}
		if len(changes) > 0 {
			fmt.Fprintf(out, "The restart of %s also changes %s.\n", m.Name, strings.Join(changes, ", "))
		}
	}
	return nil
}
