package cycle

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// hosts gives the world's platform two hosts, of which others have made a hot. Its guests start there.
type hosts struct {
	*world

	migrations []platform.Migration
	refusal    error
}

func withHotHost(t *testing.T) *hosts {
	t.Helper()
	h := &hosts{world: newWorld(t)}
	h.runner.Platforms[v1alpha1.PlatformKubeVirt] = h
	h.cluster.Spec.Placement = &v1alpha1.Placement{Goal: "Balance", Cooldown: &metav1.Duration{Duration: time.Hour}}
	h.figures["a"], h.figures["b"] = 9.5, 1
	for _, g := range h.guests {
		g.Host = "a"
	}
	return h
}

func (h *hosts) Hosts(context.Context) (all []platform.Host, _ error) {
	size := resources.Size{CPU: 10000, Memory: 65536}
	for _, name := range []string{"a", "b"} {
		all = append(all, platform.Host{
			Name: name, Capacity: size, Room: size, Free: size, Usage: v1alpha1.WindowedQuery(name),
		})
	}
	return all, nil
}

func (h *hosts) Prospects(_ context.Context, wishes []platform.Wish) (prospects []platform.Prospect, _ error) {
	for _, wish := range wishes {
		prospect := platform.Prospect{Size: wish.Size, GrowsByMoving: true, Deadline: 10 * time.Minute}
		if wish.Machine.Host == "a" {
			prospect.Targets = []string{"b"}
		}
		prospects = append(prospects, prospect)
	}
	return prospects, nil
}

func (h *hosts) Move(_ context.Context, m platform.Machine, host string, size resources.Size) error {
	if h.refusal != nil || slices.ContainsFunc(h.migrations, underWay(m.NamespacedName)) {
		return h.refusal
	}
	g := h.guest(m.Name)
	g.Requested, g.Progress, g.stuck = size, platform.Pending, true
	h.migrations = append(h.migrations, platform.Migration{Machine: m.NamespacedName, To: host})
	h.wrote("move %s to %s at %s", m.Name, host, size)
	return nil
}

func underWay(machine types.NamespacedName) func(platform.Migration) bool {
	return func(m platform.Migration) bool { return m.Machine == machine && m.Ended.IsZero() }
}

// arrive ends the last migration on a host.
func (h *hosts) arrive(host string) *guest {
	last := &h.migrations[len(h.migrations)-1]
	g := h.guest(last.Machine.Name)
	g.Host, g.stuck, last.Ended = host, false, h.clock.Now()
	return g
}

func (h *hosts) Follow(_ context.Context, m types.NamespacedName, from, to string) (platform.Outcome, string, error) {
	switch host := h.guest(m.Name).Host; {
	case slices.ContainsFunc(h.migrations, underWay(m)):
		return platform.UnderWay, "it is being copied", nil
	case host == to:
		return platform.Arrived, "", nil
	case host != from:
		return platform.Elsewhere, "it went to " + host, nil
	}
	return platform.Failed, "it stayed", nil
}

func (h *hosts) Abort(_ context.Context, m types.NamespacedName) error {
	if slices.ContainsFunc(h.migrations, underWay(m)) {
		h.migrations, h.guest(m.Name).stuck = slices.DeleteFunc(h.migrations, underWay(m)), false
		h.wrote("abort %s", m.Name)
	}
	return nil
}

func (h *hosts) Migrations(context.Context) ([]platform.Migration, error) { return h.migrations, nil }

// begin runs until the first move has been asked for, and returns its machine.
func (h *hosts) begin() string {
	h.t.Helper()
	h.decideOnly(nil)
	h.until("a move", func() bool { return len(h.migrations) > 0 })
	return h.migrations[0].Machine.Name
}

func (h *hosts) wantAbandoned(words string) {
	h.t.Helper()
	if !slices.ContainsFunc(h.record.Decisions, func(d v1alpha1.Decision) bool {
		return d.Action == v1alpha1.ActionAbandon && strings.Contains(d.Reason, words)
	}) {
		h.t.Errorf("none was abandoned as %q: %+v", words, h.record.Decisions)
	}
}

func TestMovesAreMadeOneAtATimeAndEndOnlyOnceTheGuestIsReady(t *testing.T) {
	h := withHotHost(t)
	h.begin()
	h.pause(2 * interval)
	g := h.arrive("b")
	g.stuck = true
	h.pause(interval)
	if len(h.migrations) != 1 || len(h.report.Moving) != 1 || h.report.Moving[0].Reason == "" {
		t.Fatalf("the migrations are %v, and status shows %+v", h.migrations, h.report.Moving)
	}
	g.stuck = false
	h.until("the second move", func() bool { return len(h.migrations) == 2 })
}

func TestAnOverdueMoveIsCalledOffAndRestsLonger(t *testing.T) {
	h := withHotHost(t)
	name := h.begin()
	h.pause(10*time.Minute + 20*time.Second)
	h.wantWrites("move "+name+" to b at 2 CPU, 1Gi", "abort "+name)
	h.wantAbandoned("did not arrive in time")
	if rests := h.record.Relocation.Machines; rests["web/web"].Failures+rests["db/db-0"].Failures != 1 {
		t.Errorf("the cooldowns are %+v", rests)
	}
}

func TestAMoveThatLandsElsewhereIsAFailure(t *testing.T) {
	h := withHotHost(t)
	h.begin()
	h.arrive("c")
	h.finish()
	h.wantAbandoned("it went to c")
}

func TestAMoveIsDroppedIfItNoLongerHolds(t *testing.T) {
	for words, spoil := range map[string]func(*hosts){
		"has moved to c":    func(h *hosts) { h.guests[0].Host, h.guests[1].Host = "c", "c" },
		"resized meanwhile": func(h *hosts) { h.guests[0].Size, h.guests[1].Size = large, large },
		"has gone to b":     func(h *hosts) { h.migrations = []platform.Migration{{To: "b"}} },
		"b is full":         func(h *hosts) { h.refusal = fault.New(fault.NoRoom, "b is full") },
	} {
		t.Run(words, func(t *testing.T) {
			h := withHotHost(t)
			h.decideOnly(nil)
			spoil(h)
			h.finish()
			h.wantWrites()
			h.wantAbandoned(words)
		})
	}
}

func TestAMoveWhosePassWasNotSavedIsMadeOnce(t *testing.T) {
	h := withHotHost(t)
	h.decideOnly(nil)
	h.nextUnsaved()
	h.next()
	h.arrive("b")
	h.finish()
	if len(h.writes) != 1 || h.record.Decisions[0].Action != v1alpha1.ActionChange {
		t.Errorf("wrote %v, and decided %+v", h.writes, h.record.Decisions)
	}
}

func TestAFreezeHoldsMovesUntilItEnds(t *testing.T) {
	h := withHotHost(t)
	h.freeze(0, 3*interval)
	h.decideOnly(nil)
	h.pause(interval)
	h.wantWrites()
	h.pause(interval)
	h.begin()
}

func TestTurningPlacementOffCallsOffItsMove(t *testing.T) {
	h := withHotHost(t)
	name := h.begin()
	h.cluster.Spec.Placement, h.cluster.Generation = nil, 2
	h.pass()
	h.wantWrites("move "+name+" to b at 2 CPU, 1Gi", "abort "+name)
}

func TestAResizeThatMigratesGoesToThePlannedHostOrElseAnywhere(t *testing.T) {
	for want, refusal := range map[string]error{
		"move db-0 to b at 2 CPU, 4Gi": nil,
		"resize db-0 2 CPU, 4Gi":       fault.New(fault.NoRoom, "b is full"),
	} {
		h := withHotHost(t)
		h.refusal = refusal
		h.decideOnly(db(large, 512))
		h.next()
		if !slices.Contains(h.writes, want) {
			t.Errorf("wrote %v, want %q", h.writes, want)
		}
	}
}

func TestAStoredMoveIsNotBegunWithoutPlacement(t *testing.T) {
	h := withHotHost(t)
	h.decideOnly(nil)
	if !slices.ContainsFunc(h.record.Operations, func(op *record.Operation) bool { return op.To.Host == "b" }) {
		t.Fatalf("no move is planned: %+v", h.record.Operations)
	}
	// The administrator's leave ends with no edit of the policy.
	h.cluster.Spec.Placement = nil
	h.pause(interval)
	h.wantWrites()
}
