package kubevirt

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	virtv1 "kubevirt.io/api/core/v1"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/gitops"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// quirks are the ways in which real VMs and clusters differ from the plain case.
var quirks = []func(*virtv1.VirtualMachineSpec, *virtv1.KubeVirtConfiguration){
	ofVMs(standin.WithHostDisk()), ofVMs(guestMemory("3G")), ofVMs(guestMemory("512Mi")), ofVMs(guestMemory("1Gi")),
	ofVMs(requests(size(0, 1))), ofVMs(requests(size(1, 2))), ofVMs(limits(size(0, 3))), ofVMs(limits(size(4, 0))),
	ofVMs(func(vm *virtv1.VirtualMachineSpec) { vm.Template.Spec.Architecture = "arm64" }),
	ofDomains(func(d *virtv1.DomainSpec) { d.CPU = nil }),
	ofDomains(func(d *virtv1.DomainSpec) { d.CPU = &virtv1.CPU{Sockets: 1, Cores: 4} }),
	ofDomains(func(d *virtv1.DomainSpec) { d.CPU = &virtv1.CPU{Sockets: 2, Cores: 3, MaxSockets: 2} }),
	ofDomains(func(d *virtv1.DomainSpec) { d.Features = &virtv1.Features{Hyperv: &virtv1.FeatureHyperv{}} }),
	ofVMs(func(vm *virtv1.VirtualMachineSpec) {
		vm.Template.ObjectMeta.Annotations = map[string]string{osAnnotation: "windows11"}
	}),
	ofDomains(func(d *virtv1.DomainSpec) {
		d.CPU = &virtv1.CPU{Sockets: 1, Cores: 4, MaxSockets: 1}
		d.Resources.Limits, d.Resources.Requests = standin.Resources(size(4, 2)), standin.Resources(size(1, 1))
	}),
	ofDomains(func(d *virtv1.DomainSpec) {
		d.CPU, d.Memory.MaxGuest = &virtv1.CPU{Sockets: 2, MaxSockets: 8}, quantity(8*gibibyte)
		d.Resources.Limits, d.Resources.Requests = standin.Resources(size(8, 8)), standin.Resources(size(1, 5))
	}),
	ofDomains(func(d *virtv1.DomainSpec) { d.CPU = &virtv1.CPU{Cores: 2} }),
	ofDomains(func(d *virtv1.DomainSpec) { d.CPU = &virtv1.CPU{Sockets: 1, Threads: 2} }),
	ofDomains(func(d *virtv1.DomainSpec) { d.CPU = &virtv1.CPU{Sockets: 2, MaxSockets: 3} }),
	ofDomains(func(d *virtv1.DomainSpec) { d.CPU = &virtv1.CPU{Sockets: 2, DedicatedCPUPlacement: true} }),
	ofDomains(func(d *virtv1.DomainSpec) { d.CPU = &virtv1.CPU{Sockets: 2, Realtime: &virtv1.Realtime{}} }),
	ofDomains(func(d *virtv1.DomainSpec) { d.LaunchSecurity = &virtv1.LaunchSecurity{} }),
	ofVMs(func(vm *virtv1.VirtualMachineSpec) { vm.Template.Spec.Architecture = "s390x" }),
	ofDomains(func(d *virtv1.DomainSpec) { d.Memory.MaxGuest = quantity(4 * gibibyte) }),
	ofDomains(func(d *virtv1.DomainSpec) { d.Memory.Hugepages = &virtv1.Hugepages{PageSize: "1Gi"} }),
	ofDomains(func(d *virtv1.DomainSpec) {
		d.Memory, d.Resources.Requests = &virtv1.Memory{}, standin.Resources(size(0, 2))
	}),
	func(_ *virtv1.VirtualMachineSpec, c *virtv1.KubeVirtConfiguration) {
		c.VMRolloutStrategy = new(virtv1.VMRolloutStrategyStage)
	},
	func(_ *virtv1.VirtualMachineSpec, c *virtv1.KubeVirtConfiguration) {
		c.LiveUpdateConfiguration = &virtv1.LiveUpdateConfiguration{
			MaxHotplugRatio: 2, MaxGuest: quantity(6 * gibibyte),
		}
	},
}

func ofVMs(option standin.Option) func(*virtv1.VirtualMachineSpec, *virtv1.KubeVirtConfiguration) {
	return func(vm *virtv1.VirtualMachineSpec, _ *virtv1.KubeVirtConfiguration) { option(vm) }
}

func ofDomains(edit func(*virtv1.DomainSpec)) func(*virtv1.VirtualMachineSpec, *virtv1.KubeVirtConfiguration) {
	return ofVMs(domain(edit))
}

// randomState returns a valid VM on one of two large nodes.
func randomState(random *rand.Rand) *state {
	s := &state{
		target: entry(v1alpha1.KubeVirtTarget{}), vm: standin.NewVM("", "web", size(2, 2)),
		installation: &virtv1.KubeVirt{}, pods: &podIndex{},
	}
	s.installation.Spec.WorkloadUpdateStrategy.WorkloadUpdateMethods = []virtv1.WorkloadUpdateMethod{
		virtv1.WorkloadUpdateMethodLiveMigrate,
	}
	for range random.IntN(4) {
		pick(random, quirks...)(&s.vm.Spec, s.config())
	}
	if random.IntN(4) == 0 {
		topology := pick(random, instancetypev1.Sockets, instancetypev1.Cores, instancetypev1.Spread)
		s.preference.CPU = &instancetypev1.CPUPreferences{PreferredCPUTopology: &topology}
		s.preference.Requirements = standin.Requirements(size(2, 1))
	}
	spec := &s.vm.Spec.Template.Spec
	if standin.Validate(spec) != nil || standin.Preference(s.preference).Check(spec, false) != nil {
		return randomState(random)
	}
	capacity := standin.Resources(size(64, 64))
	capacity["pods"], capacity["hugepages-1Gi"] = resource.MustParse("100"), *capacity.Memory()
	for _, name := range []string{"a", "b"} {
		s.nodes = append(s.nodes, corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{virtv1.NodeSchedulable: "true"}},
			Status:     corev1.NodeStatus{Allocatable: capacity},
		})
	}
	return s
}

func randomSize(random *rand.Rand, near resources.Size) resources.Size {
	return resources.Size{
		CPU: pick(random, near.CPU, near.CPU, near.CPU+core, near.CPU+2*core, near.CPU+500, core*random.Int64N(12)),
		Memory: pick(random, near.Memory, near.Memory, near.Memory+1, near.Memory+gibibyte, near.Memory-2,
			512*random.Int64N(20)),
	}
}

// rebootedByCoTuner also notes, as the API server would, that CoTuner owns the fields that it has changed.
func rebootedByCoTuner(t *testing.T, s *state, to resources.Size) *virtv1.VirtualMachine {
	t.Helper()
	vm, err := s.rebooted(to)
	if err != nil {
		t.Fatal(err)
	}
	own := func(field gitops.Field) {
		set := `{"f:` + strings.Join(field, `":{"f:`) + `":{}` + strings.Repeat("}", len(field))
		entry := metav1.ManagedFieldsEntry{Manager: fieldManager, FieldsV1: metav1.NewFieldsV1(set)}
		vm.ManagedFields = append(vm.ManagedFields, entry)
	}
	was, is := sizingOf(&s.template.Domain), sizingOf(&vm.Spec.Template.Spec.Domain)
	if was.MaxSockets != is.MaxSockets && !s.wrote(maxSocketsField) {
		own(maxSocketsField)
	}
	if mebibytes(was.MaxGuest) != mebibytes(is.MaxGuest) && !s.wrote(maxGuestField) {
		own(maxGuestField)
	}
	if was.Cores != is.Cores && !s.wrote(coresField) {
		own(coresField)
	}
	return vm
}

// checkWayBack wants each ceiling that the VM has just booted with to reach its bounds, unless someone else has
// set it or a limit.
func checkWayBack(t *testing.T, seed uint64, s *state) {
	t.Helper()
	s.template = s.vm.Spec.Template.Spec
	cpu, memory := s.ceilings()
	running, most := ceilingsOf(&s.vmi.Spec.Domain), s.bounds().Ceiling
	limits, each := s.template.Domain.Resources.Limits, socket(cpuOf(&s.template.Domain))
	fewCPUs := running.CPU > 0 && running.CPU+each <= most.CPU && cpu.limit() == 0 && limits.Cpu().IsZero() &&
		s.layout.usable == 0
	littleMemory := running.Memory > 0 && running.Memory < most.Memory && memory.limit() == 0 &&
		limits.Memory().IsZero()
	if fewCPUs || littleMemory {
		t.Fatalf("seed %d: the ceilings are %v, with domain %+v", seed, running, s.template.Domain)
	}
}

func podOf(vmi *virtv1.VirtualMachineInstance) amounts {
	return amountsOf(standin.LauncherPod(vmi).Spec.Containers[0].Resources.Requests)
}

// checkFreed wants the VM that has just booted with a size to hold less of each resource that it gave up.
func checkFreed(t *testing.T, seed uint64, s *state, to resources.Size, held amounts) {
	t.Helper()
	freed := held.plus(-1, podOf(s.vmi))
	// More CPUs take memory too.
	memory := freed[memoryRequest] + freed[pages1Gi] + (to.CPU-s.size.CPU)/core*overheadPerVCPU
	if to.CPU < s.size.CPU && freed[cpuRequest] <= 0 || to.Memory < s.size.Memory && memory <= 0 {
		t.Fatalf("seed %d: from %v to %v freed %v, with domain %+v", seed, s.size, to, freed, s.template.Domain)
	}
}

func aboveMemoryLimit(s *state) bool {
	limit := mebibytes(s.template.Domain.Resources.Limits.Memory())
	return limit > 0 && s.size.Memory > limit
}

// TestWhatIsAllowedLands walks VMs of every quirk through random sizes, against the stand-in's rules.
func TestWhatIsAllowedLands(t *testing.T) {
	t.Parallel()
	allowed := map[way]int{}
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := randomState(random)
		var booted *virtv1.VirtualMachineInstanceSpec
		boot := func() {
			booted = &s.vm.Spec.Template.Spec
			s.vmi = standin.Boot(booted, s.config())
			s.vmi.Status.Phase, s.vmi.Status.NodeName = virtv1.Running, "a"
			s.vmi.UID = uuid.NewUUID()
		}
		resolve := func() {
			if err := s.resolveSizes(t.Context(), source{}); err != nil {
				t.Fatal(err)
			}
		}
		boot()
		resolve()
		for range 20 {
			by, to := pick(random, live, live, live, restart), randomSize(random, s.size)
			refusal := s.allows(by, platform.Machine{Requested: s.requested}, to)
			step := map[way]resources.Size{live: s.liveStep(), restart: s.step()}[by]
			span := s.rules(to).reach(by, s.size, step)
			onGrid := to.CPU%step.CPU == 0 && to.Memory%step.Memory == 0
			if to != s.size && onGrid && span.Holds(to) && refusal != nil {
				t.Fatalf("seed %d: %v is inside %v, but refused: %v", seed, to, span, refusal)
			}
			if refusal != nil {
				continue
			}
			allowed[by]++
			var outcome standin.Outcome
			if by == live {
				s.vm = s.resized(to)
				outcome = standin.Update(s.vmi, booted, &s.vm.Spec.Template.Spec, s.config())
				s.vmi.Status.CurrentCPUTopology.Sockets = s.vmi.Spec.Domain.CPU.Sockets
				s.vmi.Status.Memory.GuestRequested = s.vmi.Spec.Domain.Memory.Guest
				s.vmi.Status.Memory.GuestCurrent = s.vmi.Spec.Domain.Memory.Guest
			} else {
				held := podOf(s.vmi)
				s.vm = rebootedByCoTuner(t, s, to)
				boot()
				checkWayBack(t, seed, s)
				checkFreed(t, seed, s, to, held)
			}
			before := s.size
			resolve()
			overLimit := aboveMemoryLimit(s) && (by == restart || to.Memory > before.Memory)
			unmet := standin.Preference(s.preference).Check(&s.template, false)
			err := errors.Join(standin.Validate(&s.template), unmet)
			if err != nil || outcome != (standin.Outcome{}) || s.size != to || s.requested != to || overLimit {
				t.Fatalf("seed %d: from %v to %v gave %v, %+v and %v, with domain %+v", seed, before, to, s.size,
					outcome, err, s.template.Domain)
			}
		}
	}
	if allowed[live] < 3000 || allowed[restart] < 1000 {
		t.Errorf("too few changes were allowed to prove anything: %v", allowed)
	}
}

// TestHastyCallsSetNoRestartRequired resizes and withdraws without waiting, so that calls race KubeVirt.
func TestHastyCallsSetNoRestartRequired(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, f := rand.New(rand.NewPCG(seed, 0)), newFixture(t)
			first := f.boot()
			for range 40 {
				machine := f.await("visible", func(platform.Machine) bool { return true })
				if random.IntN(4) == 0 {
					f.tolerate(shared.Withdraw(t.Context(), machine))
				} else {
					f.tolerate(shared.Resize(t.Context(), machine, randomSize(random, machine.Size)))
				}
				if random.IntN(8) == 0 {
					f.in(platform.Settled)
				}
			}
			last := f.in(platform.Settled)
			if hasObstacle(last, "RestartRequired") || last.Boot != first.Boot || f.vm().Generation == 1 {
				t.Errorf("ended as %#v, at generation %d", last, f.vm().Generation)
			}
		})
	}
}

// tolerate accepts refusals and lost races.
func (f *fixture) tolerate(err error) {
	f.Helper()
	if _, refused := errors.AsType[*platform.Refusal](err); !refused && !apierrors.IsConflict(err) {
		f.must(err)
	}
}
