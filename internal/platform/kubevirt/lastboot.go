package kubevirt

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/resources"
)

// lastBootAnnotation is written with new ceilings, so that they can be taken back. The VMI cannot tell what they
// were, as it looks the same whether they were stated or computed.
const lastBootAnnotation = "cotuner.io/before-restart"

// lastBoot is a boot that CoTuner meant to end, with the size that it had and the ceilings that the VM stated.
type lastBoot struct {
	UID      types.UID      `json:"vmi"`
	Size     resources.Size `json:"size"`
	Ceilings resources.Size `json:"ceilings"`
}

func (s *state) lastBoot() (last lastBoot, known bool) {
	err := json.Unmarshal([]byte(s.vm.Annotations[lastBootAnnotation]), &last)
	return last, err == nil
}

// formerCeilings returns the VM's ceilings with those that are still CoTuner's as they were in that boot.
func (s *state) formerCeilings(last lastBoot) resources.Size {
	former := ceilingsOf(&s.vm.Spec.Template.Spec.Domain)
	if s.owns(maxSocketsField) {
		former.CPU = last.Ceilings.CPU
	}
	if s.owns(maxGuestField) {
		former.Memory = last.Ceilings.Memory
	}
	return former
}

// stagedCeilings reports whether CoTuner has stated ceilings for a restart that has not come, and what they were.
func (s *state) stagedCeilings() (former resources.Size, staged bool) {
	last, known := s.lastBoot()
	if !known || s.vmi == nil || last.UID != s.vmi.UID {
		return former, false
	}
	former = s.formerCeilings(last)
	return former, former != ceilingsOf(&s.vm.Spec.Template.Spec.Domain)
}

// keepWayBack gives vm, which is about to restart with size, its ceilings.
func (s *state) keepWayBack(vm *virtv1.VirtualMachine, size resources.Size) error {
	domain := &vm.Spec.Template.Spec.Domain
	running := s.vmi != nil && s.vmi.IsRunning()
	if last, known := s.lastBoot(); known && last.Size == size && !running {
		// The VM has not come up and returns to its old size. The new ceilings may be what stopped it.
		setCeilings(domain, s.formerCeilings(last))
		return nil
	}
	stated, next := ceilingsOf(domain), s.nextCeilings(domain)
	if next == stated || !s.mayStateCeilings() {
		return nil
	}
	setCeilings(domain, next)
	if _, staged := s.stagedCeilings(); staged || s.vmi == nil {
		return nil
	}
	text, err := json.Marshal(lastBoot{UID: s.vmi.UID, Size: s.size, Ceilings: stated})
	metav1.SetMetaDataAnnotation(&vm.ObjectMeta, lastBootAnnotation, string(text))
	return err
}
