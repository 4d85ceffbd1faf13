package xen_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/platformtest"
	"cotuner.io/cotuner/internal/platform/xen/agent"
	"cotuner.io/cotuner/internal/platform/xen/xl"
	"cotuner.io/cotuner/internal/platform/xen/xltest"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
)

// addPeer runs a second host that grants the domain, and returns its name once it is open to it.
func (f *fixture) addPeer(peer *xltest.Host) (string, platform.Machine) {
	f.Helper()
	name := f.name + "-peer"
	peer.Files["/proc/sys/kernel/random/boot_id"] = "9ee79ee7\n"
	f.host.Edit(func() { f.host.Peers["192.0.2.2"] = peer })
	f.create(&v1alpha1.XenHost{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.XenHostSpec{Domains: []v1alpha1.XenGrant{{Name: "web", Namespace: f.name}}},
	})
	machine := f.reporting()
	// A process has room for the metrics of only one agent.Run.
	second := &agent.Agent{
		Host: name, Client: api, Cache: api, Driver: xl.Driver{Machine: peer}, Clock: clock.RealClock{},
	}
	f.background(func(ctx context.Context) error {
		wait.UntilWithContext(ctx, func(ctx context.Context) { _, _ = second.Pass(ctx) }, 50*time.Millisecond)
		return nil
	})
	f.wantRefusal(f.platform.Move(f.Context(), machine, name, machine.Size), "HostNotOpen")
	peers := fmt.Appendf(nil,
		`{"spec":{"peers":[{"name":%q,"address":"192.0.2.2"},{"name":"absent","address":"192.0.2.3"}]}}`, name)
	f.check(api.Patch(f.Context(), &v1alpha1.XenHost{ObjectMeta: metav1.ObjectMeta{Name: f.name}},
		client.RawPatch(types.MergePatchType, peers)))
	f.until("the peer is open", func() bool {
		prospects, err := f.platform.Prospects(f.Context(), []platform.Wish{{Machine: machine}})
		f.check(err)
		return slices.Equal(prospects[0].Targets, []string{name})
	})
	return name, machine
}

func (f *fixture) until(what string, done func() bool) {
	f.Helper()
	if wait.PollUntilContextTimeout(f.Context(), 50*time.Millisecond, 3*time.Minute, true,
		func(context.Context) (bool, error) { return done(), nil }) != nil {
		f.Fatal("timed out waiting until", what)
	}
}

func TestMoveToAPeer(t *testing.T) {
	f, peer := newFixture(t), xltest.NewHost()
	name, machine := f.addPeer(peer)
	platformtest.Moves(t, f.platform, machine, name)
	after := f.awaitProgress(platform.Settled)
	if after.Host != name || peer.Guest("web").ID == 0 || f.host.Guest("web").ID != 0 {
		t.Errorf("the machine is %+v", after)
	}
}

func TestMoveNeedsRoomForTheWantedSize(t *testing.T) {
	f, peer := newFixture(t), xltest.NewHost()
	peer.Memory = 4096
	name, machine := f.addPeer(peer)
	f.wantRefusal(f.platform.Move(t.Context(), machine, name, resources.Size{CPU: 1000, Memory: 3072}), "NoRoom")
	f.check(f.platform.Move(t.Context(), machine, name, resources.Size{CPU: 1000, Memory: 2048}))
	outcome, detail := platformtest.AwaitEnd(t, f.platform, machine, name)
	if outcome != platform.Arrived || peer.Guest("web").Memory != 1024 {
		t.Errorf("the move ended as %s (%s), with %d MiB", outcome, detail, peer.Guest("web").Memory)
	}
}

func TestFailedMoveIsReportedAndCleared(t *testing.T) {
	f := newFixture(t)
	name, machine := f.addPeer(xltest.NewHost())
	f.host.Edit(func() { clear(f.host.Peers) })
	f.check(f.platform.Move(t.Context(), machine, name, machine.Size))
	outcome, detail := platformtest.AwaitEnd(t, f.platform, machine, name)
	if outcome != platform.Failed || !strings.Contains(detail, "migrate") {
		t.Errorf("the move ended as %s: %s", outcome, detail)
	}
	f.check(f.platform.Abort(t.Context(), machine.NamespacedName))
	f.awaitProgress(platform.Settled)
	if listed := platformtest.Migrations(t, f.platform, machine); len(listed) != 0 {
		t.Errorf("the migrations are %+v", listed)
	}
}

func TestTransferOutlastsAbortAndStillCounts(t *testing.T) {
	f := newFixture(t)
	name, machine := f.addPeer(xltest.NewHost())
	begun, release := make(chan struct{}), make(chan struct{})
	f.host.Edit(func() {
		f.host.Intercept = func(command xl.Command) *xl.Output {
			if slices.Contains(command.Args, "migrate") {
				close(begun)
				<-release
			}
			return nil
		}
	})
	f.check(f.platform.Move(t.Context(), machine, name, machine.Size))
	<-begun
	f.check(f.platform.Abort(t.Context(), machine.NamespacedName))
	if listed := platformtest.Migrations(t, f.platform, machine); len(listed) != 1 || !listed[0].Ended.IsZero() {
		t.Errorf("the migrations are %+v, want one under way", listed)
	}
	close(release)
	if outcome, detail := platformtest.AwaitEnd(t, f.platform, machine, name); outcome != platform.Arrived {
		t.Errorf("the move ended as %s: %s", outcome, detail)
	}
}

func TestHostLoadIsMeasuredThroughPrometheus(t *testing.T) {
	f := newFixture(t)
	f.host.Start(xltest.NewGuest("not-granted"))
	machine := f.reporting()
	var host platform.Host
	// Dom0 has half a core, and the other guest a quarter of its vCPU at an overcommit of four.
	f.until("the other guest counts", func() bool {
		hosts, err := f.platform.Hosts(t.Context())
		f.check(err)
		i := slices.IndexFunc(hosts, func(h platform.Host) bool { return h.Name == f.name })
		if i >= 0 {
			host = hosts[i]
		}
		return host.Background == 750
	})
	if len(host.Guests) != 1 || host.Guests[machine.NamespacedName] != machine.Size {
		t.Errorf("the host is %+v", host)
	}

	sources := f.startPrometheus(f.metrics)
	last := time.Now()
	f.until("the host's query shows half a core", func() bool {
		f.host.EditGuest("web", func(g *xltest.Guest) {
			g.CPUTime, last = g.CPUTime+time.Since(last).Seconds()/2, time.Now()
		})
		cores, err := sources["default"].Value(t.Context(),
			prometheus.Query{Text: string(host.Usage), Window: 5 * time.Second}, time.Now())
		return err == nil && 0.4 < cores && cores < 0.6
	})
}
