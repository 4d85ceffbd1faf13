package kubevirt

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform/gitops"
)

// The fields of a VM that CoTuner writes.
var (
	socketsField      = gitops.Field{"spec", "template", "spec", "domain", "cpu", "sockets"}
	guestField        = gitops.Field{"spec", "template", "spec", "domain", "memory", "guest"}
	requestField      = gitops.Field{"spec", "template", "spec", "domain", "resources", "requests", "memory"}
	maxSocketsField   = gitops.Field{"spec", "template", "spec", "domain", "cpu", "maxSockets"}
	maxGuestField     = gitops.Field{"spec", "template", "spec", "domain", "memory", "maxGuest"}
	instancetypeField = gitops.Field{"spec", "instancetype", "name"}
	revisionField     = gitops.Field{"spec", "instancetype", "revisionName"}

	replicasField = gitops.Field{"spec", "replicas"}
	strategyField = gitops.Field{"spec", "runStrategy"}
	runningField  = gitops.Field{"spec", "running"}

	writtenFields = []gitops.Field{
		socketsField, guestField, requestField, maxSocketsField, maxGuestField, instancetypeField, revisionField,
		replicasField, strategyField, runningField,
	}
)

// wrote reports whether CoTuner was the last to set a field.
func (s *state) wrote(field gitops.Field) bool {
	return slices.ContainsFunc(gitops.Narrow(s.vm.ManagedFields, field), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == v1alpha1.FieldManager
	})
}

// shared says who else manages the fields that tuning this VM writes. The ceilings are not among them, as
// CoTuner writes only those that nobody else declares.
func (s *state) shared() gitops.Shared {
	var fields []gitops.Field
	if s.target.CPU != nil {
		fields = append(fields, socketsField)
	}
	if s.target.Memory != nil {
		fields = append(fields, guestField)
	}
	if s.target.Memory != nil && s.requestFollowsGuest() {
		fields = append(fields, requestField)
	}
	if s.vm.Spec.Instancetype != nil && len(fields) > 0 {
		fields = []gitops.Field{instancetypeField, revisionField}
	}
	return gitops.Inspect(virtv1.GroupVersion.Group, "VirtualMachine", s.vm, fields...)
}

// OnChange implements platform.Watcher.
func (p *Platform) OnChange(changed func(namespace string, machine v1alpha1.VM)) {
	p.tenants.onVM = toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
		if vm := after.(*virtv1.VirtualMachine); vm.Generation != before.(*virtv1.VirtualMachine).Generation {
			changed(vm.Namespace, v1alpha1.VM{KubeVirt: &v1alpha1.KubeVirtTarget{VirtualMachine: vm.Name}})
		}
	}}
}
