package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/template"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/appslab/servers"
	"cotuner.io/cotuner/test/standin"
)

const (
	settle = 1500 * time.Millisecond
	// patience bounds a wait for something that normally takes seconds.
	patience = 3 * time.Minute
)

var errKilled = errors.New("killed for lack of memory")

// trial is one run, in a namespace of its own and on freshly started servers. Its policies are named shop.
type trial struct {
	*rig
	name, namespace string
	interval, slo   time.Duration
	budget          resources.Size
	machines        map[string]*machine
	clients         clients
	// logged holds the decisions that are already in the log.
	logged []v1alpha1.Decision

	mu   sync.Mutex
	peak resources.Size
}

// run creates the objects, boots each machine at a size and calls use. An OOM kill or a breach of the budget fails it.
func (t *trial) run(ctx context.Context, size resources.Size, objects []client.Object, use func() error) (err error) {
	t.trials++
	t.namespace = fmt.Sprint("trial-", t.trials)
	log.Printf("Trial %d: %s", t.trials, t.name)
	for name, m := range t.machines {
		m.cgroup, err = t.cgroup.child(t.namespace + "-" + name)
		defer func() { err = errors.Join(err, m.cgroup.remove()) }()
		if err != nil {
			return err
		}
		objects = append(objects, standin.NewVM(t.namespace, name, size))
	}
	t.current.Store(t)
	defer func() { err = errors.Join(err, t.end(context.WithoutCancel(ctx)), t.checkLimits()) }()
	if err := t.create(ctx, objects); err != nil {
		return err
	}
	return use()
}

func (t *trial) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: t.namespace, Name: name}
}

func login(name, password string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1alpha1.CredentialsLabel: "true"}},
		StringData: map[string]string{"username": servers.JMXUser, "password": password},
	}
}

func (t *trial) create(ctx context.Context, objects []client.Object) error {
	err := t.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.namespace}})
	for _, object := range objects {
		object.SetNamespace(t.namespace)
		err = errors.Join(err, t.Client.Create(ctx, object))
	}
	if err != nil {
		return err
	}
	for name := range t.machines {
		err = errors.Join(err, t.KubeVirt.WaitReady(ctx, t.key(name)))
	}
	return err
}

// metricsYAML is a template for an AppTuning's SLO and queries.
const metricsYAML = `{{define "metrics"}}
  slo: {responseTime: {{.SLO}}}
  metrics:
    {{- $served := printf "rate(client_served_total{namespace=%q}[$window])" .Namespace}}
    {{- $failed := printf "rate(client_failed_total{namespace=%q}[$window])" .Namespace}}
    responseTime: 'rate(client_waited_seconds_total{namespace="{{.Namespace}}"}[$window]) / {{$served}}'
    throughput: '{{$served}}'
    errorRatio: '{{$failed}} / ({{$failed}} + {{$served}})'
{{- end}}`

// applyPolicies creates or updates the policies of a template, in which .Of is of.
func applyPolicies[T any](ctx context.Context, t *trial, text string, of T) error {
	var manifests strings.Builder
	err := template.Must(template.New("").Parse(metricsYAML+text)).Execute(&manifests, struct {
		Of                    T
		Namespace             string
		Budget                resources.Size
		Interval, Settle, SLO time.Duration
	}{of, t.namespace, t.budget, t.interval, settle, t.slo})
	if err != nil {
		return err
	}
	return t.Apply(ctx, manifests.String(), "--namespace", t.namespace)
}

// tuned is what a guest finds in the ConfigMaps that it mounts.
func (t *trial) tuned(ctx context.Context) (map[string]string, error) {
	data := map[string]string{}
	for _, name := range []string{"shop-tuned", "shop-jvm"} {
		var configMap corev1.ConfigMap
		if err := t.Client.Get(ctx, t.key(name), &configMap); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		maps.Copy(data, configMap.Data)
	}
	return data, nil
}

// follow logs the operator's new decisions, and returns how many intervals it has measured.
func (t *trial) follow(ctx context.Context) (int64, error) {
	if err := t.ManagerErr(); err != nil {
		return 0, err
	}
	var cluster v1alpha1.VMCluster
	if err := t.Client.Get(ctx, t.key("shop"), &cluster); err != nil {
		return 0, err
	}
	for _, d := range slices.Backward(cluster.Status.Decisions) {
		if !slices.Contains(t.logged, d) {
			log.Printf("  %2d %s %s %s -> %s: %s", cluster.Status.Intervals, d.Action, d.Target, d.From, d.To, d.Reason)
		}
	}
	t.logged = cluster.Status.Decisions
	return cluster.Status.Intervals, nil
}

// waitUntil follows the operator until done. If that does not come, the error shows the operator's status.
func (t *trial) waitUntil(
	ctx context.Context, what string, timeout time.Duration, done func(ctx context.Context, intervals int64) bool,
) error {
	err := t.Wait(ctx, what, timeout, func(ctx context.Context) (bool, error) {
		intervals, err := t.follow(ctx)
		return err == nil && done(ctx, intervals), err
	})
	if err != nil && ctx.Err() == nil {
		status, statusErr := t.Kubectl(ctx, "get", "cotuner", "--namespace", t.namespace, "--output",
			"jsonpath={.items[*].status}")
		return errors.Join(err, errors.New(status), statusErr)
	}
	return err
}

// runIntervals waits until the operator has measured count more intervals.
func (t *trial) runIntervals(ctx context.Context, count int64) error {
	first, err := t.follow(ctx)
	if err != nil {
		return err
	}
	return t.waitUntil(ctx, fmt.Sprint(count, " intervals"), patience+time.Duration(count)*t.interval,
		func(_ context.Context, intervals int64) bool {
			return intervals >= first+count
		})
}

// watch counts the intervals of the next count that meet the SLO, and returns the most that the VMs had in them.
// It gives up when more than mostMisses have not.
func (t *trial) watch(ctx context.Context, count, mostMisses int) (met int, most resources.Size, err error) {
	for i := 0; i < count && i-met <= mostMisses; i++ {
		seen, err := measure(ctx, t.clients, t.interval)
		if _, followErr := t.follow(ctx); errors.Join(err, client.IgnoreNotFound(followErr)) != nil {
			return met, most, errors.Join(err, followErr)
		}
		if seen.meets(t.slo) {
			met++
		} else {
			log.Printf("  Missed the SLO: %s, %d failed", seen, seen.failed)
		}
		most = most.Max(t.allocated())
	}
	return met, most, nil
}

func (t *trial) allocated() (total resources.Size) {
	for _, m := range t.machines {
		guest, _ := m.state()
		total = total.Plus(guest.Size)
	}
	return total
}

func (t *trial) notePeak() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.peak = t.peak.Max(t.allocated())
}

func (t *trial) checkLimits() (err error) {
	var all int64
	for name, m := range t.machines {
		kills, readErr := m.cgroup.oomKills()
		all, err = all+kills, errors.Join(err, readErr)
		if kills > 0 {
			err = errors.Join(err, fmt.Errorf("%s: %s had %d processes %w", t.name, name, kills, errKilled))
		}
	}
	log.Printf("  OOM kills: %d. Peak allocation: %s of %s", all, describe(t.peak), describe(t.budget))
	if t.peak.Max(t.budget) != t.budget {
		err = errors.Join(err, fmt.Errorf("%s: the VMs took %s, which is over the budget", t.name, describe(t.peak)))
	}
	return err
}

func describe(size resources.Size) string {
	return fmt.Sprintf("%d vCPU, %d MiB", size.CPU/1000, size.Memory)
}

func (t *trial) end(ctx context.Context) (err error) {
	for _, kind := range []client.Object{&v1alpha1.AppTuning{}, &v1alpha1.VMCluster{}, &virtv1.VirtualMachine{}} {
		err = errors.Join(err, t.Client.DeleteAllOf(ctx, kind, client.InNamespace(t.namespace)))
	}
	// Not Lab.Wait, which gives up if the manager has died: a server that still runs keeps its cgroup from going.
	stopErr := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true,
		func(ctx context.Context) (bool, error) {
			var instances virtv1.VirtualMachineInstanceList
			err := t.Client.List(ctx, &instances, client.InNamespace(t.namespace))
			return len(instances.Items) == 0 && len(t.KubeVirt.Guests()) == 0, err
		})
	if stopErr != nil {
		err = errors.Join(err, fmt.Errorf("wait for the guests to stop: %w", stopErr))
	}
	return errors.Join(err, t.ManagerErr())
}
