package backfill

import (
	"context"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner/history"
)

const (
	day = 24 * time.Hour
	gib = 1 << 30
)

var now = time.Date(2030, time.March, 4, 12, 20, 10, 0, time.UTC)

// store is a Prometheus. Its series are keyed by query, followed by a space and the VM if there is one.
type store struct {
	series map[string]func(age time.Duration) float64
	refuse func(context.Context, prometheus.Query, prometheus.Steps) fault.Reason
	asked  int
	mutex  sync.Mutex
}

func (s *store) Range(ctx context.Context, query prometheus.Query, steps prometheus.Steps) ([]float64, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.asked++
	if s.refuse != nil {
		if kind := s.refuse(ctx, query, steps); kind != "" {
			return nil, &fault.Fault{Reason: kind, Message: string(kind)}
		}
	}
	figures, key := steps.Unknown(), query.Text
	if query.VM != "" {
		key += " " + query.VM
	}
	for i := range figures {
		if series, found := s.series[key]; found && !steps.At(i).After(now) {
			figures[i] = series(now.Sub(steps.At(i)))
		}
	}
	return figures, nil
}

// hold has a series at figure from one age until another, and as it was at other times.
func (s *store) hold(key string, figure float64, from, until time.Duration) {
	if s.series == nil {
		s.series = map[string]func(time.Duration) float64{}
	}
	otherwise := s.series[key]
	s.series[key] = func(age time.Duration) float64 {
		switch {
		case age <= from && age >= until:
			return figure
		case otherwise != nil:
			return otherwise(age)
		}
		return math.NaN()
	}
}

// run has a machine use half of its size.
func (s *store) run(name string, cores, bytes float64, from, until time.Duration) {
	for query, figure := range map[string]float64{"cores": cores, "bytes": bytes, "cpu": 0.5, "memory": 0.5} {
		s.hold(query+" "+name, figure, from, until)
	}
}

func (s *store) reader() Reader {
	return Reader{Metrics: s, Source: "default", Namespace: "shop", Interval: 90 * time.Second, Now: now}
}

// read does all that is due.
func read(t *testing.T, r Reader, tasks ...Task) {
	t.Helper()
	for _, task := range tasks {
		r.Note(task)
	}
	r.Read(t.Context(), tasks, time.Hour)
}

func newVM(target v1alpha1.KubeVirtTarget, machine string) (VM, Task) {
	vm := VM{Spec: &v1alpha1.VM{KubeVirt: &target}, History: new(history.VM), Machines: []platform.Machine{{
		NamespacedName: types.NamespacedName{Name: machine}, Size: resources.Size{CPU: 2000, Memory: 8192},
		Usage:    v1alpha1.UsageQueries{CPU: "cpu", Memory: "memory", Cache: "cache"},
		PastSize: platform.SizeQueries{CPU: "cores", Memory: "bytes"},
	}}}
	return vm, Task{Subject: vm, Backlog: new(Backlog)}
}

func web() (VM, Task) { return newVM(v1alpha1.KubeVirtTarget{VirtualMachine: "web"}, "web") }

func ago[T history.VMHour | history.AppHour](hours []T, age time.Duration) T {
	return hours[len(hours)-1-int(age/time.Hour)]
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 0.03*want {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func TestUseIsAShareOfTheSizeOfThatTime(t *testing.T) {
	var s store
	s.run("web", 8, 32*gib, 20*day, 10*day)
	s.run("web", 2, 8*gib, 10*day, 0)
	s.hold("cores web", math.NaN(), 16*day, 14*day)
	s.hold("memory web", 50, 13*day, 11*day)
	s.hold("cache web", 0.25, 10*day, 0)
	vm, task := web()
	read(t, s.reader(), task)

	hours := vm.History.Hours(now)
	near(t, "CPU when larger", ago(hours, 18*day).PeakCPU, 4000)
	near(t, "memory when larger", ago(hours, 18*day).Memory, 16384)
	near(t, "CPU at an unknown size", ago(hours, 15*day).PeakCPU, math.NaN())
	near(t, "memory in percent", ago(hours, 12*day).Memory, math.NaN())
	near(t, "CPU of late", ago(hours, day).PeakCPU, 1000)
	near(t, "the cache", ago(hours, day).Cache, 2048)
	near(t, "memory before the first sample", ago(hours, 21*day).Memory, math.NaN())
	// Two of the five weeks are empty, and cost only their size queries.
	if task.Backlog.Pending() || s.asked > 2*2+4*6 {
		t.Errorf("after %d queries, the backlog is %+v", s.asked, task.Backlog)
	}
}

func TestAWindowThatSpansAResizeSetsNoPeak(t *testing.T) {
	const step = 90 * time.Second
	// The changes fall inside a stretch, on the border of two, and in the latest window.
	border := 7*day + 20*time.Minute + 10*time.Second
	for _, changed := range []time.Duration{3 * day, border, border - step, 0} {
		for _, grew := range []bool{true, false} {
			var s store
			s.run("web", 2, 8*gib, 20*day, 0)
			from, until := 20*day, changed
			if grew {
				from, until = changed+step-time.Second, 0
			}
			s.hold("bytes web", 32*gib, from, until)
			s.hold("memory web", 0.125, from, until)
			s.hold("memory web", 0.875, changed+step-time.Second, changed)
			vm, task := web()
			read(t, s.reader(), task)
			for i, hour := range vm.History.Hours(now) {
				if hour.Memory > 4200 {
					t.Errorf("changed %s ago, grew %t: hour %d has %g MiB", changed, grew, i, hour.Memory)
				}
			}
		}
	}
}

func TestAGuestsTotalIsScaledToTheMachinesMemory(t *testing.T) {
	var s store
	s.run("web", 2, 7.5*gib, 2*day, 0)
	vm, task := web()
	read(t, s.reader(), task)
	near(t, "memory", ago(vm.History.Hours(now), day).Memory, 4096)
}

func TestMachinesThatServedOnlyInThePastCount(t *testing.T) {
	pool, poolTask := newVM(v1alpha1.KubeVirtTarget{Pool: "web"}, "web-0")
	listed, listedTask := newVM(v1alpha1.KubeVirtTarget{VirtualMachine: "web-0"}, "web-0")
	listed.Spec.Replicas = &v1alpha1.Replicas{Standby: []string{"web-3", "web-7"}}
	var s store
	s.run("web-0", 2, 8*gib, 5*day, 0)
	s.run("web-3", 4, 16*gib, 5*day, 2*day)
	s.run("web-7", 2, 8*gib, 5*day, 2*day)
	s.hold("cpu web-7", math.NaN(), 5*day, 4*day)
	read(t, s.reader(), poolTask, listedTask)
	for _, vm := range []VM{pool, listed} {
		hours := vm.History.Hours(now)
		near(t, "the count then", ago(hours, 3*day).Count, 3)
		near(t, "the CPU of all", ago(hours, 3*day).CPU, 4000)
		near(t, "the memory of the fullest", ago(hours, 3*day).Memory, 8192)
		near(t, "the CPU while one's is unknown", ago(hours, 108*time.Hour).CPU, math.NaN())
		near(t, "the count of late", ago(hours, day).Count, 1)
	}
}

func TestTheUsersQueryIsReadAndAnEditReadsAfresh(t *testing.T) {
	var s store
	s.run("web", 2, 8*gib, 5*day, 0)
	s.hold("own web", 0.25, 5*day, 0)
	vm, task := web()
	read(t, s.reader(), task)
	vm.Spec.Usage = &v1alpha1.UsageQueries{Memory: "own"}
	read(t, s.reader(), task)
	near(t, "memory", ago(vm.History.Hours(now), day).Memory, 2048)

	// Another Prometheus adds to what is known.
	var other store
	other.run("web", 2, 8*gib, 20*day, 10*day)
	r := other.reader()
	r.Source = "thanos"
	read(t, r, task)
	near(t, "CPU from the first source", ago(vm.History.Hours(now), day).CPU, 1000)
	near(t, "CPU from the second", ago(vm.History.Hours(now), 15*day).CPU, 1000)
}

func TestTheHistoryIsTheSameHoweverItIsCutUp(t *testing.T) {
	var s store
	s.run("web", 2, 8*gib, 9*day, 0)
	s.series["cpu web"] = func(age time.Duration) float64 { return math.Mod(age.Hours()/7, 1) }
	whole, wholeTask := web()
	read(t, s.reader(), wholeTask)

	s.refuse = func(_ context.Context, _ prometheus.Query, steps prometheus.Steps) fault.Reason {
		if steps.Count > 200 {
			return fault.TooLarge
		}
		return ""
	}
	cut, task := web()
	r := s.reader()
	r.Note(task)
	passes := 0
	for ; task.Backlog.Pending() && task.Backlog.Fault == nil; passes++ {
		r.Read(t.Context(), []Task{task}, time.Nanosecond)
	}
	if diff := cmp.Diff(whole.History.Closed, cut.History.Closed); diff != "" || passes < 100 {
		t.Errorf("after %d passes, with fault %v, the history differs:\n%s", passes, task.Backlog.Fault, diff)
	}
}

func TestAnHourThatCannotBeEvaluatedIsPassedOver(t *testing.T) {
	var s store
	s.run("web", 2, 8*gib, 9*day, 0)
	bad := now.Add(-4 * day)
	s.refuse = func(_ context.Context, query prometheus.Query, steps prometheus.Steps) fault.Reason {
		if query.Text == "cpu" && steps.First.Before(bad) && steps.At(steps.Count).After(bad) {
			return fault.BadQuery
		}
		return ""
	}
	vm, task := web()
	r := s.reader()
	read(t, r, task)
	if task.Backlog.Fault == nil {
		t.Fatal("no fault is named")
	}
	r.Now = task.Backlog.Retry
	read(t, r, task)
	hours := vm.History.Hours(now)
	near(t, "the bad hour", ago(hours, 4*day).CPU, math.NaN())
	near(t, "the hour before", ago(hours, 4*day+time.Hour).CPU, 1000)
	near(t, "the hour after", ago(hours, 4*day-time.Hour).CPU, 1000)
}

func TestAPartialAnswerAddsNothingAndSparesTheOthers(t *testing.T) {
	var s store
	s.run("web", 2, 8*gib, 2*day, 0)
	s.run("db", 2, 8*gib, 2*day, 0)
	s.refuse = func(_ context.Context, query prometheus.Query, _ prometheus.Steps) fault.Reason {
		if query.VM == "web" && query.Text == "memory" {
			return fault.Partial
		}
		return ""
	}
	vm, task := web()
	db, dbTask := newVM(v1alpha1.KubeVirtTarget{VirtualMachine: "db"}, "db")
	read(t, s.reader(), task, dbTask)
	near(t, "the CPU of web", ago(vm.History.Hours(now), day).CPU, math.NaN())
	near(t, "the CPU of db", ago(db.History.Hours(now), day).CPU, 1000)
	if b := task.Backlog; b.Fault == nil || !b.Due(now).After(now) {
		t.Errorf("the backlog is %+v", b)
	}
}

func TestAFaultInOldWeeksDoesNotHideTheLaterOnes(t *testing.T) {
	for _, kind := range []fault.Reason{fault.ManySeries, fault.Partial} {
		var s store
		s.run("web", 2, 8*gib, 34*day, 0)
		s.refuse = func(_ context.Context, _ prometheus.Query, steps prometheus.Steps) fault.Reason {
			if steps.First.Before(now.Add(-20 * day)) {
				return kind
			}
			return ""
		}
		vm, task := web()
		r := s.reader()
		for read(t, r, task); task.Backlog.Pending() && r.Now.Before(now.Add(6*time.Hour)); {
			r.Now = task.Backlog.Due(r.Now)
			r.Read(t.Context(), []Task{task}, time.Minute)
		}
		near(t, string(kind)+": 17 days ago", ago(vm.History.Hours(now), 17*day).CPU, 1000)
	}
}

func TestAPrometheusThatHangsCostsOneQueryAndTheLimit(t *testing.T) {
	s := store{refuse: func(ctx context.Context, _ prometheus.Query, _ prometheus.Steps) fault.Reason {
		<-ctx.Done()
		return fault.TooSlow
	}}
	r := s.reader()
	tasks := make([]Task, 128)
	for i := range tasks {
		_, tasks[i] = web()
		r.Note(tasks[i])
	}
	r.Read(t.Context(), tasks, 10*time.Millisecond)
	r.Read(t.Context(), tasks, 10*time.Millisecond)
	if s.asked != 1 || slices.ContainsFunc(tasks, func(task Task) bool { return !task.Backlog.Due(now).After(now) }) {
		t.Errorf("it got %d queries, or gets more at once", s.asked)
	}
}

func newApp(t *testing.T, parameters ...v1alpha1.Parameter) App {
	t.Helper()
	object := &v1alpha1.AppTuning{Spec: v1alpha1.AppTuningSpec{VMs: []string{"web"}, Parameters: parameters}}
	metrics := &object.Spec.Metrics
	metrics.Throughput = "rate"
	metrics.ResponseTime = "latency"
	metrics.ErrorRatio = "errors"
	resolved, err := parameter.Resolve(object)
	if err != nil {
		t.Fatal(err)
	}
	app := App{Spec: &object.Spec, History: new(history.App)}
	for i := range resolved {
		app.Parameters = append(app.Parameters, Parameter{
			Parameter: &resolved[i], Machines: []string{"web-0", "web-1"},
		})
	}
	return app
}

func TestAnApplicationsLoadCountsWithoutItsOtherFigures(t *testing.T) {
	var s store
	s.hold("rate", 100, 9*day, 0)
	s.hold("rate", 900, 3*day+89*time.Second, 3*day)
	s.hold("latency", 0.2, 5*day, 0)
	app := newApp(t)
	read(t, s.reader(), Task{Subject: app, Backlog: new(Backlog)})
	hours := app.History.Hours(now)
	near(t, "the short peak", ago(hours, 3*day).PeakLoad, 900)
	near(t, "the response time", ago(hours, day).ResponseTime, 0.2)
	near(t, "the load without a response time", ago(hours, 7*day).Load, 100)
	near(t, "the response time then", ago(hours, 7*day).ResponseTime, math.NaN())
	near(t, "the load before the first sample", ago(hours, 10*day).Load, math.NaN())
}

func TestPastValuesAreKnownOnlyIfAQueryShowsEveryOne(t *testing.T) {
	var s store
	s.hold("rate", 100, 9*day, 0)
	s.hold("threads web-0", 200, 9*day, 0)
	s.hold("threads web-1", 50, 6*day, 4*day)
	low, high := new(intstr.FromInt32(50)), new(intstr.FromInt32(400))
	threads := v1alpha1.Parameter{Preset: "tomcat/maxThreads", Min: low, Max: high, EffectiveValue: "threads"}
	hidden := v1alpha1.Parameter{Name: "hidden", Preset: "tomcat/maxThreads", Min: low, Max: high}
	for name, c := range map[string]struct {
		app               App
		disputed, present []int64
	}{
		"none":       {newApp(t), []int64{}, []int64{}},
		"shown":      {newApp(t, threads), nil, []int64{200}},
		"one hidden": {newApp(t, threads, hidden), nil, nil},
	} {
		steps := prometheus.Steps{First: now.Add(-5 * day), Every: 4 * day, Count: 2}
		got, err := c.app.values(t.Context(), queries{s.reader(), time.Minute}, steps)
		if diff := cmp.Diff([][]int64{c.disputed, c.present}, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}
