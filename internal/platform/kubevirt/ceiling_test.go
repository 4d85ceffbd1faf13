package kubevirt

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

// bootLarge starts the VM at the top of its bounds, which is eight times their bottom or more.
func (f *fixture) bootLarge(options ...standin.Option) platform.Machine {
	f.Helper()
	f.target.Memory = bounds("1Gi", "32Gi")
	f.create(standin.NewVM(f.key.Namespace, f.key.Name, size(8, 32), options...))
	return f.in(platform.Settled)
}

func (f *fixture) states(want resources.Size) {
	f.Helper()
	if got := ceilingsOf(&f.vm().Spec.Template.Spec.Domain); got != want {
		f.Fatalf("the VM states the ceilings %v, want %v", got, want)
	}
}

// declare applies part of the VM's domain as a GitOps tool does.
func (f *fixture) declare(domain string) {
	f.Helper()
	manifest := fmt.Sprintf(`{"apiVersion":"kubevirt.io/v1","kind":"VirtualMachine","metadata":{"name":%q},`+
		`"spec":{"template":{"spec":{"domain":%s}}}}`, f.key.Name, domain)
	f.must(kubeVirt.Client.Patch(f.Context(), f.vm(), client.RawPatch(types.ApplyPatchType, []byte(manifest)),
		client.FieldOwner("kustomize-controller"), client.ForceOwnership))
}

func (f *fixture) exported(to resources.Size) string {
	f.Helper()
	catalog, err := Catalog(f.Context(), kubeVirt.Client, client.InNamespace(f.key.Namespace))
	f.must(err)
	patch, err := catalog[0].SizePatch(f.target, to)
	f.must(err)
	return string(patch)
}

// reboot is one that CoTuner does not make.
func (f *fixture) reboot(machine platform.Machine) platform.Machine {
	f.Helper()
	f.must(kubeVirt.Crash(f.Context(), f.key))
	return f.await("rebooted", func(m platform.Machine) bool {
		return m.Progress == platform.Settled && m.Boot != machine.Boot
	})
}

func TestAShrinkKeepsTheWayBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	small := f.restart(f.bootLarge(), size(1, 1))
	if len(small.Obstacles) > 0 || f.vm().Generation != 2 {
		t.Errorf("after %d patches the obstacles are %v", f.vm().Generation-1, small.Obstacles)
	}
	f.resize(f.reboot(small), size(8, 32))
}

func TestAnExportedShrinkKeepsTheWayBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	large := f.bootLarge()
	patch := f.exported(size(1, 1))
	f.patch(`{"spec":` + patch + `}`)
	small := f.reboot(large)
	if again := f.exported(size(1, 1)); small.Size != size(1, 1) || again != patch {
		t.Errorf("at %v the export went from %s to %s", small.Size, patch, again)
	}
	f.patch(`{"spec":` + f.exported(size(2, 2)) + `}`)
	f.resize(f.settledAt(size(2, 2)), size(8, 32))
}

func TestExportedGrowthNeedsNoRestartForCeilings(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.target.CPU, f.target.Memory = bounds("1", "32"), bounds("1Gi", "32Gi")
	before := f.boot()
	f.patch(`{"spec":` + f.exported(size(3, 3)) + `}`)
	if after := f.settledAt(size(3, 3)); after.Boot != before.Boot {
		t.Error("the VM restarted")
	}
}

func TestPoolsKeepTheWayBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.target.KubeVirt.VirtualMachine, f.target.KubeVirt.Pool, f.key.Name = "", "web", "web-0"
	f.create(standin.NewPool(f.key.Namespace, "web", 1, size(8, 8)))
	f.resize(f.restart(f.in(platform.Settled), size(1, 1)), size(8, 8))

	const want = `{"template":{"spec":{"domain":` +
		`{"cpu":{"sockets":1,"maxSockets":8},"memory":{"guest":"1Gi","maxGuest":"8Gi"}}}}}`
	if got := f.exported(size(1, 1)); got != want {
		t.Errorf("the template's patch is %s", got)
	}
}

func TestCeilingsOfARestart(t *testing.T) {
	t.Parallel()
	type given []func(*state)
	maxCPU := func(most string) func(*state) { return func(s *state) { s.target.CPU = bounds("1", most) } }
	maxMemory := func(most string) func(*state) { return func(s *state) { s.target.Memory = bounds("64Mi", most) } }
	on := func(architecture string) func(*state) {
		return func(s *state) { s.vm.Spec.Template.Spec.Architecture = architecture }
	}
	vm := func(edit func(*virtv1.DomainSpec)) func(*state) {
		return func(s *state) { edit(&s.vm.Spec.Template.Spec.Domain) }
	}
	cluster := func(config virtv1.LiveUpdateConfiguration) func(*state) {
		return func(s *state) { s.config().LiveUpdateConfiguration = &config }
	}
	var (
		lowRatio   = cluster(virtv1.LiveUpdateConfiguration{MaxHotplugRatio: 2})
		inCluster  = cluster(virtv1.LiveUpdateConfiguration{MaxCpuSockets: new(uint32(6)), MaxGuest: quantity(6144)})
		inVM       = vm(func(d *virtv1.DomainSpec) { d.CPU.MaxSockets, d.Memory.MaxGuest = 6, quantity(65536) })
		twoThreads = vm(func(d *virtv1.DomainSpec) { d.CPU.Threads = 2 })
		hugepages  = vm(func(d *virtv1.DomainSpec) { d.Memory.Hugepages = &virtv1.Hugepages{PageSize: "1Gi"} })
		realtime   = vm(func(d *virtv1.DomainSpec) { d.CPU.Realtime = &virtv1.Realtime{} })
		cpuOnly    = func(s *state) { s.target.Memory = nil }
		staged     = func(s *state) { s.config().VMRolloutStrategy = new(virtv1.VMRolloutStrategyStage) }
	)
	// The VM has 4 sockets and 4Gi, and its bounds end at 8 CPUs and 8Gi.
	for name, test := range map[string]struct {
		given    given
		to, want resources.Size
	}{
		"KubeVirt's are higher": {nil, size(3, 3), size(0, 0)},
		"a lower ratio":         {given{lowRatio}, size(3, 3), size(8, 8)},
		"the cluster's":         {given{inCluster}, size(1, 1), size(0, 0)},
		"the owner's":           {given{inVM}, size(1, 1), size(6, 64)},
		"above its bounds":      {given{maxCPU("2"), maxMemory("2Gi")}, size(1, 1), size(4, 4)},
		"no bounds for memory":  {given{cpuOnly}, size(1, 1), size(8, 0)},
		"too many CPUs":         {given{maxCPU("1024")}, size(1, 1), size(248, 8)},
		"whole sockets":         {given{maxCPU("15"), twoThreads}, size(2, 1), size(14, 8)},
		"a decimal bound":       {given{maxMemory("9G")}, size(1, 1), resources.Size{CPU: 8000, Memory: 8582}},
		"whole hugepages":       {given{maxMemory("9G"), hugepages}, size(1, 1), size(8, 8)},
		"a small guest":         {nil, resources.Size{CPU: 1000, Memory: 512}, size(8, 0)},
		"realtime":              {given{realtime}, size(1, 1), size(8, 0)},
		"s390x":                 {given{on("s390x")}, size(1, 1), size(8, 0)},
		"arm64":                 {given{on("arm64")}, size(1, 1), size(0, 0)},
		"staged rollouts":       {given{staged}, size(1, 1), size(0, 0)},
	} {
		t.Run(name, func(t *testing.T) {
			s := &state{vm: standin.NewVM("", "web", size(4, 4)), installation: &virtv1.KubeVirt{}}
			s.target = entry(v1alpha1.KubeVirtTarget{})
			for _, give := range test.given {
				give(s)
			}
			s.vmi = standin.Boot(&s.vm.Spec.Template.Spec, s.config())
			if err := s.resolveSizes(t.Context(), source{}); err != nil {
				t.Fatal(err)
			}
			spec := &rebootedByCoTuner(t, s, test.to).Spec.Template.Spec
			if got, err := ceilingsOf(&spec.Domain), standin.Validate(spec); got != test.want || err != nil {
				t.Errorf("got %v and %v, want %v", got, err, test.want)
			}
		})
	}
}

func TestOwnCeilingsFollowRaisedBounds(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.restart(f.boot(), size(1, 1))
	f.target.CPU, f.target.Memory = bounds("1", "12"), bounds("1Gi", "12Gi")
	machine := f.in(platform.Settled)
	if len(machine.Obstacles) > 0 || !machine.Limits.Restart.Holds(size(12, 12)) {
		t.Fatalf("limits %v, obstacles %v", machine.Limits, machine.Obstacles)
	}
	f.refuses("CPUCeiling", shared.Resize, machine, size(9, 1))
	f.refuses("MemoryCeiling", shared.Resize, machine, size(1, 9))
	f.resize(f.restart(machine, size(9, 9)), size(12, 12))

	f.target.CPU, f.target.Memory = bounds("1", "2"), bounds("1Gi", "2Gi")
	f.restart(f.restart(f.in(platform.Settled), size(2, 2)), size(1, 1))
	f.states(size(12, 12))
}

func TestCeilingsUnderGitOps(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.target.CPU, f.target.Memory = bounds("1", "12"), bounds("1Gi", "12Gi")
	f.boot()
	const manifest = `{"cpu":{"sockets":2},"memory":{"guest":"2Gi"}}`
	f.declare(manifest)
	f.restart(f.in(platform.Settled), size(2, 2))
	f.states(size(0, 0))

	f.target.IgnoredByGitOps = true
	f.restart(f.in(platform.Settled), size(2, 2))
	f.declare(manifest)
	f.states(size(12, 12))

	// Once Git declares a ceiling, even at the same value, it is no longer CoTuner's to raise.
	f.declare(`{"cpu":{"sockets":2,"maxSockets":12},"memory":{"guest":"2Gi"}}`)
	f.target.CPU, f.target.Memory = bounds("1", "16"), bounds("1Gi", "16Gi")
	machine := f.obstructed("CPUCeiling")
	f.refuses("CPUCeiling", shared.Restart, machine, size(13, 2))
	f.restart(machine, size(2, 2))
	f.states(size(12, 16))
}

func TestCeilingsOfAFailedRestartAreWithdrawn(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		restartedBefore bool
		to              resources.Size
	}{
		"with a shrink":  {to: size(1, 1)},
		"alone":          {to: size(2, 2)},
		"after a former": {restartedBefore: true, to: size(1, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			if machine := f.boot(); test.restartedBefore {
				f.restart(machine, size(2, 2))
			}
			f.ownPlatform(intercepted(failsEverySecondPut()), f.key.Namespace)
			f.target.CPU, f.target.Memory = bounds("1", "12"), bounds("1Gi", "12Gi")
			machine, before := f.in(platform.Settled), f.vm().Spec
			for range 2 {
				if err := f.platform.Restart(t.Context(), machine, test.to); err == nil {
					t.Fatal("the restart did not fail")
				}
			}
			f.states(size(12, 12))
			f.must(f.platform.Withdraw(t.Context(), f.in(platform.Refused)))
			f.settledAt(size(2, 2))
			// Only an exact return clears RestartRequired.
			if after := f.vm().Spec; !equality.Semantic.DeepEqual(before, after) {
				t.Errorf("the domain is %+v, and was %+v", after.Template.Spec.Domain, before.Template.Spec.Domain)
			}
		})
	}
}

// failsEverySecondPut lets the dry run of each restart through, but not the restart.
func failsEverySecondPut() func(*http.Request) error {
	var puts atomic.Int32
	return func(request *http.Request) error {
		if request.Method == http.MethodPut && puts.Add(1)%2 == 0 {
			return errors.New("virt-api is down")
		}
		return nil
	}
}

func TestAVMThatDoesNotComeUpReturnsToItsFormerCeilings(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	machine := f.boot()
	// A selector that no node matches stops the next boot, after CoTuner has checked the nodes.
	f.ownPlatform(intercepted(func(request *http.Request) error {
		if request.Method == http.MethodPut && f.vm().Generation == 2 {
			f.patch(`{"spec":{"template":{"spec":{"nodeSelector":{"no":"such"}}}}}`)
		}
		return nil
	}), f.key.Namespace)
	f.must(f.platform.Restart(t.Context(), machine, size(2, 2)))
	down := f.telling("ErrorUnschedulable")
	f.states(size(8, 8))
	f.patch(`{"spec":{"template":{"spec":{"nodeSelector":null}}}}`)
	f.restart(down, size(2, 2))
	f.states(size(0, 0))
}

func TestInstancetypeVMStaysWithinReachOfItsLargest(t *testing.T) {
	t.Parallel()
	for name, stated := range map[string]bool{"computed ceilings": false, "stated ceilings": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			for _, cpus := range []int64{1, 2, 8, 16} {
				instancetype := standin.NewInstancetype(f.key.Namespace, fmt.Sprint("size", cpus), size(cpus, cpus))
				if stated {
					instancetype.Spec.CPU.MaxSockets = new(uint32(16))
					instancetype.Spec.Memory.MaxGuest = quantity(16384)
				}
				f.create(instancetype)
				f.target.KubeVirt.Instancetypes = append(f.target.KubeVirt.Instancetypes, instancetype.Name)
			}
			f.boot(standin.WithInstancetype("size8"))
			machine := f.await("listed", func(m platform.Machine) bool { return len(m.Shapes) == 4 })
			if hasObstacle(machine, "NoWayBack") {
				t.Errorf("the obstacles are %v", machine.Obstacles)
			}
			least := size(1, 1)
			if !stated {
				f.refuses("NoWayBack", shared.Restart, machine, least)
				least = size(2, 2)
			}
			f.resize(f.restart(machine, least), size(8, 8))
		})
	}
}
