package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/cycle/record/recordtest"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/lab"
	"cotuner.io/cotuner/test/standin"
)

// An estate is many VMs with no application, under one selector in each namespace, at the default interval.
// Each has the size that its steady use calls for.
const (
	vmsPerNamespace, vmsPerNode = 250, 50
	estateCPU, estateMemory     = 0.5, 0.7

	estateMostMiB, estateMostCores = 1024, 0.5
	// A policy at rest asks for CPU, memory and cache, for its first VM and then for all, and checks that each
	// answer is fresh. That makes twelve queries an interval. Four more find the scrape interval, every few minutes.
	mostQueriesPerPolicy = 15
	// mostInFlight is as many as Prometheus runs at once by default.
	mostInFlight = 20
)

var estateSize = resources.Size{CPU: 1000, Memory: 2048}

type estate struct {
	*lab.Lab

	namespaces int
	started    time.Time
	queries    queryCounter
}

func vmName(index int) string { return fmt.Sprint("vm-", index) }

func runEstate(ctx context.Context, vms, intervals int) (err error) {
	e := &estate{namespaces: vms / vmsPerNamespace, started: time.Now()}
	exporter, proxy := httptest.NewServer(e), httptest.NewServer(&e.queries)
	defer exporter.Close()
	defer proxy.Close()
	e.Lab, err = lab.Start(ctx, lab.Options{
		Prometheus: controlplane.PrometheusOptions{
			Targets: []string{exporter.Listener.Addr().String()}, ScrapeInterval: 15 * time.Second,
		},
		KubeVirt: &standin.Options{Nodes: vms / vmsPerNode}, ScrapeManager: true,
		Set: []string{"prometheus.sources.default.url=" + proxy.URL},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Stop()) }()

	log.Print("Booting ", vms, " VMs")
	if err := errors.Join(e.queries.forwardTo(e.PrometheusURL), e.boot(ctx)); err != nil {
		return err
	}
	log.Print("Applying ", e.namespaces, " policies")
	if err := e.start(ctx); err != nil {
		return err
	}
	startQueries, startInFlight := e.queries.take()
	fmt.Printf("A start with %d VMs: %d queries, at most %d at once\n", vms, startQueries, startInFlight)

	log.Print("Giving each VM five weeks of history")
	e.StopManager()
	if err := each(0, e.namespaces, func(i int) error { return e.plant(ctx, i) }); err != nil {
		return err
	}
	restartMiB, err := e.restart(ctx)
	if err != nil {
		return err
	}
	e.queries.take()
	f, err := measure(ctx, e.Lab, time.Duration(intervals)*tuner.DefaultInterval, false)
	if err != nil {
		return err
	}
	queries, _ := e.queries.take()
	perPolicy := float64(queries) / float64(intervals*e.namespaces)
	fmt.Printf("%d VMs under %d selectors: %s, %.1f queries a policy and interval\n", vms, e.namespaces, f, perPolicy)
	return missed(map[string]bool{
		"at most 1 GiB":                     max(f.peakMiB, restartMiB) <= estateMostMiB,
		"at most half a core":               f.cores <= estateMostCores,
		"every VM is decided on":            f.steps >= 0.97*float64(vms*intervals),
		"99% of steps within 1 s":           f.onTime >= leastOnTime*f.steps,
		"no write to a VM at rest":          f.writes == 0,
		"queries grow with policies":        perPolicy <= mostQueriesPerPolicy,
		"a start does not flood Prometheus": startInFlight <= mostInFlight && startQueries < int64(vms),
	})
}

// boot boots one VM, outside the estate, and fills the estate with copies of it.
func (e *estate) boot(ctx context.Context) error {
	model := standin.NewVM(metav1.NamespaceDefault, "model", estateSize)
	if err := e.Client.Create(ctx, model); err != nil {
		return err
	}
	still, err := e.KubeVirt.Still(ctx, client.ObjectKeyFromObject(model))
	if err != nil {
		return err
	}
	if err := each(0, e.namespaces, func(i int) error {
		return e.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace(i)}})
	}); err != nil {
		return err
	}
	return each(0, e.namespaces*vmsPerNamespace, func(i int) error {
		key := client.ObjectKey{Namespace: namespace(i / vmsPerNamespace), Name: vmName(i % vmsPerNamespace)}
		return still.Copy(ctx, key, fmt.Sprint("node-", i/vmsPerNode))
	})
}

func (e *estate) start(ctx context.Context) error {
	const policy = `
apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: %s, namespace: %s}
spec: {mode: Auto, goal: Utilization, vms: [{name: all, kubevirt: {selector: {}}}]}
---
`
	var policies []byte
	for i := range e.namespaces {
		policies = fmt.Appendf(policies, policy, clusterName, namespace(i))
	}
	if err := e.Apply(ctx, string(policies)); err != nil {
		return err
	}
	return e.Wait(ctx, "every VM to be measured", 20*time.Minute, func(ctx context.Context) (bool, error) {
		var clusters v1alpha1.VMClusterList
		time.Sleep(5 * time.Second)
		err := e.Client.List(ctx, &clusters)
		return !slices.ContainsFunc(clusters.Items, func(cluster v1alpha1.VMCluster) bool {
			return cluster.Status.VMCount < vmsPerNamespace || cluster.Status.Intervals == 0
		}), err
	})
}

// restart starts the manager on the stored records, and waits until it has made two decisions for each VM: one that is
// overdue, and one on its policy's beat. It returns the most MiB that it took on the way.
func (e *estate) restart(ctx context.Context) (float64, error) {
	began, vms := time.Now(), float64(e.namespaces*vmsPerNamespace)
	if err := e.StartManager(ctx); err != nil {
		return 0, err
	}
	// No scrape of the former run may be taken for one of this run.
	if err := pause(ctx, e.Lab, tuner.DefaultInterval); err != nil {
		return 0, err
	}
	if err := e.Wait(ctx, "two decisions for each VM", 20*time.Minute, func(ctx context.Context) (bool, error) {
		steps, err := number(ctx, e.Lab, "cotuner_interval_lateness_seconds_count or on() vector(0)")
		return steps >= 2*vms, err
	}); err != nil {
		return 0, err
	}
	took := time.Since(began).Round(time.Second)
	peak, err := number(ctx, e.Lab, fmt.Sprintf("max_over_time(process_resident_memory_bytes[%s]) / 2^20", took))
	fmt.Printf("A restart: %.0f decisions after %s, peak %.0f MiB\n", 2*vms, took, peak)
	return peak, err
}

// plant gives each VM of a namespace a full history, in which its use strays by a few percent.
func (e *estate) plant(ctx context.Context, index int) error {
	var cluster v1alpha1.VMCluster
	if err := e.Client.Get(ctx, client.ObjectKey{Namespace: namespace(index), Name: clusterName}, &cluster); err != nil {
		return err
	}
	cluster.Spec.VMs = nil
	for j := range vmsPerNamespace {
		target := &v1alpha1.KubeVirtTarget{VirtualMachine: vmName(j)}
		cluster.Spec.VMs = append(cluster.Spec.VMs, v1alpha1.VM{Name: vmName(j), KubeVirt: target})
	}
	random, now := rand.New(rand.NewPCG(1, uint64(index))), time.Now()
	about := func(usual float64) *float64 { return new(usual * (0.9 + 0.15*random.Float64())) }
	return recordtest.Edit(ctx, e.Client, &cluster, nil, func(planted *record.Record) {
		planted.Past = history.State{}
		for _, vm := range cluster.Spec.VMs {
			var uses []history.Use
			for at := now.Add(-history.Kept); at.Before(now); at = at.Add(20 * time.Minute) {
				usage := tuner.Usage{CPU: about(estateCPU), Memory: about(estateMemory), Cache: about(0.1)}
				uses = append(uses, history.Use{Time: at, Size: estateSize, Usage: usage})
			}
			planted.Past.VM(vm.Name).Fill(uses, now)
		}
	})
}

// ServeHTTP exports KubeVirt's metrics.
func (e *estate) ServeHTTP(reply http.ResponseWriter, _ *http.Request) {
	out, now := bufio.NewWriter(reply), time.Now()
	defer out.Flush()
	total := float64(estateSize.Memory * resources.MiB)
	for i := range e.namespaces * vmsPerNamespace {
		of := fmt.Sprintf(`namespace=%q,name=%q,node="node-%d"`,
			namespace(i/vmsPerNamespace), vmName(i%vmsPerNamespace), i/vmsPerNode)
		emit := func(name, more string, value float64) {
			fmt.Fprintf(out, "kubevirt_vmi_%s{%s%s} %g %d\n", name, of, more, value, now.UnixMilli())
		}
		emit("vcpu_seconds_total", `,id="0"`, estateCPU*now.Sub(e.started).Seconds())
		emit("memory_available_bytes", "", total)
		emit("memory_usable_bytes", "", (1-estateMemory)*total)
		emit("memory_unused_bytes", "", (1-estateMemory-0.1)*total)
	}
}
