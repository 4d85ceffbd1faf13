package xen_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/platformtest"
	"cotuner.io/cotuner/internal/platform/xen"
	"cotuner.io/cotuner/internal/platform/xen/xltest"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

func stall(guest *xltest.Guest) { guest.Stalled = true }

func TestContract(t *testing.T) {
	platformtest.Run(t, func(t *testing.T) platformtest.Fixture {
		f := newFixture(t)
		f.reporting()
		return platformtest.Fixture{
			Platform: f.platform, Namespace: f.name, VM: f.vm,
			Missing: v1alpha1.VM{Name: "missing", Xen: &v1alpha1.XenTarget{Domain: "missing"}},
			Stall:   func() { f.host.EditGuest("web", stall) },
			Stop:    func() { f.host.Destroy("web") },
			Start:   func() { f.host.Start(xltest.NewGuest("web")) },
		}
	})
}

func TestMachine(t *testing.T) {
	f := newFixture(t, func(g *xltest.Guest) { g.Cap = 50 })
	size := resources.Size{CPU: 500, Memory: 1024}
	span := resources.Span{
		Floor: resources.Size{CPU: 10, Memory: 328}, Ceiling: resources.Size{CPU: 4000, Memory: 4096},
	}
	want := platform.Machine{
		NamespacedName: types.NamespacedName{Namespace: f.name, Name: "web"},
		Target:         f.vm, Host: f.name, Address: "192.0.2.7", AddressGranted: true,
		Size: size, Requested: size, Progress: platform.Settled, MoveChangesBoot: true,
		Step:   resources.Size{CPU: 10, Memory: 16},
		Limits: tuner.Limits{Live: span, Restart: span},
		Spare:  &resources.Size{CPU: 4*7500 - 500, Memory: 16384 - xltest.Dom0Memory - 1024 - 256},
	}
	ignored := cmpopts.IgnoreFields(want, "Boot", "Usage", "PastSize", "Bulk", "Deadline",
		"ResizeCost", "RestartCost")
	if diff := cmp.Diff(want, f.reporting(), ignored); diff != "" {
		t.Error(diff)
	}
}

func obstructed(reason string) func(platform.Machine) bool {
	return func(m platform.Machine) bool {
		return m.Progress == platform.Settled &&
			slices.ContainsFunc(m.Obstacles, func(r platform.Refusal) bool { return string(r.Reason) == reason })
	}
}

func TestMemoryShrinksOnlyOnAReportOrAQuery(t *testing.T) {
	f := newFixture(t, func(g *xltest.Guest) { g.Silent = true })
	machine := f.await("without a report", obstructed("NoGuestReport"))
	less := resources.Size{CPU: 1000, Memory: 512}
	f.wantRefusal(f.platform.Resize(t.Context(), machine, less), "OutOfRange")

	f.vm.Usage = &v1alpha1.UsageQueries{Memory: "max_over_time(used[$window])"}
	f.check(f.platform.Resize(t.Context(), f.reporting(), less))
	f.await("smaller", func(m platform.Machine) bool { return m.Progress == platform.Settled && m.Size == less })
	if got := f.host.Guest("web").Cap; got != 0 {
		t.Errorf("a change of memory alone set a cap of %d", got)
	}
}

func TestBoundsBeyondTheConfigFileAreObstacles(t *testing.T) {
	f := newFixture(t)
	f.vm.CPU, f.vm.Memory = &v1alpha1.Bounds{
		Max: resource.MustParse("8"),
	}, &v1alpha1.Bounds{Max: resource.MustParse("8Gi")}
	f.await("short of vCPUs", obstructed("MaxVCPUs"))
	f.await("short of memory", obstructed("MaxMemory"))
}

func TestAFullHostNeitherGrowsNorShrinksAGuest(t *testing.T) {
	f := newFixture(t)
	f.reporting()
	f.host.Edit(func() { f.host.Memory, f.host.CPUs = xltest.Dom0Memory+1024+100, 0 })
	f.await("overcommitted", obstructed("HostOvercommitted"))
	machine := f.await("into its reserve", obstructed("HostIntoReserve"))
	if machine.Limits.Live.Floor != machine.Size || *machine.Spare != (resources.Size{}) {
		t.Errorf("floor %v, spare %v", machine.Limits.Live.Floor, machine.Spare)
	}
	f.wantRefusal(f.platform.Resize(t.Context(), machine, resources.Size{CPU: 1000, Memory: 1040}), "NoRoom")
}

func TestASilentAgentMakesAMachineUnreachable(t *testing.T) {
	f := newFixture(t)
	machine := f.reporting()
	f.stopAgent()
	// A report from the future could otherwise look fresh for long.
	for _, offset := range []time.Duration{time.Hour, -time.Hour} {
		f.platform.Clock = clocktesting.NewFakePassiveClock(time.Now().Add(offset))
		f.awaitProgress(platform.Unreachable)
		f.wantRefusal(f.platform.Resize(t.Context(), machine, resources.Size{CPU: 500, Memory: 1024}),
			"AgentUnreachable")
		f.wantRefusal(f.platform.Restart(t.Context(), machine, machine.Size), "AgentUnreachable")
	}
}

func TestARefusalStandsUntilItIsWithdrawn(t *testing.T) {
	f := newFixture(t, stall)
	machine := f.reporting()
	f.check(f.platform.Resize(t.Context(), machine, resources.Size{CPU: 1000, Memory: 2048}))
	for f.host.Guest("web").TargetMemory != 2048 {
		f.awaitProgress(platform.Pending)
	}
	f.host.EditGuest("web", func(g *xltest.Guest) { g.TargetMemory = 1024 })
	f.check(f.platform.Withdraw(t.Context(), f.awaitProgress(platform.Refused)))
	if got := f.awaitProgress(platform.Settled); got.Size != machine.Size {
		t.Errorf("settled at %v", got.Size)
	}
}

func TestAGuestThatStartsAnewIsTakenAsItComes(t *testing.T) {
	f := newFixture(t)
	before, less := f.reporting(), resources.Size{CPU: 500, Memory: 512}
	f.check(f.platform.Resize(t.Context(), before, less))
	f.await("smaller", func(m platform.Machine) bool { return m.Progress == platform.Settled && m.Size == less })

	f.host.Destroy("web")
	f.host.Start(xltest.NewGuest("web"))
	after := f.await("booted anew", func(m platform.Machine) bool {
		return m.Progress == platform.Settled && m.Boot != before.Boot
	})
	if after.Size != before.Size {
		t.Errorf("came back at %v", after.Size)
	}
	f.wantRefusal(f.platform.Resize(t.Context(), before, less), "BootEnded")

	f.host.EditGuest("web", func(g *xltest.Guest) { g.State = "--p---" })
	f.wantRefusal(f.platform.Resize(t.Context(), f.awaitProgress(platform.Stopped), less), "NotRunning")
}

func TestAWithdrawnGrantHoldsAtOnce(t *testing.T) {
	f := newFixture(t)
	machine := f.reporting()
	f.stopAgent()
	host := &v1alpha1.XenHost{}
	f.check(api.Get(t.Context(), client.ObjectKey{Name: f.name}, host))
	f.check(api.Patch(t.Context(), host, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"domains": null}}`))))
	_, err := f.platform.Inspect(t.Context(), f.name, f.vm)
	f.wantRefusal(err, "NotGranted")
	f.wantRefusal(f.platform.Resize(t.Context(), machine, resources.Size{CPU: 500, Memory: 1024}), "NotGranted")
}

// frozen is a cache that never learns of a change to a domain.
type frozen struct {
	client.Client
	domain v1alpha1.XenDomain
}

func (c frozen) Get(ctx context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	if domain, ok := object.(*v1alpha1.XenDomain); ok {
		c.domain.DeepCopyInto(domain)
		return nil
	}
	return c.Client.Get(ctx, key, object)
}

func TestANoteShowsBeforeTheCacheHasIt(t *testing.T) {
	f := newFixture(t)
	machine := f.reporting()
	cache := frozen{Client: api}
	f.check(api.Get(t.Context(), machine.NamespacedName, &cache.domain))
	f.platform = xen.New(cache, api)
	f.check(f.platform.SetNotes(t.Context(), machine, platform.Notes{BootSettings: "heap=1Gi"}))
	for range 2 {
		if got := f.reporting().Notes.BootSettings; got != "heap=1Gi" {
			t.Errorf("the note is %q", got)
		}
	}
}
