package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
)

//go:embed tuning.yaml
var tuningYAML string

const (
	shopInterval = 4 * time.Second
	shopSLO      = 100 * time.Millisecond
	thinkTime    = 200 * time.Millisecond
	oltpUsers    = 2
	imageHeap    = 64 << 20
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

// shopTrial is one run of a scenario.
type shopTrial struct {
	*trial
	scenario
	Shop           *shop
	web, db        *machine
	shoppers, oltp load
}

// try boots the scenario's VMs, loads them and calls use.
func (s *shop) try(ctx context.Context, plan scenario, use func(*shopTrial) error) error {
	t := &shopTrial{scenario: plan, Shop: s}
	t.web = &machine{stop: s.Tomcat.Stop, start: func(ctx context.Context, tuned map[string]string) error {
		s.Tomcat.Wrapper = t.web.cgroup.wrapper()
		return s.startWeb(ctx, plan.Image, tuned)
	}}
	t.db = &machine{stop: s.Database.Stop, start: func(ctx context.Context, tuned map[string]string) error {
		s.Database.Wrapper = t.db.cgroup.wrapper()
		return s.startDatabase(ctx, plan.Image, tuned)
	}}
	t.trial = &trial{
		rig: s.rig, name: plan.Name, interval: shopInterval, slo: shopSLO, budget: plan.Budget,
		machines: map[string]*machine{"web": t.web, "db": t.db}, clients: &t.shoppers,
	}
	objects := []client.Object{
		login("tomcat", s.Tomcat.Password),
		login("mariadb", s.DBPassword),
		&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: "shop-jvm"},
			Data:       map[string]string{"jvm.options": fmt.Sprintf("-Xss512k -Xmx%dm\n", imageHeap>>20)},
		},
	}
	return t.run(ctx, plan.VMSize, objects, func() error {
		t.shoppers.start(ctx, plan.Users, thinkTime, s.browse)
		t.oltp.start(ctx, oltpUsers, thinkTime, s.restock)
		defer t.stopLoad()
		return use(t)
	})
}

func (t *shopTrial) stopLoad() {
	for _, users := range []*load{&t.shoppers, &t.oltp} {
		if err := users.stop(); err != nil {
			log.Printf("  %d requests failed, the last with: %v", users.tally().failed, err)
		}
	}
}

// Overheads is the memory of each VM that no parameter accounts for, in MiB.
func (*shopTrial) Overheads() map[string]int {
	return map[string]int{"web": systemMiB + 160, "db": systemMiB + 130}
}

// tune creates or updates the VMCluster and the AppTuning.
func (t *shopTrial) tune(ctx context.Context) error {
	return applyPolicies(ctx, t.trial, tuningYAML, t)
}
