package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/explain"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/cycle/record/recordtest"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/lab"
	"cotuner.io/cotuner/test/standin"
	"cotuner.io/cotuner/test/workload"
)

const day = 24 * time.Hour

// Only the interval is sped up. The required history is the default.
const pastCluster = `
apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: vm}
spec:
  goal: %s
  interval: 2s
  settle: 0s
  vms:
  - {name: vm, kubevirt: {virtualMachine: vm}, cpu: {min: 1, max: 32}, memory: {min: 1Gi, max: 128Gi}}
`

const pastApp = `---
apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata: {name: orders}
spec:
  clusterRef: {name: vm}
  vms: [vm]
  slo: {responseTime: 500ms}
  metrics:
    responseTime: >-
      histogram_quantile(0.95,
      sum by (le) (rate(http_request_duration_seconds_bucket{namespace="$namespace"}[$window])))
    throughput: sum(rate(http_requests_total{namespace="$namespace", code="200"}[$window]))
`

// veteran is a VM with a past, alone in a namespace.
type veteran struct {
	namespace string
	// model is that of its application, if it has one.
	model sim.Model
	age   time.Duration
	size  func(age time.Duration) resources.Size
	use   func(at time.Time) workload.Background
}

var quiet = workload.Background{CPU: 300, Memory: 2048}

const quietLoad = 20

func nightly(at time.Time) workload.Background {
	if at.UTC().Hour() == 1 {
		return workload.Background{CPU: 7500, Memory: 26 << 10}
	}
	return quiet
}

func always(cores, gibibytes int64) func(time.Duration) resources.Size {
	return func(time.Duration) resources.Size { return resources.Size{CPU: cores * 1000, Memory: gibibytes << 10} }
}

// pastLab runs the operator on veterans, with their past in a real Prometheus.
type pastLab struct {
	*lab.Lab

	ctx context.Context
	now time.Time
}

func startPastLab(t *testing.T, now time.Time, veterans ...veteran) pastLab {
	t.Helper()
	registry := prometheus.NewRegistry()
	exporter := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	t.Cleanup(exporter.Close)
	options := controlplane.PrometheusOptions{
		Targets: []string{exporter.Listener.Addr().String()}, ScrapeInterval: 400 * time.Millisecond,
	}
	for _, v := range veterans {
		options.Backfill = append(options.Backfill, workload.Past{
			App: v.app(), From: now.Add(-v.age), Until: now,
			Size:       func(at time.Time, _ string) resources.Size { return v.size(now.Sub(at)) },
			Background: func(at time.Time, _ string) workload.Background { return v.use(at) },
			Load:       func(time.Time) float64 { return quietLoad },
		}.Scrapes())
	}
	ctx, l := lab.ForTest(t, lab.Options{Prometheus: options, KubeVirt: &standin.Options{}})
	for _, v := range veterans {
		_, err := l.Kubectl(ctx, "create", "namespace", v.namespace)
		must(t, err)
		must(t, l.Client.Create(ctx, standin.NewVM(v.namespace, "vm", v.size(0))))
		present := workload.New(v.app())
		present.SetLoad(quietLoad)
		present.SetBackground("vm", quiet)
		registry.MustRegister(present)
		go present.Run(ctx, l.KubeVirt, l.Client)
		policy := fmt.Sprintf(pastCluster, v1alpha1.GoalUtilization)
		if v.model != nil {
			policy = fmt.Sprintf(pastCluster, v1alpha1.GoalEfficiency) + pastApp
		}
		must(t, l.Apply(ctx, policy, "--namespace", v.namespace))
	}
	return pastLab{l, ctx, now}
}

func (v veteran) app() workload.App {
	return workload.App{Namespace: v.namespace, Name: "orders", Model: v.model, VMs: []string{"vm"}}
}

func (l pastLab) run(t *testing.T, namespace string, args ...string) outcome {
	t.Helper()
	return execute(t, "", append(args, "-n", namespace, "--kubeconfig", l.Kubeconfig)...)
}

// hours waits until the past has been read, and returns the hour of a given age.
func (l pastLab) hours(t *testing.T, namespace string) func(age time.Duration) history.VMHour {
	t.Helper()
	var hours []history.VMHour
	must(t, l.Wait(l.ctx, "the past to be read", patience, func(ctx context.Context) (bool, error) {
		stored, err := record.Read(ctx, l.Client, client.ObjectKey{Namespace: namespace, Name: "vm"})
		if err != nil || stored.Past.VMs["vm"] == nil {
			return false, client.IgnoreNotFound(err)
		}
		past := stored.Past.VM("vm")
		_, missing := past.Missing(time.Now(), time.Second)
		hours = past.Hours(l.now)
		return !missing && !stored.VMs["vm"].Backlog.Pending(), nil
	}))
	return func(age time.Duration) history.VMHour { return hours[len(hours)-1-int(age/time.Hour)] }
}

// status waits until done. Every advice seen meanwhile must hold least.
func (l pastLab) status(
	t *testing.T, namespace string, least v1alpha1.Size, done func(v1alpha1.VMStatus) bool,
) (vm v1alpha1.VMStatus) {
	t.Helper()
	err := l.Wait(l.ctx, "the status", patience, func(context.Context) (bool, error) {
		var all []explain.Explanation
		err := json.Unmarshal([]byte(l.run(t, namespace, "explain", "-o", "json").succeeds(t).out), &all)
		if err != nil || len(all[0].VMs) == 0 || all[0].VMs[0].Recommended == nil {
			return false, err
		}
		vm = all[0].VMs[0]
		if advice := vm.Recommended; advice.CPU.Cmp(least.CPU) < 0 || advice.Memory.Cmp(least.Memory) < 0 {
			return false, fmt.Errorf("the advice is %s CPU and %s", &advice.CPU, &advice.Memory)
		}
		return done(vm), nil
	})
	if err != nil {
		t.Fatalf("%v\n%s", err, l.run(t, namespace, "explain"))
	}
	return vm
}

func size(cpu, memory string) v1alpha1.Size {
	return v1alpha1.Size{CPU: resource.MustParse(cpu), Memory: resource.MustParse(memory)}
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 0.05*want {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func TestThePastInPrometheus(t *testing.T) {
	t.Parallel()
	now := time.Now()
	burst := now.Add(-day - time.Second).Truncate(time.Hour).Add(20 * time.Minute)
	l := startPastLab(t, now,
		veteran{namespace: "plain", age: 21 * day, size: always(16, 96), use: nightly},
		veteran{namespace: "served", age: 21 * day, size: always(12, 96), use: nightly, model: sim.NewDatabase()},
		veteran{
			namespace: "young", age: 5 * day,
			// It was larger, and then off for a day.
			size: func(age time.Duration) resources.Size {
				switch {
				case age > 4*day:
					return always(8, 64)(age)
				case age > 2*day && age < 3*day:
					return resources.Size{}
				}
				return always(4, 8)(age)
			},
			use: func(at time.Time) workload.Background {
				switch {
				case now.Sub(at) > 4*day+time.Hour:
					return workload.Background{CPU: 6000, Memory: 20 << 10, Cache: 4 << 10}
				case at.After(burst) && at.Before(burst.Add(4*time.Minute)):
					return workload.Background{CPU: 3500, Memory: 7 << 10}
				}
				return quiet
			},
		},
	)
	for _, namespace := range []string{"plain", "served"} {
		t.Run("advice keeps room for a nightly job in "+namespace, func(t *testing.T) {
			l.testNightlyJob(t, namespace)
		})
	}
	t.Run("sizes, gaps and peaks", l.testSizesGapsAndPeaks)
	t.Run("savings wait", l.testSavingsWait)
	t.Run("an outage is read afterwards", l.testOutage)
}

func (l pastLab) testNightlyJob(t *testing.T, namespace string) {
	advised := l.status(t, namespace, size("7500m", "26Gi"), func(vm v1alpha1.VMStatus) bool {
		return vm.Recommended.Memory.Cmp(vm.Current.Memory) < 0 && vm.Evidence != ""
	})
	t.Log(&advised.Recommended.CPU, &advised.Recommended.Memory, advised.Evidence)
	l.run(t, namespace, "explain").succeeds(t, "EVIDENCE", "21 days")
	l.run(t, namespace, "check").succeeds(t, "21 days of its past are known, so savings need not wait for it")

	vm := standin.NewVM(namespace, "vm", always(16, 96)(0))
	vm.APIVersion, vm.Kind = "kubevirt.io/v1", "VirtualMachine"
	base, err := yaml.Marshal(vm)
	must(t, err)
	field := kustomize(t, namespace, string(base), l.run(t, namespace, "export").succeeds(t).out)
	written := size(field("vm", domain+"cpu/sockets"), field("vm", domain+"memory/guest"))
	if gibibytes := written.Memory.Value() >> 30; written.CPU.Value() < 8 || gibibytes < 26 || gibibytes >= 96 {
		t.Errorf("export writes %s CPU and %s", &written.CPU, &written.Memory)
	}
}

func (l pastLab) testSizesGapsAndPeaks(t *testing.T) {
	ago := l.hours(t, "young")
	larger := ago(108 * time.Hour)
	near(t, "the CPU used when larger", larger.CPU, 6000)
	near(t, "the memory used when larger", larger.Memory, 20<<10)
	near(t, "the cache then", larger.Cache, 4<<10)
	near(t, "the memory that it had", larger.HadMemory, 64<<10)
	near(t, "memory in the hour of the shrink", ago(4*day).Memory, quiet.Memory)
	near(t, "memory while it was off", ago(60*time.Hour).Memory, math.NaN())
	near(t, "the CPU of a burst of four minutes", ago(day).PeakCPU, 3500)
	near(t, "its memory", ago(day).Memory, 7<<10)
	near(t, "the CPU before it", ago(day+time.Hour).PeakCPU, quiet.CPU)
}

func (l pastLab) testSavingsWait(t *testing.T) {
	l.hours(t, "young")
	vm := l.status(t, "young", size("4", "8Gi"), func(vm v1alpha1.VMStatus) bool {
		return strings.Contains(vm.Message, "7 days")
	})
	t.Log(vm.Message)
	l.run(t, "young", "check").succeeds(t, "4 days of its past are known and 7 days required")
}

func (l pastLab) testOutage(t *testing.T) {
	l.hours(t, "plain")
	// The record is set back to one that an operator left three days ago, knowing nothing.
	must(t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		var cluster v1alpha1.VMCluster
		must(t, l.Client.Get(l.ctx, client.ObjectKey{Namespace: "plain", Name: "vm"}, &cluster))
		var apps v1alpha1.AppTuningList
		must(t, l.Client.List(l.ctx, &apps, client.InNamespace("plain")))
		return recordtest.Edit(l.ctx, l.Client, &cluster, apps.Items, func(stored *record.Record) {
			stored.State = engine.State{}
			stored.Past.VM("vm").Fill(nil, l.now.Add(-3*day))
		})
	}))
	ago := l.hours(t, "plain")
	near(t, "the memory that it had during the outage", ago(2*day).HadMemory, 96<<10)
	near(t, "the memory before, which is not read again", ago(4*day).HadMemory, math.NaN())
}
