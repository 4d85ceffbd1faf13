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

	clock    *clocktesting.FakeClock
	machines []*Machine
	// tenants is the cores that others use on each host, and broken the fault of its query.
	tenants map[string]float64
	broken  map[string]fault.Reason
	// inPlace plays a platform whose resizes are not migrations.
	inPlace    bool
	pinned     map[string]bool
	bonds      map[string][]platform.Bond
	refusal    *platform.Refusal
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
	if w.inPlace {
		m.Target.Xen = &v1alpha1.XenTarget{}
	}
	w.machines = append(w.machines, m)
	return m
}

func (w *world) machine(name types.NamespacedName) *Machine {
	return w.machines[slices.IndexFunc(w.machines, func(m *Machine) bool { return m.NamespacedName == name })]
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
			Size: wish.Size, Holds: reserves(m.Size), Needs: reserves(wish.Size), GrowsByMoving: !w.inPlace, Deadline: 10 * time.Minute,
			Targets: slices.DeleteFunc([]string{"a", "b", "c"}, func(host string) bool { return host == m.Host }), Bonds: w.bonds[m.Name],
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

func (w *world) Move(_ context.Context, machine platform.Machine, host string, size resources.Size) error {
	if w.refusal != nil {
		return w.refusal
	}
	w.machine(machine.NamespacedName).Requested = size
	w.migrations = append(w.migrations, platform.Migration{Machine: machine.NamespacedName, To: host})
	return nil
}

// land ends every migration as it was asked for.
func (w *world) land() {
	w.clock.Step(time.Second)
	for i, migration := range w.migrations {
		if migration.Ended.IsZero() {
			w.machine(migration.Machine).Host, w.migrations[i].Ended = migration.To, w.clock.Now()
		}
	}
}

func unfinishedOf(machine types.NamespacedName) func(platform.Migration) bool {
	return func(m platform.Migration) bool { return m.Machine == machine && m.Ended.IsZero() }
}

func (w *world) Follow(_ context.Context, machine types.NamespacedName, from, to string) (platform.Outcome, string, error) {
	switch host := w.machine(machine).Host; {
	case slices.ContainsFunc(w.migrations, unfinishedOf(machine)):
		return platform.UnderWay, "", nil
	case host == to:
		return platform.Arrived, "", nil
	case host != from:
		return platform.Elsewhere, "", nil
	}
	return platform.Failed, "", nil
}

func (w *world) Abort(_ context.Context, machine types.NamespacedName) error {
	w.migrations = slices.DeleteFunc(w.migrations, unfinishedOf(machine))
	return nil
}

func (w *world) Migrations(context.Context) ([]platform.Migration, error) { return w.migrations, nil }

// tenant is the cluster of one namespace. Its state passes through JSON and gets a new operator at every call.
type tenant struct {
	*world

	namespace string
	goal      placement.Goal
	// other is the platform that the machines are not on.
	other *world
	state State
}

func (w *world) tenant(namespace string) *tenant {
	return &tenant{world: w, namespace: namespace, goal: placement.Balance, other: newWorld(w.T)}
}

func (t *tenant) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *tenant) load() (*Relocator, Cluster) {
	t.Helper()
	stored, err := json.Marshal(t.state)
	t.must(err)
	t.state = State{}
	t.must(json.Unmarshal(stored, &t.state))
	c := Cluster{Goal: t.goal, Cooldown: 30 * time.Minute, Window: interval, State: &t.state}
	for _, m := range t.machines {
		if m.Namespace == t.namespace {
			c.Machines = append(c.Machines, *m)
		}
	}
	r := &Relocator{KubeVirt: t.world, Xen: t.other, MaxMoves: 2, Clock: t.clock}
	if t.inPlace {
		r.KubeVirt, r.Xen = r.Xen, r.KubeVirt
	}
	return r, c
}

// plans lets an interval pass, and checks the plan. Each move is written as "machine>host".
func (t *tenant) plans(want ...string) []Move {
	t.Helper()
	t.clock.Step(interval + time.Second)
	r, c := t.load()
	moves, err := r.Plan(t.Context(), c, t.world)
	t.must(err)
	var got []string
	for _, move := range moves {
		got = append(got, fmt.Sprint(move.Machine, ">", move.To))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("the plan, with the note %q (-want +got):\n%s", t.state.Note, diff)
	}
	return moves
}

// advances checks the events of one call.
func (t *tenant) advances(want ...Outcome) Report {
	t.Helper()
	r, c := t.load()
	report, err := r.Advance(t.Context(), c)
	t.must(err)
	var got []Outcome
	for _, event := range report.Events {
		got = append(got, event.Outcome)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %+v, want the events %v", report, want)
	}
	return report
}

// hot has the machine web on a host that others have made hot. Host c is the coolest.
func hot(t *testing.T) (*tenant, *Machine) {
	w := newWorld(t)
	w.tenants = map[string]float64{"a": 7, "b": 4, "c": 1}
	return w.tenant("shop"), w.add("shop", "web", "a", 2, 2)
}
