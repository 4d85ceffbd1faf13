package main

import (
	"context"
	"fmt"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/test/workload"
)

// The objects of config/samples.
const (
	namespace   = "shop"
	clusterName = namespace
	appName     = "storefront"
	webVM, dbVM = "shop-web", "shop-db"
)

const (
	interval = 1500 * time.Millisecond
	settle   = 300 * time.Millisecond

	// stallTimeout is how long the operator may go without measuring, even on a very busy machine.
	stallTimeout = 2 * time.Minute

	jobIntervals = 4
)

// phaseLength says when a phase of the demo is over. It counts intervals, not time, so a slow machine does not fail.
type phaseLength struct {
	// usual ends a phase in which the SLO holds, if the tuner has not come to rest before.
	usual int
	// most is how many the tuner gets to reach the SLO.
	most int
}

var phaseLengths = map[v1alpha1.Strategy]phaseLength{
	v1alpha1.StrategyHybrid:    {usual: 12, most: 40},
	v1alpha1.StrategyPublished: {usual: 20, most: 100},
}

type demo struct {
	options
	tenant
	// columns hold the end of each phase.
	columns []column
}

func (d *demo) play(ctx context.Context) error {
	for _, phase := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"before", d.advise}, {"resized", d.resize}, {"in the job", d.runJob},
		{"twice the load", d.doubleLoad}, {"twice again", d.doubleLoad},
	} {
		if err := phase.play(ctx); err != nil {
			return fmt.Errorf("phase %q: %w", phase.title, err)
		}
		d.columns = append(d.columns, column{phase.title, d.last})
	}
	d.progress.say("No VM ran out of memory at any moment")
	return d.progress.table(d.columns)
}

// advise hands the untuned shop to the operator, and shows what it makes of the past.
func (d *demo) advise(ctx context.Context) error {
	d.progress.say("Applying config/samples with kubectl, in mode Recommend, under %d requests a second", usualLoad)
	d.shop.SetLoad(usualLoad)
	if _, err := d.lab.Kubectl(ctx, "apply", "--kustomize=config/samples"); err != nil {
		return err
	}
	if err := d.awaitBoot(ctx); err != nil {
		return err
	}
	spec := fmt.Sprintf(`{"interval": %q, "settle": %q, "strategy": %q, "seed": %d}`,
		interval, settle, d.strategy, d.seed)
	if err := d.patch(ctx, spec); err != nil {
		return err
	}
	if err := d.until(ctx, "a sample", snapshot.judged); err != nil {
		return err
	}
	if err := d.last.continuesPast(); err != nil {
		return err
	}
	need := d.last.truth.Tiers[dbTier].Memory + job.Memory
	d.always = func(s snapshot) error { return s.keepsMemory(need) }
	// The past is read in what is left of each interval, which is little on a busy machine.
	if err := d.until(ctx, "advice that saves", snapshot.advisesSaving); err != nil {
		return err
	}
	d.progress.advice(d.last)
	return nil
}

func (d *demo) resize(ctx context.Context) error {
	d.progress.say("Switching to mode Auto, with a restart window")
	const auto = `{"mode": "Auto", "restartWindow": {"schedule": "* * * * *", "duration": "1h"}}`
	if err := d.patch(ctx, auto); err != nil {
		return err
	}
	shrunk := func(s snapshot) bool { return isSaving(s.status("db").Current) }
	if err := d.within(ctx, phaseLengths[d.strategy].most, "a smaller database", shrunk); err != nil {
		return err
	}
	if err := d.tune(ctx); err != nil {
		return err
	}
	return d.checkWayBack(ctx)
}

func (d *demo) runJob(ctx context.Context) error {
	d.progress.say("The nightly job runs now, out of turn, with %.1f cores and %.0fMi", job.CPU/1000, job.Memory)
	d.shop.SetBackground(dbVM, job)
	defer d.shop.SetBackground(dbVM, workload.Background{})
	for range jobIntervals {
		if err := d.until(ctx, "a sample", snapshot.judged); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) doubleLoad(ctx context.Context) error {
	load := 2 * d.last.truth.Load
	d.progress.say("The load doubles in one step, to %.0f requests a second", load)
	d.shop.SetLoad(load)
	return d.tune(ctx)
}

func (d *demo) patch(ctx context.Context, spec string) error {
	_, err := d.lab.Kubectl(ctx, "patch", "vmcluster", clusterName, "--namespace", namespace, "--type=merge",
		`--patch={"spec": `+spec+`}`)
	return err
}

// tune watches the operator until it has brought the shop inside its SLO.
func (d *demo) tune(ctx context.Context) error {
	length := phaseLengths[d.strategy]
	var run streak
	passed := 0
	return d.within(ctx, length.most, "three in a row inside the SLO", func(s snapshot) bool {
		run.add(s)
		passed++
		return run.atRest() || run.holding() && passed >= length.usual
	})
}
