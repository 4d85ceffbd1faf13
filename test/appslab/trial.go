package main

import (
	"context"
	_ "embed"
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
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/appslab/servers"
	"cotuner.io/cotuner/test/standin"
)

//go:embed tuning.yaml
var tuningYAML string

const (
	interval  = 4 * time.Second
	settle    = 1500 * time.Millisecond
	slo       = 100 * time.Millisecond
	thinkTime = 200 * time.Millisecond
	oltpUsers = 2
	imageHeap = 64 << 20
	// patience bounds a wait for something that normally takes seconds.
	patience = 3 * time.Minute
)

// settings are the values that the servers' images hold.
type settings struct{ Threads, PoolMiB int }

// scenario is how a trial starts and what may be tuned.
type scenario struct {
	Name   string
	Goal   v1alpha1.Goal
	Seed   int
	Users  int
	Image  settings
	VMSize resources.Size
	Budget resources.Size

	FixedVMs, FixedParameters, MayRestart, TuneHeap bool
}

// trial is one run of a scenario, in a namespace of its own and on freshly started servers.
type trial struct {
	scenario
	*rig
	Namespace      string
	web, db        *machine
	shoppers, oltp load
	// logged holds the decisions that are already in the log.
	logged []v1alpha1.Decision

	mu   sync.Mutex
	peak resources.Size
}

// try boots the scenario's VMs, loads them and calls use. An OOM kill or a breach of the budget fails the trial.
func (r *rig) try(ctx context.Context, s scenario, use func(*trial) error) (err error) {
	r.trials++
	t := &trial{scenario: s, rig: r, Namespace: fmt.Sprint("trial-", r.trials)}
	log.Printf("Trial %d: %s", r.trials, s.Name)
	t.web = &machine{stop: r.shop.Tomcat.Stop, start: func(ctx context.Context, tuned map[string]string) error {
		return r.shop.startWeb(ctx, s.Image, tuned)
	}}
	t.db = &machine{stop: r.shop.Database.Stop, start: func(ctx context.Context, tuned map[string]string) error {
		return r.shop.startDatabase(ctx, s.Image, tuned)
	}}
	var webErr, dbErr error
	t.web.cgroup, webErr = r.cgroup.child(t.Namespace + "-web")
	t.db.cgroup, dbErr = r.cgroup.child(t.Namespace + "-db")
	defer func() { err = errors.Join(err, t.web.cgroup.remove(), t.db.cgroup.remove()) }()
	if err := errors.Join(webErr, dbErr); err != nil {
		return err
	}
	r.shop.Tomcat.Wrapper, r.shop.Database.Wrapper = t.web.cgroup.wrapper(), t.db.cgroup.wrapper()
	r.current.Store(t)
	defer func() { err = errors.Join(err, t.end(context.WithoutCancel(ctx)), t.checkLimits()) }()

	if err := t.create(ctx); err != nil {
		return err
	}
	t.shoppers.start(ctx, s.Users, thinkTime, r.shop.browse)
	t.oltp.start(ctx, oltpUsers, thinkTime, r.shop.restock)
	return use(t)
}

func (t *trial) machine(name string) *machine {
	if name == "web" {
		return t.web
	}
	return t.db
}

func (t *trial) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: t.Namespace, Name: name}
}

func (t *trial) create(ctx context.Context) error {
	login := func(name, password string) *corev1.Secret {
		return &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: t.Namespace, Name: name, Labels: map[string]string{v1alpha1.CredentialsLabel: "true"},
			},
			StringData: map[string]string{"username": servers.JMXUser, "password": password},
		}
	}
	for _, object := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.Namespace}},
		login("tomcat", t.shop.Tomcat.Password),
		login("mariadb", t.shop.DBPassword),
		&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, Name: "shop-jvm"},
			Data:       map[string]string{"jvm.options": fmt.Sprintf("-Xss512k -Xmx%dm\n", imageHeap>>20)},
		},
		standin.NewVM(t.Namespace, "web", t.VMSize),
		standin.NewVM(t.Namespace, "db", t.VMSize),
	} {
		if err := t.Client.Create(ctx, object); err != nil {
			return err
		}
	}
	return errors.Join(t.KubeVirt.WaitReady(ctx, t.key("web")), t.KubeVirt.WaitReady(ctx, t.key("db")))
}

// tune creates or updates the VMCluster and the AppTuning.
func (t *trial) tune(ctx context.Context) error {
	overheads := map[string]int{"web": systemMiB + 160, "db": systemMiB + 130}
	var manifests strings.Builder
	err := template.Must(template.New("").Parse(tuningYAML)).Execute(&manifests, struct {
		scenario
		Namespace             string
		Shop                  *shop
		Interval, Settle, SLO time.Duration
		Overheads             map[string]int
	}{t.scenario, t.Namespace, t.shop, interval, settle, slo, overheads})
	if err != nil {
		return err
	}
	return t.Apply(ctx, manifests.String(), "--namespace", t.Namespace)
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
		status, statusErr := t.Kubectl(ctx, "get", "cotuner", "--namespace", t.Namespace, "--output",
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
	return t.waitUntil(ctx, fmt.Sprint(count, " intervals"), patience+time.Duration(count)*interval,
		func(_ context.Context, intervals int64) bool {
			return intervals >= first+count
		})
}

func (t *trial) allocated() resources.Size {
	web, _ := t.web.state()
	db, _ := t.db.state()
	return web.Size.Plus(db.Size)
}

func (t *trial) notePeak() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.peak = t.peak.Max(t.allocated())
}

func (t *trial) checkLimits() error {
	webKills, webErr := t.web.cgroup.oomKills()
	dbKills, dbErr := t.db.cgroup.oomKills()
	err := errors.Join(webErr, dbErr)
	log.Printf("  OOM kills: %d. Peak allocation: %s of %s", webKills+dbKills, describe(t.peak), describe(t.Budget))
	if webKills+dbKills > 0 {
		err = errors.Join(err, fmt.Errorf(
			"%s: the kernel killed Tomcat %d times and MariaDB %d times for lack of memory", t.Name, webKills, dbKills))
	}
	if t.peak.Max(t.Budget) != t.Budget {
		err = errors.Join(err, fmt.Errorf("%s: the VMs took %s, which is over the budget", t.Name, describe(t.peak)))
	}
	return err
}

func describe(size resources.Size) string {
	return fmt.Sprintf("%d vCPU, %d MiB", size.CPU/1000, size.Memory)
}

func (t *trial) end(ctx context.Context) error {
	for _, users := range []*load{&t.shoppers, &t.oltp} {
		if err := users.stop(); err != nil {
			log.Printf("  %d requests failed, the last with: %v", users.tally().failed, err)
		}
	}
	var err error
	for _, kind := range []client.Object{&v1alpha1.AppTuning{}, &v1alpha1.VMCluster{}, &virtv1.VirtualMachine{}} {
		err = errors.Join(err, t.Client.DeleteAllOf(ctx, kind, client.InNamespace(t.Namespace)))
	}
	return errors.Join(err, t.Wait(ctx, "the guests to stop", patience, func(ctx context.Context) (bool, error) {
		var instances virtv1.VirtualMachineInstanceList
		err := t.Client.List(ctx, &instances, client.InNamespace(t.Namespace))
		return len(instances.Items) == 0 && len(t.KubeVirt.Guests()) == 0, err
	}))
}
