package export

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/kubevirt"
	"cotuner.io/cotuner/internal/resources"
)

func (e *exporter) addVMs(ctx context.Context) error {
	catalog, err := kubevirt.Catalog(ctx, e.api, client.InNamespace(e.cluster.Namespace))
	if err != nil {
		return err
	}
	for _, vm := range e.cluster.Spec.VMs {
		tuned, known := e.tuned(vm)
		switch {
		case vm.CPU == nil && vm.Memory == nil && vm.Replicas == nil:
		case !known:
			e.note("VM %s is left out: it has no %s size; explain says why", vm.Name, e.values)
		case vm.KubeVirt != nil && vm.KubeVirt.Pool != "":
			err = e.addPool(vm, tuned, catalog)
		default:
			err = e.addMachines(vm, tuned, catalog)
		}
		if err != nil {
			return fmt.Errorf("VM %s: %w", vm.Name, err)
		}
	}
	return nil
}

// tuned returns the size to export. Its replicas are zero for a VM whose number of machines is left alone.
func (e *exporter) tuned(vm v1alpha1.VM) (tuned record.VMPoint, known bool) {
	i := slices.IndexFunc(e.cluster.Status.VMs, func(status v1alpha1.VMStatus) bool { return status.Name == vm.Name })
	if i < 0 {
		return tuned, false
	}
	status := e.cluster.Status.VMs[i]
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
	tuned.Size = resources.Size{CPU: size.CPU.MilliValue(), Memory: size.Memory.Value() >> 20}
	if vm.Replicas != nil {
		tuned.Replicas = int(replicas)
	}
	return tuned, true
}

// sizePatch is nil for a machine that has no manifest of its own.
func (e *exporter) sizePatch(
	vm v1alpha1.VM, pool, machine string, size resources.Size, catalog []kubevirt.Declared,
) (json.RawMessage, error) {
	i := slices.IndexFunc(catalog, func(d kubevirt.Declared) bool {
		return d.Target.Pool == pool && d.Target.VirtualMachine == machine
	})
	if i < 0 {
		e.note("%s is left out: it has no manifest of its own", cmp.Or(pool, machine))
		return nil, nil
	}
	return catalog[i].SizePatch(vm, size)
}

func (e *exporter) addPool(vm v1alpha1.VM, tuned record.VMPoint, catalog []kubevirt.Declared) (err error) {
	var spec struct {
		Replicas int `json:"replicas,omitempty"`
		Template struct {
			Spec json.RawMessage `json:"spec"`
		} `json:"virtualMachineTemplate,omitzero"`
	}
	if vm.CPU != nil || vm.Memory != nil {
		spec.Template.Spec, err = e.sizePatch(vm, vm.KubeVirt.Pool, "", tuned.Size, catalog)
		if spec.Template.Spec == nil {
			return err
		}
		e.note("A change to the template of pool %s can make KubeVirt restart all its members at once",
			vm.KubeVirt.Pool)
	}
	spec.Replicas = tuned.Replicas
	encoded, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	return e.patch("VirtualMachinePool", vm.KubeVirt.Pool, body{APIVersion: "pool.kubevirt.io/v1alpha1", Spec: encoded})
}

// addMachines sizes a VM's own machine and its standbys.
func (e *exporter) addMachines(vm v1alpha1.VM, tuned record.VMPoint, catalog []kubevirt.Declared) error {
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
		spec, err := e.sizePatch(vm, "", name, tuned.Size, catalog)
		if spec != nil {
			err = e.patch("VirtualMachine", name, body{APIVersion: "kubevirt.io/v1", Spec: spec})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
