package kubevirt

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/resources"
)

// lastBootAnnotation is written when a restart restates more than the size, so that it can be taken back.
// The VMI cannot tell what the VM stated, as it looks the same whether a value was stated or computed.
const lastBootAnnotation = "cotuner.io/before-restart"

// lastBoot is a boot that CoTuner meant to end.
type lastBoot struct {
	UID  types.UID      `json:"vmi"`
	Size resources.Size `json:"size"`
	// ReservedFor is the size that its requests and limits went with.
	ReservedFor resources.Size `json:"reservedFor"`
	// Before is what the VM stated, and After what CoTuner made of that.
	Before sizing `json:"before"`
	After  sizing `json:"after"`
	// DroppedRequest means that this restart or an earlier one removed the memory request.
	DroppedRequest bool `json:"droppedRequest,omitempty"`
}

// lastBoot is intact while the VM still states what CoTuner wrote. A request under a limit does not count, as
// Harvester's webhook works it out again.
func (s *state) lastBoot() (last lastBoot, intact bool) {
	text, noted := s.vm.Annotations[lastBootAnnotation]
	if !noted || json.Unmarshal([]byte(text), &last) != nil {
		return lastBoot{}, false
	}
	now := sizingOf(&s.vm.Spec.Template.Spec.Domain)
	if now.CPULimit != nil {
		now.CPURequest = last.After.CPURequest
	}
	if now.MemoryLimit != nil {
		now.MemoryRequest = last.After.MemoryRequest
	}
	return last, last.restates() && equality.Semantic.DeepEqual(now, last.After)
}

func (b lastBoot) restates() bool { return len(b.Before.changesTo(b.After)) > 0 }

// staged reports whether CoTuner has restated the VM for a restart that has not come.
func (s *state) staged() (lastBoot, bool) {
	last, intact := s.lastBoot()
	return last, intact && s.vmi != nil && last.UID == s.vmi.UID
}

// takeBack makes vm state exactly what it did in that boot.
func (b lastBoot) takeBack(vm *virtv1.VirtualMachine) error {
	b.Before.applyTo(&vm.Spec.Template.Spec.Domain)
	b.After, b.DroppedRequest = b.Before, b.DroppedRequest && b.Before.MemoryRequest == nil
	return b.noteOn(vm)
}

func (b lastBoot) noteOn(vm *virtv1.VirtualMachine) error {
	text, err := json.Marshal(b)
	metav1.SetMetaDataAnnotation(&vm.ObjectMeta, lastBootAnnotation, string(text))
	return err
}
