package kubevirt

import (
	"cmp"
	"regexp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/fault"
)

// This file has what the system inside a VM cannot do, of which KubeVirt says nothing.

const (
	// noVirtioMemAnnotation remembers a guest that took no added memory. It holds the kernel's release, so that
	// another kernel gets another try, or anyKernel.
	noVirtioMemAnnotation = "cotuner.io/no-virtio-mem"
	anyKernel             = "true"
	// guestPatience is how long a guest may take to begin with added memory. With virtio-mem that takes seconds.
	guestPatience = 2 * time.Minute

	// osAnnotation names the system in OpenShift's templates.
	osAnnotation = "vm.kubevirt.io/os"
)

var (
	noVirtioMem = fault.New("NoVirtioMem", "the guest took none of the memory that was added live, so its memory "+
		"changes only by a restart; give it virtio-mem (Linux 5.8 or later, or the viomem driver on Windows), "+
		"then remove the VM's annotation %s", noVirtioMemAnnotation)
	noBalloonDriver = fault.New("NoBalloonDriver", "the guest reports no memory use; give it the virtio balloon "+
		"driver (on Windows also the balloon service), or set usage.memory")
)

// tookNoMemory reports whether the guest is ignoring memory that has been added to it.
func (s *state) tookNoMemory() bool {
	if s.vmi == nil || s.migration != nil {
		return false
	}
	asked := mebibytes(ptr.Deref(s.vmi.Status.Memory, virtv1.MemoryStatus{}).GuestRequested)
	ended := ptr.Deref(s.vmi.Status.MigrationState, virtv1.VirtualMachineInstanceMigrationState{}).EndTimestamp
	return s.size.Memory <= s.bootMemory() && s.accepted.Memory > s.size.Memory && asked == s.accepted.Memory &&
		ended != nil && s.now.Sub(ended.Time) > guestPatience
}

// lacksVirtioMem includes what is remembered, unless the guest has taken memory since.
func (s *state) lacksVirtioMem() bool {
	tried, remembered := s.vm.Annotations[noVirtioMemAnnotation]
	sameKernel := tried == anyKernel || tried == cmp.Or(s.system().KernelRelease, tried)
	return s.tookNoMemory() || remembered && sameKernel && s.size.Memory <= s.bootMemory()
}

// rememberGuest notes on vm what its guest has just shown.
func (s *state) rememberGuest(vm *virtv1.VirtualMachine) {
	if s.tookNoMemory() {
		metav1.SetMetaDataAnnotation(&vm.ObjectMeta, noVirtioMemAnnotation, cmp.Or(s.system().KernelRelease, anyKernel))
	}
}

// system is what the guest agent reports, if there is one.
func (s *state) system() virtv1.VirtualMachineInstanceGuestOSInfo {
	if s.vmi == nil {
		return virtv1.VirtualMachineInstanceGuestOSInfo{}
	}
	return s.vmi.Status.GuestOSInfo
}

// These match the names of guest agents, preferences and templates alike: "Windows 11 Pro", windows.11, windows11.
var (
	homeWindows    = regexp.MustCompile(`(?i)windows.*home`)
	desktopWindows = regexp.MustCompile(`(?i)windows[ .-]?(xp|vista|7|8|10|11)\b`)
	serverWindows  = regexp.MustCompile(`(?i)windows[ .-]?(server|2k|20\d\d)`)
	anyWindows     = regexp.MustCompile(`(?i)windows`)
)

// windowsSockets is the most sockets that the guest's edition of Windows uses, or zero for a server or another system.
// For Windows of an unknown edition it gives that of a desktop, which is then not known.
func (s *state) windowsSockets() (most uint32, known bool) {
	const desktopSockets = 2
	preferred := ptr.Deref(s.vm.Spec.Preference, virtv1.PreferenceMatcher{}).Name
	windows := hasHyperV(&s.template.Domain) || s.vmi != nil && hasHyperV(&s.vmi.Spec.Domain)
	for _, name := range []string{
		s.system().PrettyName, preferred, s.vm.Spec.Template.ObjectMeta.Annotations[osAnnotation],
	} {
		switch {
		case !anyWindows.MatchString(name):
		case serverWindows.MatchString(name):
			return 0, true
		case homeWindows.MatchString(name):
			return 1, true
		case desktopWindows.MatchString(name):
			return desktopSockets, true
		default:
			windows = true
		}
	}
	if windows {
		return desktopSockets, false
	}
	return 0, true
}

func hasHyperV(domain *virtv1.DomainSpec) bool {
	return domain.Features != nil && (domain.Features.Hyperv != nil || domain.Features.HypervPassthrough != nil)
}
