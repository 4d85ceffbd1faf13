package kubevirt

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/equality"
	virtv1 "kubevirt.io/api/core/v1"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

func (f *fixture) sizing() sizing { return sizingOf(&f.vm().Spec.Template.Spec.Domain) }

func TestThePreviewTheRestartAndTheExportAgree(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		to   resources.Size
		want string
	}{
		"harvester-default": {size(2, 4), "cores from 4 to 2; requests.cpu from 400m to 200m; " +
			"limits.cpu from 4 to 2; requests.memory from 5461Mi to 2730Mi; limits.memory from 8Gi to 4Gi"},
		"harvester-hotplug": {size(1, 2), "maxSockets from 8 to 4; maxGuest from 16Gi to 8Gi; " +
			"requests.cpu from 800m to 400m; limits.cpu from 8 to 4; requests.memory from 10922Mi to 5461Mi; " +
			"limits.memory from 16Gi to 8Gi"},
		"import-one-socket": {size(3, 16), "sockets from 1 to 3; cores from 8 to 1; maxSockets from none to 16"},
		"import-win11":      {size(6, 16), "cores from 2 to 3"},
		// The spec would let these grow live, but they have booted with too low a ceiling, and with none.
		"template-rhel": {size(12, 8), "maxGuest from none to 32Gi"},
		"example-tiny": {size(1, 2), "sockets from none to 1; maxSockets from none to 16; " +
			"maxGuest from none to 32Gi"},
		"example-decimal": {inMiB(2, 1952), "sockets from none to 2; maxSockets from none to 16; " +
			"guest from 2048M to 1952Mi; maxGuest from none to 32Gi"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, machine := newShape(t, name)
			previewed, err := shared.PreviewRestart(t.Context(), machine, test.to)
			f.must(err)
			before, patch := f.sizing(), f.exported(test.to)
			f.restart(machine, test.to)
			written := strings.Join(before.changesTo(f.sizing()), "; ")
			if written != test.want || strings.Join(previewed, "; ") != test.want {
				t.Errorf("the preview is %q, and the restart changed %q", previewed, written)
			}
			if again := f.exported(test.to); again != patch {
				t.Errorf("the export went from %s to %s", patch, again)
			}

			twin, _ := newShape(t, name)
			twin.patch(`{"spec":` + patch + `}`)
			if !equality.Semantic.DeepEqual(twin.sizing(), f.sizing()) {
				t.Errorf("the export %s differs in %q", patch, f.sizing().changesTo(twin.sizing()))
			}
		})
	}
}

func TestAReturnToTheFormerSizeRestoresWhatWasStated(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"harvester-default", "harvester-hotplug", "import-win11"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, _ := newShape(t, name)
			f.target.Memory.Max = *quantity(16 * gibibyte)
			machine, before := f.in(platform.Settled), f.sizing()
			f.restart(f.restart(machine, size(2, 4).Min(machine.Size.Minus(size(1, 1)))), machine.Size)
			if changes := before.changesTo(f.sizing()); len(changes) > 0 {
				t.Errorf("it has changed in %q", changes)
			}
		})
	}
}

func TestAReturnToTheFormerSizeKeepsTheShareThatTheOwnerHasSetSince(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	original := f.boot(requests(size(1, 0)))
	small := f.restart(original, size(1, 2))
	f.patchDomain(`{"resources":{"requests":{"cpu":"1"}}}`)
	f.restart(f.reboot(small), original.Size)
	if got := f.sizing().CPURequest; got.String() != "2" {
		t.Errorf("it requests %s", got)
	}
}

func TestWhatAFailedRestartRestatedIsTakenBack(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"harvester-default", "import-one-socket", "import-requests", "example-decimal"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, machine := newShape(t, name)
			f.ownPlatform(intercepted(failsEverySecondPut()), f.key.Namespace)
			before := f.vm().Spec
			for range 2 {
				if err := f.platform.Restart(t.Context(), machine, size(1, 2)); err == nil {
					t.Fatal("the restart did not fail")
				}
			}
			if generation := f.vm().Generation; generation != 2 {
				t.Errorf("two tries made %d patches", generation-1)
			}
			f.must(f.platform.Withdraw(t.Context(), f.in(platform.Refused)))
			f.settledAt(machine.Size)
			if after := f.vm().Spec; !equality.Semantic.DeepEqual(before, after) {
				t.Errorf("the domain is %+v, and was %+v", after.Template.Spec.Domain, before.Template.Spec.Domain)
			}
		})
	}
}

func TestARestartFreesLiveGrowthFromAMemoryRequest(t *testing.T) {
	t.Parallel()
	f, machine := newShape(t, "import-requests")
	f.refuses("MemoryRequest", shared.Resize, machine, size(2, 9))
	machine = f.restart(f.resize(machine, size(2, 6)), size(2, 5))
	if patch := f.exported(machine.Size); !strings.Contains(patch, `"requests":{"memory":null}`) {
		t.Errorf("the export would leave the request in Git: %s", patch)
	}
	f.reboot(f.resize(machine, size(2, 32)))
	if held := f.podRequests().Memory; held < 32*gibibyte {
		t.Errorf("after an unplanned boot the pod has %d MiB", held)
	}
}

func TestRequestsKeepTheirShareThroughLiveGrowth(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	machine := f.boot(requests(size(1, 1)))
	for range 2 {
		machine = f.restart(f.resize(machine, size(4, 2)), size(2, 2))
	}
	f.restart(f.resize(machine, size(3, 2)), size(6, 8))
	if got := f.sizing(); got.CPURequest.String() != "3" || got.MemoryRequest.String() != "4Gi" {
		t.Errorf("it requests %s and %s", got.CPURequest, got.MemoryRequest)
	}
}

func TestWhatGitDeclaresIsNeverRestated(t *testing.T) {
	t.Parallel()
	f, _ := newShape(t, "harvester-default")
	f.declare(`{"cpu":{"sockets":1,"cores":4},"memory":{"guest":"8Gi"},` +
		`"resources":{"limits":{"cpu":"4","memory":"8Gi"}}}`)
	// In Recommend the saving goes through an export, which restates it all.
	f.await("managed", func(m platform.Machine) bool {
		return m.Shared.Managed("") != nil && m.Limits.Restart.Holds(size(1, 1))
	})

	f.target.IgnoredByGitOps = true
	machine := f.obstructed("DeclaredInGit")
	if only := (resources.Span{Floor: size(4, 8), Ceiling: size(4, 8)}); machine.Limits.Restart != only {
		t.Errorf("a restart reaches %v", machine.Limits.Restart)
	}
	f.refuses("DeclaredInGit", shared.Restart, machine, size(4, 4))
	before := f.sizing()
	f.restart(machine, machine.Size)
	if changes := before.changesTo(f.sizing()); len(changes) > 0 {
		t.Errorf("the restart changed %q", changes)
	}
}

func TestSocketsAreAddedLiveAndTheRestIsLeftToARestart(t *testing.T) {
	t.Parallel()
	f, _ := newShape(t, "import-one-socket")
	f.target.CPU = bounds("1", "20")
	machine := f.in(platform.Settled)
	want := resources.Stretch{From: 8 * core, To: 16 * core, Step: 8 * core}
	if machine.Step.CPU != core || machine.Sockets != want {
		t.Errorf("the step is %d, and the sockets are %v", machine.Step.CPU, machine.Sockets)
	}
	for cpus, live := range map[int64]bool{7: false, 9: false, 16: true, 17: false} {
		if to := size(cpus, 16); machine.TakesLive(to) != live || !machine.Limits.Restart.Holds(to) {
			t.Errorf("%d CPUs are live: %t", cpus, !live)
		}
	}
	f.refuses("Misaligned", shared.Resize, machine, size(9, 16))
}

func TestSocketsReturnLiveToASizeAboveTheBounds(t *testing.T) {
	t.Parallel()
	f, _ := newShape(t, "import-linux")
	f.target.CPU = bounds("1", "2")
	original := f.in(platform.Settled)
	small := f.restart(original, resources.Size{CPU: 2 * core, Memory: original.Size.Memory})
	if between := original.Size.Minus(size(1, 0)); !small.TakesLive(original.Size) || small.TakesLive(between) {
		t.Errorf("it reaches %v live, by %v", small.Limits.Live, small.Sockets)
	}
	f.resize(small, original.Size)
}

func TestTheLayoutOfARestart(t *testing.T) {
	t.Parallel()
	agent := func(name string) func(*state) { return func(s *state) { s.vmi.Status.GuestOSInfo.PrettyName = name } }
	prefers := func(topology instancetypev1.PreferredCPUTopology, least int64) func(*state) {
		return func(s *state) {
			s.preference.CPU = &instancetypev1.CPUPreferences{PreferredCPUTopology: &topology}
			s.preference.Requirements = standin.Requirements(size(least, 1))
		}
	}
	cpu := func(edit func(*virtv1.CPU)) func(*state) { return func(s *state) { edit(s.template.Domain.CPU) } }
	hyperV := func(s *state) { s.template.Domain.Features = &virtv1.Features{Hyperv: &virtv1.FeatureHyperv{}} }
	template := func(s *state) {
		s.vm.Spec.Template.ObjectMeta.Annotations = map[string]string{osAnnotation: "windows10"}
	}
	// The VM has one socket of 8 cores, and its bounds end at 12 CPUs. It goes to 1, 3, 6 and 16.
	for name, test := range map[string]struct {
		given func(*state)
		want  string
	}{
		"Linux":              {agent("Ubuntu 24.04"), "1x1 3x1 6x1 2x8"},
		"Windows Server":     {agent("Windows Server 2022 Standard"), "1x1 3x1 6x1 2x8"},
		"Windows Pro":        {agent("Windows 11 Pro"), "1x1 1x3 1x6 2x8"},
		"Windows Home":       {agent("Windows 10 Home"), "1x1 1x3 1x6 1x16"},
		"a desktop template": {template, "1x1 1x3 1x6 2x8"},
		"some Windows":       {hyperV, "1x1 1x3 2x3 2x8"},
		"two sockets or so":  {prefers(instancetypev1.Sockets, 2), "none 3x1 6x1 2x8"},
		"cores preferred":    {prefers(instancetypev1.Cores, 2), "none 1x3 1x6 2x8"},
		"no hotplug":         {cpu(func(c *virtv1.CPU) { c.MaxSockets = 1 }), "1x1 1x3 1x6 1x16"},
		"the owner's four":   {cpu(func(c *virtv1.CPU) { c.MaxSockets = 4 }), "1x1 1x3 2x3 2x8"},
		"two threads":        {cpu(func(c *virtv1.CPU) { c.Cores, c.Threads = 4, 2 }), "none none 3x1 2x4"},
	} {
		s := &state{vm: standin.NewVM("", "web", size(1, 4)), installation: &virtv1.KubeVirt{}}
		s.vm.Spec.Template.Spec.Domain.CPU.Cores = 8
		s.target = v1alpha1.VM{CPU: bounds("1", "12")}
		s.vmi = standin.Boot(&s.vm.Spec.Template.Spec, s.config())
		s.readTemplate()
		test.given(s)
		s.layout = s.findLayout()
		var got []string
		for _, cpus := range []int64{1, 3, 6, 16} {
			if topology, found := s.topologyFor(*s.template.Domain.CPU, cpus*core); found {
				got = append(got, fmt.Sprint(topology.Sockets, "x", topology.Cores))
			} else {
				got = append(got, "none")
			}
		}
		if diff := cmp.Diff(test.want, strings.Join(got, " ")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
