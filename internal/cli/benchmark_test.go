package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/cycle/record/recordtest"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
)

// BenchmarkCommands times bin/cotuner, from start to exit, against a real API server that holds 1,000 VMs in
// 250 VMClusters with full status, all in one namespace. Another has 1,000 VMs for init. No operator runs.
func BenchmarkCommands(b *testing.B) {
	env, err := controlplane.New(standin.CRDs, "config/crd/bases")
	must(b, err)
	_, err = env.Start()
	b.Cleanup(func() { must(b, env.Stop()) })
	must(b, err)
	kubeconfig := filepath.Join(b.TempDir(), "kubeconfig")
	must(b, os.WriteFile(kubeconfig, env.KubeConfig, 0o600))
	c, err := (&kubeFlags{kubeconfig: kubeconfig}).connect()
	must(b, err)
	api, err := client.New(c.unguarded, client.Options{Scheme: c.api.Scheme()})
	must(b, err)

	var seeding errgroup.Group
	seeding.SetLimit(8)
	for i := range 250 {
		seeding.Go(func() error { return seedCluster(b, api, fmt.Sprint("c", i)) })
	}
	must(b, seeding.Wait())

	lines := []string{
		"status -A", "status -A -o json", "explain c7", "explain -A", "export c7", "report c7", "init -n kube-public",
	}
	for _, line := range lines {
		b.Run(line, func(b *testing.B) {
			own, serverBefore := time.Duration(0), serverCPU(b, c.config)
			for b.Loop() {
				command := exec.CommandContext(b.Context(), "../../bin/cotuner",
					append(strings.Fields(line), "--kubeconfig", kubeconfig)...)
				if out, err := command.CombinedOutput(); err != nil {
					b.Fatalf("%v: %s", err, out)
				}
				own += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
			}
			// Unlike the time to answer, these hold on a busy machine.
			b.ReportMetric(own.Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric((serverCPU(b, c.config)-serverBefore)/float64(b.N), "server-cpu-s/op")
		})
	}
}

func serverCPU(b *testing.B, config *rest.Config) (seconds float64) {
	server := discovery.NewDiscoveryClientForConfigOrDie(config).RESTClient()
	exposed, err := server.Get().AbsPath("/metrics").DoRaw(b.Context())
	must(b, err)
	_, value, _ := strings.Cut(string(exposed), "\nprocess_cpu_seconds_total ")
	_, err = fmt.Sscan(value, &seconds)
	must(b, err)
	return seconds
}

func seedCluster(b *testing.B, api client.Client, name string) error {
	ctx, size, now := b.Context(), resources.Size{CPU: 4000, Memory: 4096}, metav1.Now()
	reason := strings.Repeat("as long as a real reason ", 6)
	meta := metav1.ObjectMeta{Namespace: "default", Name: name}
	cluster := &v1alpha1.VMCluster{ObjectMeta: meta}
	app := &v1alpha1.AppTuning{ObjectMeta: meta, Spec: v1alpha1.AppTuningSpec{
		ClusterRef: v1alpha1.LocalRef{Name: name},
		SLO:        v1alpha1.SLO{ResponseTime: metav1.Duration{Duration: time.Second}},
		Metrics:    v1alpha1.Metrics{ResponseTime: "a[$window]", Throughput: "b[$window]"},
	}}
	status := v1alpha1.VMClusterStatus{
		ObservedGeneration: 1, Intervals: 120,
		Decisions: slices.Repeat([]v1alpha1.Decision{
			{
				Time: now, Action: v1alpha1.ActionChange, Target: "vm0", From: "2 CPU, 2Gi", To: "4 CPU, 4Gi",
				Reason: reason,
			},
		}, 20),
	}
	for _, kind := range []string{
		v1alpha1.ConditionReady, v1alpha1.ConditionSLOMet, v1alpha1.ConditionMetricsAvailable,
		v1alpha1.ConditionTunable, v1alpha1.ConditionSettled,
	} {
		status.Conditions = append(status.Conditions, metav1.Condition{
			Type: kind, Status: metav1.ConditionTrue, Reason: kind, Message: reason, LastTransitionTime: now,
			ObservedGeneration: 1,
		})
	}
	point := record.Point{
		VMs: map[string]record.VMPoint{}, Apps: map[string]record.AppPoint{name: {ResponseTime: 0.5, Objective: 1}},
	}
	states := map[string]*record.VM{}
	quantities := size.Quantities()
	for i := range 4 {
		entry := fmt.Sprint("vm", i)
		for _, namespace := range []string{"default", "kube-public"} {
			vm := standin.NewVM(namespace, name+entry, size)
			if err := api.Create(ctx, vm); err != nil {
				return err
			}
			vm.Status.Created = true
			if err := api.Status().Update(ctx, vm); err != nil {
				return err
			}
		}
		cluster.Spec.VMs = append(cluster.Spec.VMs, v1alpha1.VM{
			Name: entry, KubeVirt: &v1alpha1.KubeVirtTarget{VirtualMachine: name + entry},
			CPU: &v1alpha1.Bounds{Min: quantities.CPU, Max: quantities.CPU},
		})
		app.Spec.VMs = append(app.Spec.VMs, entry)
		status.VMs = append(status.VMs, v1alpha1.VMStatus{
			Name: entry, Replicas: 1, Current: &quantities, Original: &quantities, Recommended: &quantities,
		})
		point.VMs[entry], states[entry] = record.VMPoint{Size: size, Replicas: 1}, &record.VM{Recommended: &size}
	}
	for _, object := range []client.Object{cluster, app} {
		if err := api.Create(ctx, object); err != nil {
			return err
		}
	}
	cluster.Status, app.Status.Conditions = status, status.Conditions
	for _, object := range []client.Object{cluster, app} {
		if err := api.Status().Update(ctx, object); err != nil {
			return err
		}
	}
	return recordtest.Edit(ctx, api, cluster, []v1alpha1.AppTuning{*app}, func(planted *record.Record) {
		for i := range status.Intervals {
			point.Time = now.Add(time.Duration(i) * 90 * time.Second)
			planted.History = planted.History.Add(point)
		}
		planted.VMs, planted.Decisions = states, status.Decisions
	})
}
