package kubevirt

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform/gitops"
)

// The fields of a VM that CoTuner writes.
var (
	socketsField      = gitops.Field{"spec", "template", "spec", "domain", "cpu", "sockets"}
	guestField        = gitops.Field{"spec", "template", "spec", "domain", "memory", "guest"}
	requestField      = gitops.Field{"spec", "template", "spec", "domain", "resources", "requests", "memory"}
	maxSocketsField   = gitops.Field{"spec", "template", "spec", "domain", "cpu", "maxSockets"}
	maxGuestField     = gitops.Field{"spec", "template", "spec", "domain", "memory", "maxGuest"}
	coresField        = gitops.Field{"spec", "template", "spec", "domain", "cpu", "cores"}
	cpuRequestField   = gitops.Field{"spec", "template", "spec", "domain", "resources", "requests", "cpu"}
	cpuLimitField     = gitops.Field{"spec", "template", "spec", "domain", "resources", "limits", "cpu"}
	limitField        = gitops.Field{"spec", "template", "spec", "domain", "resources", "limits", "memory"}
	instancetypeField = gitops.Field{"spec", "instancetype", "name"}
	revisionField     = gitops.Field{"spec", "instancetype", "revisionName"}

	replicasField = gitops.Field{"spec", "replicas"}
	strategyField = gitops.Field{"spec", "runStrategy"}
	runningField  = gitops.Field{"spec", "running"}

	writtenFields = []gitops.Field{
		socketsField, guestField, requestField, maxSocketsField, maxGuestField, instancetypeField, revisionField,
		coresField, cpuRequestField, cpuLimitField, limitField, replicasField, strategyField, runningField,
	}
)

// wrote reports whether CoTuner was the last to set a field.
func (s *state) wrote(field gitops.Field) bool {
	return slices.ContainsFunc(gitops.Narrow(s.vm.ManagedFields, field), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == v1alpha1.FieldManager
	})
}

// shared says who else manages the fields that tuning this VM writes. Those that a restart restates are not
// among them, as CoTuner restates only what no GitOps tool declares.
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
	return s.managersOf(fields...)
}

func (s *state) managersOf(fields ...gitops.Field) gitops.Shared {
	return gitops.Inspect(virtv1.GroupVersion.Group, "VirtualMachine", s.vm, fields...)
}

// kept says what a restart must leave as it is. A GitOps tool that ignores the size would still set these back,
// and 4 sockets of 1 core would become 4 of 8.
type kept struct {
	cores bool
	// cpu and memory stand for the request and the limit, and for a ceiling that moves with that.
	cpu, memory bool
}

func (s *state) findKept() kept {
	domain := &s.template.Domain
	cpu, memory := cpuReservation(domain), memoryReservation(domain)
	inGit := func(fields ...gitops.Field) bool { return s.managersOf(fields...).Managed("") != nil }
	found := kept{
		cores: s.vm.Spec.Instancetype == nil && cpuOf(domain).Cores > 0 && inGit(coresField),
		cpu:   cpu.stated() && inGit(cpuRequestField, cpuLimitField) || cpu.limitIsCeiling() && inGit(maxSocketsField),
		memory: memory.stated() && !s.requestFollowsGuest() && inGit(requestField, limitField) ||
			memory.limitIsCeiling() && inGit(maxGuestField),
	}
	// A size that goes through Git takes these with it.
	if found == (kept{}) || !s.mayRestate() {
		return kept{}
	}
	return found
}

func declaredInGit(what string) *fault.Fault {
	return fault.New("DeclaredInGit", "Git declares the VM's %s, which would have to change with its size; "+
		"remove that from the manifest, or unset ignoredByGitOps and apply what export writes", what)
}

// OnChange implements platform.Watcher.
func (p *Platform) OnChange(changed func(namespace string, machine v1alpha1.VM)) {
	p.tenants.onVM = toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
		if vm := after.(*virtv1.VirtualMachine); vm.Generation != before.(*virtv1.VirtualMachine).Generation {
			changed(vm.Namespace, v1alpha1.VM{KubeVirt: &v1alpha1.KubeVirtTarget{VirtualMachine: vm.Name}})
		}
	}}
}
