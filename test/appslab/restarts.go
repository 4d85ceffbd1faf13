package main

import (
	"context"
	"errors"
	"log"
	"regexp"
	"strconv"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/test/appslab/servers"
)

// running asks the servers for their settings.
func (t *shopTrial) running(ctx context.Context) (s settings, err error) {
	threads, err := live.Connector{AllowLocal: true}.Route(v1alpha1.LiveRoute{
		Tomcat: &v1alpha1.HTTPServer{Server: v1alpha1.Server{Port: t.Shop.Tomcat.AdminPort}},
		MBean:  &v1alpha1.MBean{Attribute: "maxThreads"},
	}, servers.Host, live.Credentials{Username: servers.JMXUser, Password: t.Shop.Tomcat.Password})
	if err != nil {
		return s, err
	}
	text, err := threads.Read(ctx)
	if err != nil {
		return s, err
	}
	s.Threads, err = strconv.Atoi(text)
	return s, errors.Join(err, t.Shop.Database.Root.QueryRowContext(ctx,
		"SELECT @@GLOBAL.innodb_buffer_pool_size DIV 1048576").Scan(&s.PoolMiB))
}

// stored returns the number that follows prefix in a key of the ConfigMaps, or 0.
func (t *shopTrial) stored(ctx context.Context, key, prefix string) int {
	tuned, _ := t.tuned(ctx)
	match := regexp.MustCompile(prefix + `[ =]*([0-9]+)`).FindStringSubmatch(tuned[key])
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(match[1])
	return number
}

func (t *shopTrial) runsStoredSettings(ctx context.Context, _ int64) bool {
	running, err := t.running(ctx)
	// A setting that was never changed need not be stored.
	return err == nil && running == settings{
		Threads: max(t.Image.Threads, t.stored(ctx, "tuned.properties", "maxThreads")),
		PoolMiB: max(t.Image.PoolMiB, t.stored(ctx, "tuned.cnf", "innodb_buffer_pool_size")>>20),
	}
}

// checkRestartedServers starts both servers again without their tuned values, inside VMs that keep running.
// Only the operator's reading back can notice that.
func (t *shopTrial) checkRestartedServers(ctx context.Context) error {
	log.Print("Restarting both servers with their images' settings")
	tuned, err := t.tuned(ctx)
	if err != nil {
		return err
	}
	if t.stored(ctx, "tuned.properties", "maxThreads") <= t.Image.Threads {
		return errors.New("the ConfigMap holds no tuned value for a restart to lose")
	}
	untuned := map[string]string{"jvm.options": tuned["jvm.options"]}
	if err := errors.Join(t.db.restartServer(ctx, untuned), t.web.restartServer(ctx, untuned)); err != nil {
		return err
	}
	const restored = "the servers to get their tuned values again"
	if err := t.waitUntil(ctx, restored, patience, t.runsStoredSettings); err != nil {
		return err
	}
	log.Print("Met: ", "both servers run with the ConfigMap's values again")
	return nil
}

// checkRestartWindow adds a heap parameter whose bounds lie above the running value.
func (t *shopTrial) checkRestartWindow(ctx context.Context) error {
	log.Print("Adding the JVM heap, with no restart window")
	_, bootsBefore := t.web.state()
	t.TuneHeap = true
	if err := errors.Join(t.tune(ctx), t.runIntervals(ctx, 2)); err != nil {
		return err
	}
	if _, boots := t.web.state(); boots != bootsBefore {
		return errors.New("MISSED: the web VM was restarted outside a window")
	}

	log.Print("Opening a restart window")
	t.MayRestart = true
	if err := t.tune(ctx); err != nil {
		return err
	}
	heapMiB := 0
	const awaited = "Tomcat to run with the ConfigMap's heap"
	err := t.waitUntil(ctx, awaited, patience, func(ctx context.Context, intervals int64) bool {
		heapMiB = t.stored(ctx, "jvm.options", "-Xmx")
		running, _ := t.Shop.get(ctx, "/heap")
		return heapMiB<<20 != imageHeap && running == strconv.Itoa(heapMiB<<20) &&
			t.runsStoredSettings(ctx, intervals)
	})
	if err != nil {
		return err
	}
	log.Printf("Met: Tomcat was restarted in the window, and its heap went from %d to %d MiB", imageHeap>>20, heapMiB)
	return nil
}
