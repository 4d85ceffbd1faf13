package kubevirt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
)

// specPatch is a merge patch for the spec of a VM.
type specPatch struct {
	Instancetype *virtv1.InstancetypeMatcher `json:"instancetype,omitempty"`
	Template     struct {
		Spec struct {
			Domain domainPatch `json:"domain"`
		} `json:"spec"`
	} `json:"template,omitzero"`
}

type domainPatch struct {
	CPU       virtv1.CPU    `json:"cpu,omitzero"`
	Memory    virtv1.Memory `json:"memory,omitzero"`
	Resources struct {
		Requests amountsPatch `json:"requests,omitempty"`
		Limits   amountsPatch `json:"limits,omitempty"`
	} `json:"resources,omitzero"`
}

// amountsPatch removes the amounts that are nil.
type amountsPatch map[corev1.ResourceName]*resource.Quantity

func (a amountsPatch) with(name corev1.ResourceName, amount *resource.Quantity, remove bool) amountsPatch {
	if amount == nil && !remove {
		return a
	}
	added := amountsPatch{name: amount}
	maps.Copy(added, a)
	return added
}

// SizePatch returns the merge patch for a VM's spec that gives it a size, in the resources that the entry bounds.
// It states all that goes with them even where the live object has it already, as the manifest in Git may not.
func (d Declared) SizePatch(entry v1alpha1.VM, size resources.Size) (json.RawMessage, error) {
	var patch specPatch
	if matcher := d.vm.Spec.Instancetype; matcher != nil {
		for _, name := range slices.Concat([]string{matcher.Name}, entry.KubeVirt.Instancetypes) {
			if d.Series[name] == size {
				patch.Instancetype = &virtv1.InstancetypeMatcher{Name: name}
				return json.Marshal(patch)
			}
		}
		return nil, fmt.Errorf("no listed instancetype has its size; list in kubevirt.instancetypes one of %v",
			slices.Sorted(maps.Keys(d.Series)))
	}
	s := d.state(entry)
	vm, err := s.exported(size)
	if err != nil {
		return nil, err
	}
	stated, domain := sizingOf(&vm.Spec.Template.Spec.Domain), &patch.Template.Spec.Domain
	amounts := &domain.Resources
	if entry.CPU != nil {
		domain.CPU = virtv1.CPU{
			Sockets: stated.Sockets, Cores: stated.Cores, Threads: stated.Threads, MaxSockets: stated.MaxSockets,
		}
		amounts.Requests = amounts.Requests.with(corev1.ResourceCPU, stated.CPURequest, false)
		amounts.Limits = amounts.Limits.with(corev1.ResourceCPU, stated.CPULimit, false)
	}
	if entry.Memory != nil {
		last, _ := s.lastBoot()
		domain.Memory = virtv1.Memory{Guest: stated.Guest, MaxGuest: stated.MaxGuest}
		amounts.Requests = amounts.Requests.with(corev1.ResourceMemory, stated.MemoryRequest, last.DroppedRequest)
		amounts.Limits = amounts.Limits.with(corev1.ResourceMemory, stated.MemoryLimit, false)
	}
	return json.Marshal(patch)
}

// state is as much as the manifest and its VMI tell. The size is the manifest's, which a patch starts from.
func (d Declared) state(entry v1alpha1.VM) *state {
	s := &state{
		target: entry, installation: d.installation, vm: d.vm, vmi: d.vmi, preference: d.preference, exporting: true,
	}
	s.readTemplate()
	s.size = s.requested
	s.layout = s.findLayout()
	return s
}

// exported returns the VM with a size. Restating takes a restart, so growth that may do without one restates nothing.
func (s *state) exported(size resources.Size) (*virtv1.VirtualMachine, error) {
	if s.target.CPU == nil {
		size.CPU = s.requested.CPU
	}
	if s.target.Memory == nil {
		size.Memory = s.requested.Memory
	}
	if err := s.checkGrid(restart, size); err != nil {
		return nil, err
	}
	var stated rules
	s.addStatedRules(&stated)
	grows := resources.Span{Floor: s.size, Ceiling: s.liveCeilings().Max(s.size)}
	if grows.Holds(size) && cmp.Or(stated.check(live, size), s.checkGrid(live, size)) == nil {
		return s.resized(size), nil
	}
	return s.rebooted(size)
}

// liveCeilings are those that the VM states, and those that it has booted with if its VMI is known.
func (s *state) liveCeilings() resources.Size {
	stated := ceilingsOf(&s.template.Domain)
	stated = resources.Size{CPU: cmp.Or(stated.CPU, unbounded), Memory: cmp.Or(stated.Memory, unbounded)}
	switch {
	case s.vmi == nil:
		return stated
	case s.vmi.IsRunning() && !s.vmi.IsMigratable():
		return resources.Size{}
	}
	return stated.Min(ceilingsOf(&s.vmi.Spec.Domain))
}
