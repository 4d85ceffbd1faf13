package relocation

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/placement"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
)

const (
	gib      = 1024
	interval = time.Minute
)

var hostSize = resources.Size{CPU: 10 * core, Memory: 16 * gib}

// world is a platform and a Prometheus in memory. It has hosts a, b and c.
type world struct {
	*testing.T
	platform.Platform
	platform.Mover

	clock    *clocktesting.FakeClock
	machines []*Machine
	// tenants is the cores that others use on each host, and broken the fault of its query.
	tenants map[string]float64
	broken  map[string]fault.Reason
	// inPlace plays a platform whose resizes are not migrations.
	inPlace    bool
	pinned     map[string]bool
	bonds      map[string][]platform.Bond
	migrations []platform.Migration
	searches   int
	queries    atomic.Int64
}

func newWorld(t *testing.T) *world {
	return &world{
		T: t, clock: clocktesting.NewFakeClock(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)),
		tenants: map[string]float64{}, broken: map[string]fault.Reason{}, pinned: map[string]bool{},
	}
}

// add starts a machine of four cores, of which it uses some.
func (w *world) add(namespace, name, host string, cores float64, gibibytes int64) *Machine {
	m := &Machine{CPU: new(cores / 4), Machine: platform.Machine{
		NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}, Target: v1alpha1.VM{Name: name},
		Host: host, Size: resources.Size{CPU: 4 * core, Memory: gibibytes * gib}, Progress: platform.Settled,
	}}
	m.Target.KubeVirt = &v1alpha1.KubeVirtTarget{VirtualMachine: name}
	w.machines = append(w.machines, m)
	return m
}

func reserves(size resources.Size) resources.Size {
	return resources.Size{CPU: size.CPU / 10, Memory: size.Memory}
}

func (w *world) Hosts(context.Context) ([]platform.Host, error) {
	var hosts []platform.Host
	for _, name := range []string{"a", "b", "c"} {
		host := platform.Host{
			Name: name, Capacity: hostSize, Room: hostSize, Free: hostSize,
			Guests: map[types.NamespacedName]resources.Size{}, Usage: v1alpha1.WindowedQuery(name),
		}
		for _, m := range w.machines {
			if m.Host == name {
				host.Guests[m.NamespacedName], host.Free = reserves(m.Size), host.Free.Minus(reserves(m.Size))
			}
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}

func (w *world) Value(_ context.Context, query prometheus.Query, _ time.Time) (float64, error) {
	w.queries.Add(1)
	if kind := w.broken[query.Text]; kind != "" {
		return 0, &fault.Fault{Reason: kind}
	}
	cores := w.tenants[query.Text]
	for _, m := range w.machines {
		if m.Host == query.Text {
			cores += float64(m.used()) / core
		}
	}
	return cores, nil
}

func (w *world) Prospects(_ context.Context, wishes []platform.Wish) ([]platform.Prospect, error) {
	w.searches++
	var prospects []platform.Prospect
	for _, wish := range wishes {
		m := wish.Machine
		prospect := platform.Prospect{
			Size:          wish.Size,
			Holds:         reserves(m.Size),
			Needs:         reserves(wish.Size),
			GrowsByMoving: !w.inPlace,
			Deadline:      10 * time.Minute,
			Targets:       slices.DeleteFunc([]string{"a", "b", "c"}, func(host string) bool { return host == m.Host }),
			Bonds:         w.bonds[m.Name],
		}
		if w.inPlace {
			prospect.Holds = prospect.Needs
		}
		if w.pinned[m.Name] {
			prospect.Pinned, prospect.Targets = &platform.Refusal{Message: "it is not migratable"}, nil
		}
		prospects = append(prospects, prospect)
	}
	return prospects, nil
}

func (w *world) Migrations(context.Context) ([]platform.Migration, error) { return w.migrations, nil }

// tenant is the cluster of one namespace. Its state passes through JSON and gets a new operator at every call.
type tenant struct {
	*world

	namespace string
	goal      placement.Goal
	state     State
}

func (w *world) shop() *tenant {
	return &tenant{world: w, namespace: "shop", goal: placement.Balance}
}

func (t *tenant) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *tenant) load() Cluster {
	t.Helper()
	stored, err := json.Marshal(t.state)
	t.must(err)
	t.state = State{}
	t.must(json.Unmarshal(stored, &t.state))
	c := Cluster{
		Platforms: platform.Set{v1alpha1.PlatformKubeVirt: t.world},
		Metrics:   t.world, Now: t.clock.Now(),
		Goal: t.goal, Cooldown: 30 * time.Minute, Window: interval, State: &t.state,
	}
	for _, m := range t.machines {
		if m.Namespace == t.namespace {
			c.Machines = append(c.Machines, *m)
		}
	}
	return c
}

// plans lets an interval pass, and checks the plan. Each move is written as "machine>host".
func (t *tenant) plans(want ...string) []Move {
	t.Helper()
	t.clock.Step(interval + time.Second)
	t.must(Plan(t.Context(), t.load()))
	moves := t.state.Plan
	var got []string
	for _, move := range moves {
		got = append(got, fmt.Sprint(move.Machine, ">", move.To))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("the plan, with the note %q (-want +got):\n%s", t.state.Note, diff)
	}
	return moves
}

// moves makes a machine's move, which takes a second.
func (t *tenant) moves(m *Machine, host string) {
	t.state.Begun(m.Target.Name, m.Name, t.clock.Now())
	t.clock.Step(time.Second)
	m.Host = host
	t.migrations = append(t.migrations, platform.Migration{Machine: m.NamespacedName, To: host, Ended: t.clock.Now()})
	t.state.Ended(m.Target.Name, m.Name, true, t.clock.Now())
}

// hot has the machine web on a host that others have made hot. Host c is the coolest.
func hot(t *testing.T) (*tenant, *Machine) {
	w := newWorld(t)
	w.tenants = map[string]float64{"a": 7, "b": 4, "c": 1}
	return w.shop(), w.add("shop", "web", "a", 2, 2)
}
