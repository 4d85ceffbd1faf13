package export

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/kubevirt"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
)

func (e *exporter) addVMs(ctx context.Context) error {
	catalog, err := kubevirt.Catalog(ctx, e.api, client.InNamespace(e.cluster.Namespace))
	if err != nil {
		return err
	}
	for _, declared := range catalog {
		e.manifests[[2]string{declared.Target.Pool, declared.Target.VirtualMachine}] = declared
	}
	for _, vm := range e.cluster.Spec.VMs {
		if state := e.record.VMs[vm.Name]; state != nil && state.First != nil {
			vm = policy.WithBounds(vm, *state.First)
		}
		tuned, known := e.tuned(vm)
		switch {
		case vm.CPU == nil && vm.Memory == nil && vm.Replicas == nil && vm.Relative == nil:
		case !known:
			e.noteFor(vm.Name, "Left out for lack of a "+string(e.values)+" size: %s; explain says why")
		case vm.KubeVirt != nil && vm.KubeVirt.Pool != "":
			err = e.addPool(ctx, vm, tuned)
		default:
			err = e.addMachines(ctx, vm, tuned)
		}
		if err != nil {
			return fmt.Errorf("VM %s: %w", vm.Name, err)
		}
	}
	return nil
}

// tuned returns the size to export. Its replicas are zero for a VM whose number of machines is left alone.
func (e *exporter) tuned(vm v1alpha1.VM) (tuned record.VMPoint, known bool) {
	status, found := e.statuses[vm.Name]
	if !found {
		return tuned, false
	}
	size, replicas := status.Current, status.Replicas
	if e.values == Recommended {
		// The record is of the same decision as the parameters, which status need not be.
		state := e.record.VMs[vm.Name]
		if state == nil || state.Recommended == nil {
			return tuned, false
		}
		size = new(state.Recommended.Quantities())
		replicas = cmp.Or(int32(state.Scale.Recommended), replicas)
	}
	if size == nil {
		return tuned, false
	}
	tuned.Size = resources.SizeOf(*size)
	if vm.Replicas != nil {
		tuned.Replicas = int(replicas)
	}
	return tuned, true
}

// sizePatch is nil for a machine that is left out.
func (e *exporter) sizePatch(vm v1alpha1.VM, pool, machine string, size resources.Size) (json.RawMessage, error) {
	switch declared, found := e.manifests[[2]string{pool, machine}]; {
	case !found:
		e.noteFor(cmp.Or(pool, machine), "Left out for lack of a manifest of its own: %s")
	case declared.OptOut == platform.NoTuning && e.values == Recommended:
		e.noteFor(cmp.Or(pool, machine), "Left out by "+v1alpha1.OptOutKey+": %s")
	default:
		return declared.SizePatch(vm, size)
	}
	return nil, nil
}

func (e *exporter) addPool(ctx context.Context, vm v1alpha1.VM, tuned record.VMPoint) (err error) {
	var spec struct {
		Replicas int `json:"replicas,omitempty"`
		Template struct {
			Spec json.RawMessage `json:"spec"`
		} `json:"virtualMachineTemplate,omitzero"`
	}
	change := body{APIVersion: "pool.kubevirt.io/v1alpha1"}
	if vm.CPU != nil || vm.Memory != nil {
		spec.Template.Spec, err = e.sizePatch(vm, vm.KubeVirt.Pool, "", tuned.Size)
		if spec.Template.Spec == nil {
			return err
		}
		e.note("A change to the template of pool %s can make KubeVirt restart all its members at once",
			vm.KubeVirt.Pool)
		change.comment = e.noteEffect(ctx, vm, "the members of "+vm.KubeVirt.Pool, tuned.Size)
	}
	spec.Replicas = tuned.Replicas
	if change.Spec, err = json.Marshal(spec); err != nil {
		return err
	}
	return e.patch("VirtualMachinePool", vm.KubeVirt.Pool, change)
}

// addMachines sizes a VM's own machine and its standbys.
func (e *exporter) addMachines(ctx context.Context, vm v1alpha1.VM, tuned record.VMPoint) error {
	names := platform.Listed(vm)
	if tuned.Replicas > 0 {
		e.note("No machine is started or stopped: run %d of %s", tuned.Replicas, strings.Join(names, ", "))
	}
	if vm.CPU == nil && vm.Memory == nil {
		return nil
	}
	for _, name := range names {
		if vm.Xen != nil {
			e.note("Xen domain %s has no manifest to patch: give it %s in its xl config file",
				name, tuned.Size)
			continue
		}
		spec, err := e.sizePatch(vm, "", name, tuned.Size)
		if spec != nil {
			comment := e.noteEffect(ctx, vm, name, tuned.Size)
			err = e.patch("VirtualMachine", name, body{APIVersion: "kubevirt.io/v1", Spec: spec, comment: comment})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
