package cycle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/history"
)

const (
	namespace = "shop"
	interval  = 90 * time.Second
)

const clusterYAML = `
metadata: {name: shop, namespace: shop, generation: 1}
spec:
  mode: Auto
  goal: Efficiency
  strategy: Hybrid
  interval: 90s
  vms:
  - {name: web, kubevirt: {virtualMachine: web}, cpu: {min: "1", max: "8"}, memory: {min: 512Mi, max: 8Gi}}
  - {name: db, kubevirt: {pool: db}, cpu: {min: "1", max: "8"}, memory: {min: 512Mi, max: 8Gi}}
`

const appYAML = `
metadata: {name: store, namespace: shop, generation: 1}
spec:
  clusterRef: {name: shop}
  vms: [web, db]
  slo: {responseTime: 200ms, maxErrorRatio: 1%%, weight: 1}
  metrics: {responseTime: latency, throughput: rate, errorRatio: errors}
  parameters:
  - name: pool
    vm: db
    type: Bytes
    unit: Mi
    min: 128Mi
    max: 4Gi
    step: 128Mi
    memoryPerUnit: 1
    configMap: {name: settings, key: db.properties, path: pool, readAtStart: true}
    live: {http: {port: %d, path: /pool}}
`

var (
	small = resources.Size{CPU: 2000, Memory: 1024}
	large = resources.Size{CPU: 2000, Memory: 4096}
)

// world runs the loop against fakes, with the record passed through JSON between passes as if the
// operator restarted every time. After every write it checks that memory and the budget hold.
type world struct {
	t       *testing.T
	clock   *clocktesting.FakePassiveClock
	api     client.WithWatch
	runner  *Runner
	cluster v1alpha1.VMCluster
	app     v1alpha1.AppTuning
	// others are further AppTunings.
	others []v1alpha1.AppTuning
	edits  policy.Edits
	prices price.Prices
	// turns has the last pass of each group, by its ID. record is that of db's group.
	turns  map[string]*Turn
	record *record.Record
	report Report

	guests  []*guest
	port    int
	refusal error
	figures map[string]float64
	faults  map[string]fault.Reason
	// past and pastFault answer the range queries, which ranges counts.
	past      map[string]func(time.Time) float64
	pastFault error
	ranges    int

	// script edits the next decision, which otherwise changes nothing.
	script   func(*tuner.Config)
	reasons  map[tuner.Knob]string
	waits    map[string]string
	evidence map[string]string
	cached   map[string]bool
	undoing  bool
	problem  tuner.Problem
	seen     tuner.Observation
	// known is the history of web at the last decision.
	known  []history.VMHour
	writes []string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{
		t:     t,
		clock: clocktesting.NewFakePassiveClock(time.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC)),
		figures: map[string]float64{
			"latency": 0.1,
			"rate":    100,
			"cpu":     0.5,
			"memory":  0.5,
		},
		faults: map[string]fault.Reason{},
		prices: price.Default(),
	}
	w.addGuest("web", "web", small, 0)
	w.addGuest("db", "db-0", small, 512)
	w.must(yaml.UnmarshalStrict([]byte(clusterYAML), &w.cluster))
	w.must(yaml.UnmarshalStrict(fmt.Appendf(nil, appYAML, w.port), &w.app))
	w.api = fake.NewClientBuilder().WithReturnManagedFields().Build()
	w.must(w.api.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "settings"},
		Data:       map[string]string{"db.properties": "# Sizes\r\npool = 512\r\n"},
	}))
	watched := interceptor.NewClient(w.api, interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			err := c.Patch(ctx, object, patch, options...)
			w.wrote("store %d", w.stored())
			return err
		},
	})
	w.runner = NewRunner(observe.Observer{
		Platforms: platform.Set{
			v1alpha1.PlatformKubeVirt: w,
		},
		Client:    client.WithFieldOwner(watched, v1alpha1.FieldManager),
		Connector: live.Connector{AllowLocal: true},
		Clock:     w.clock,
	}, disruption.Unlimited{})
	w.runner.Tuner, w.record = w.decide, new(record.Record)
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) decide(
	_ engine.Strategy, problem tuner.Problem, state *engine.State, seen tuner.Observation,
) tuner.Decision {
	w.problem, w.seen = problem, seen
	for _, vm := range problem.VMs {
		use := history.Use{
			Time: seen.Time, Size: seen.Config.VMs[vm.Name], Count: vm.Replicas, Usage: seen.Usage[vm.Name],
		}
		state.Past.VM(vm.Name).Observe(use, problem.Interval)
	}
	for name, sample := range seen.Apps {
		state.Past.App(name).Observe(history.Service{Time: seen.Time, Sample: sample}, problem.Interval)
	}
	w.known = state.Past.VM("web").Hours(seen.Time)
	next := seen.Config.Clone()
	if w.script != nil {
		w.script(&next)
		w.script = nil
	}
	decision := tuner.Decision{
		Config: next, Recommended: next, Reasons: w.reasons, Waits: w.waits, Evidence: w.evidence, Cached: w.cached,
		Replicas: map[string]tuner.Count{}, Apps: map[string]tuner.AppReport{"store": {Undoing: w.undoing}},
	}
	for _, vm := range problem.VMs {
		if vm.Scaling != nil {
			decision.Replicas[vm.Name] = tuner.Count{Count: max(vm.Replicas+vm.Scaling.Booting, vm.Scaling.Min)}
		}
	}
	return decision
}

func (w *world) guest(name string) *guest {
	return w.guests[slices.IndexFunc(w.guests, func(g *guest) bool { return g.Name == name })]
}

func (w *world) parameter() *v1alpha1.Parameter { return &w.app.Spec.Parameters[0] }

func (w *world) settings() *corev1.ConfigMap {
	configMap := new(corev1.ConfigMap)
	w.must(w.api.Get(w.t.Context(), key("settings"), configMap))
	return configMap
}

func (w *world) stored() int64 {
	_, text, _ := strings.Cut(w.settings().Data["db.properties"], "pool = ")
	value, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return value
}

func (w *world) overwrite(manager, text string) {
	configMap := w.settings()
	configMap.Data["db.properties"] = text
	w.must(w.api.Update(w.t.Context(), configMap, client.FieldOwner(manager)))
}

func (w *world) startingPool(g *guest) int64 {
	if g.entry == "db" && len(w.app.Spec.Parameters) > 0 && w.parameter().ConfigMap.ReadAtStart {
		return w.stored()
	}
	return g.bootPool
}

func (w *world) wrote(format string, args ...any) {
	write := fmt.Sprintf(format, args...)
	w.writes = append(w.writes, write)
	var total resources.Size
	for _, g := range w.guests {
		if g.Progress == platform.Stopped {
			continue
		}
		total = total.Plus(observe.Committed(g.Machine))
		need, has := tuner.DefaultMemoryOverhead+max(g.pool, w.startingPool(g)), min(g.Size.Memory, g.Requested.Memory)
		if need > has && !strings.HasPrefix(g.Detail, "squeezed") {
			w.t.Errorf("after %q, %s needs %d MiB and has %d", write, g.Name, need, has)
		}
	}
	if budget := w.cluster.Spec.Budget; budget != nil && total.Memory > resources.Mebibytes(*budget.Memory) {
		w.t.Errorf("after %q, the VMs hold %d MiB, over the budget", write, total.Memory)
	}
}

// pass gives every group a pass, due or not.
func (w *world) pass() {
	w.t.Helper()
	for _, turn := range w.turns {
		if w.clock.Now().Before(turn.Report.WindowEnd) {
			turn.Report.Schedule = Schedule{}
		}
	}
	w.advance()
}

// advance runs the passes that are due, as the dispatcher would.
func (w *world) advance() {
	w.t.Helper()
	cluster, invalid := policy.Resolve(w.cluster.DeepCopy(), append([]v1alpha1.AppTuning{w.app}, w.others...))
	if invalid != nil {
		w.t.Fatal(invalid)
	}
	w.edits.Follow(cluster)
	cluster.Prices = w.prices
	var records []*record.Record
	for _, turn := range w.turns {
		records = append(records, turn.Record)
	}
	local := NewLocal(w.runner, cluster, w)
	for _, turn := range local.Turns {
		last, known := w.turns[turn.Group.Members().ID()]
		if !known {
			turn.Record = copyOf(w.t, record.Join(records...).Part(turn.Group.Members()))
			continue
		}
		turn.Record = copyOf(w.t, last.Record)
		if last.Group.Revision() == turn.Group.Revision() {
			turn.Report = last.Report
		}
	}
	var err error
	w.report, err = local.Advance(w.t.Context())
	w.must(err)
	w.turns = map[string]*Turn{}
	for _, turn := range local.Turns {
		w.turns[turn.Group.Members().ID()] = turn
		if turn.Record.VMs["db"] != nil {
			w.record = turn.Record
		}
	}
}

func copyOf(t *testing.T, original *record.Record) *record.Record {
	t.Helper()
	copied := new(record.Record)
	saved, err := json.Marshal(original)
	if err := errors.Join(err, json.Unmarshal(saved, copied)); err != nil {
		t.Fatal(err)
	}
	return copied
}

// next waits until a pass is due, and runs it.
func (w *world) next() {
	w.t.Helper()
	if w.report.Due.After(w.clock.Now()) {
		w.clock.SetTime(w.report.Due)
	}
	w.clock.SetTime(w.clock.Now().Add(time.Millisecond))
	w.land()
	w.advance()
}

// nextUnsaved is next, with the operator dying before it can save.
func (w *world) nextUnsaved() {
	w.t.Helper()
	saved := w.record
	w.next()
	*w.record = *saved
	for _, turn := range w.turns {
		turn.Report.Schedule = Schedule{}
	}
	w.report.Due = w.clock.Now()
}

// until runs passes until something holds.
func (w *world) until(what string, holds func() bool) {
	w.t.Helper()
	for passes := 0; !holds(); passes++ {
		if passes > 2000 {
			w.t.Fatalf("waiting for %s: %v; wrote %v", what, w.report.Applying, w.writes)
		}
		w.next()
	}
}

// interval ends the window with the scripted decision, and runs until its operations have ended.
func (w *world) interval(script func(*tuner.Config)) {
	w.t.Helper()
	w.decideOnly(script)
	w.finish()
}

func (w *world) decideOnly(script func(*tuner.Config)) {
	w.t.Helper()
	if w.record.Window == nil {
		w.pass()
	}
	w.script, w.writes = script, nil
	w.until("the window to end", func() bool { return !w.report.Due.Before(w.turnOf("db").Report.WindowEnd) })
	w.next()
}

func (w *world) finish() {
	w.t.Helper()
	w.until("the operations to end",
		func() bool { return w.report.Applying == nil && w.report.Due.After(w.clock.Now()) })
}

// pause runs the loop for some time.
func (w *world) pause(length time.Duration) {
	w.t.Helper()
	end := w.clock.Now().Add(length)
	w.until("time to pass", func() bool { return w.report.Due.After(end) })
	w.clock.SetTime(end)
}

func (w *world) wantWrites(want ...string) {
	w.t.Helper()
	if diff := cmp.Diff(want, w.writes); diff != "" {
		w.t.Errorf("writes (-want +got):\n%s", diff)
	}
}

func (w *world) wantReason(what string, got *platform.Refusal, want fault.Reason) {
	w.t.Helper()
	if got == nil && want != "" || got != nil && got.Reason != want {
		w.t.Errorf("%s: got %#v, want reason %q", what, got, want)
	}
}

func (w *world) sampled() bool {
	_, found := w.seen.Apps["store"]
	return found
}

func (w *world) poolReport() ParameterReport { return w.report.Apps[0].Parameters[0] }

func (w *world) posedPool() tuner.Parameter { return w.problem.Apps[0].Parameters[0] }

func (w *world) allowRestarts() {
	w.cluster.Spec.RestartWindow = &v1alpha1.RestartWindow{
		Schedule: "0 12 * * *",
		Duration: metav1.Duration{Duration: time.Hour},
		TimeZone: "UTC",
	}
}

func db(size resources.Size, pool int64) func(*tuner.Config) {
	return func(next *tuner.Config) { next.VMs["db"], next.Parameters["store"]["pool"] = size, pool*resources.MiB }
}

func key(name string) client.ObjectKey { return client.ObjectKey{Namespace: namespace, Name: name} }
