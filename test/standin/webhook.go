package standin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// admit plays KubeVirt's webhooks. Like them, it passes changes that lead to RestartRequired.
func (k *KubeVirt) admit(ctx context.Context, request admission.Request) admission.Response {
	switch request.Kind.Kind {
	case virtv1.VirtualMachineGroupVersionKind.Kind:
		return review(ctx, request, http.StatusUnprocessableEntity, k.admitVM)
	case virtv1.VirtualMachineInstanceGroupVersionKind.Kind:
		return review(ctx, request, http.StatusUnprocessableEntity, admitVMI)
	default:
		return review(ctx, request, http.StatusBadRequest, k.admitMigration)
	}
}

// review lets admit change or reject an object. The old one is nil on creation.
func review[T any](
	ctx context.Context, request admission.Request, rejection int32,
	admit func(ctx context.Context, old, object *T) error,
) admission.Response {
	var old, object *T
	err := json.Unmarshal(request.Object.Raw, &object)
	if request.Operation == admissionv1.Update {
		err = errors.Join(err, json.Unmarshal(request.OldObject.Raw, &old))
	}
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	// Comparing two encodings of ours leaves alone what the Go type would add or respell.
	before, beforeErr := json.Marshal(object)
	if err := admit(ctx, old, object); err != nil {
		return admission.Errored(rejection, err)
	}
	after, afterErr := json.Marshal(object)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(before, after)
}

func (k *KubeVirt) admitVM(ctx context.Context, old, vm *virtv1.VirtualMachine) error {
	if _, err := vm.RunStrategy(); err != nil {
		return err
	}
	if old != nil && old.Spec.Instancetype != nil && vm.Spec.Instancetype != nil {
		if was, is := old.Spec.Instancetype, vm.Spec.Instancetype; was.Name != is.Name && was.RevisionName != "" &&
			was.RevisionName == is.RevisionName {
			return errors.New("the instancetype's name changed, but not its revisionName")
		}
	}
	if err := k.infer(ctx, vm); err != nil {
		return err
	}
	spec, err := k.expand(ctx, vm, revisions{})
	if err != nil {
		return err
	}
	preference, err := k.preference(ctx, vm)
	return errors.Join(err, preference.Check(spec, vm.Spec.Instancetype != nil), Validate(spec))
}

// Validate says why KubeVirt's webhook would reject a VM's spec.
func Validate(spec *virtv1.VirtualMachineInstanceSpec) error {
	if cpu := spec.Domain.CPU; cpu != nil && cpu.MaxSockets != 0 && cpu.Sockets > cpu.MaxSockets {
		return errors.New("sockets are above maxSockets")
	}
	for name, limit := range spec.Domain.Resources.Limits {
		if limit.Cmp(spec.Domain.Resources.Requests[name]) < 0 {
			return fmt.Errorf("the request for %s is above its limit", name)
		}
	}
	return validateMemory(spec)
}

func validateMemory(spec *virtv1.VirtualMachineInstanceSpec) error {
	memory := spec.Domain.Memory
	if memory != nil && memory.MaxGuest != nil && (memory.Guest == nil || !suitsMemoryHotplug(spec)) {
		return errors.New("maxGuest is stated for a VM that can have no memory hotplug")
	}
	if memory == nil || memory.Guest == nil {
		return nil
	}
	if memory.Hugepages != nil {
		page, err := resource.ParseQuantity(memory.Hugepages.PageSize)
		if err != nil || page.IsZero() || memory.Guest.Value()%page.Value() != 0 {
			return fmt.Errorf("guest memory is not a multiple of the page size %q", memory.Hugepages.PageSize)
		}
	}
	if memory.MaxGuest != nil {
		return pluggable(memory)
	}
	return nil
}

func admitVMI(_ context.Context, old, vmi *virtv1.VirtualMachineInstance) error {
	if old == nil {
		return errors.New("the stand-in runs only the VMIs of VirtualMachines")
	}
	if !equality.Semantic.DeepEqual(old.Spec, vmi.Spec) {
		return errors.New("only KubeVirt may change the spec of a VMI")
	}
	vmi.Status = old.Status
	return nil
}

func (k *KubeVirt) admitMigration(ctx context.Context, old, migration *virtv1.VirtualMachineInstanceMigration) error {
	if old != nil {
		return nil
	}
	var vmi virtv1.VirtualMachineInstance
	var others virtv1.VirtualMachineInstanceMigrationList
	if err := errors.Join(
		k.self.Get(ctx, client.ObjectKey{Namespace: migration.Namespace, Name: migration.Spec.VMIName}, &vmi),
		k.self.List(ctx, &others, client.InNamespace(migration.Namespace),
			client.MatchingLabels{virtv1.MigrationSelectorLabel: migration.Spec.VMIName}),
	); err != nil {
		return err
	}
	switch {
	case vmi.IsFinal():
		return errors.New("the VMI has finished")
	case !vmi.IsMigratable():
		return errors.New("the VMI is not migratable")
	case slices.ContainsFunc(others.Items, unfinished):
		return errors.New("the VMI already has an unfinished migration")
	}
	metav1.SetMetaDataLabel(&migration.ObjectMeta, virtv1.MigrationSelectorLabel, vmi.Name)
	return nil
}
