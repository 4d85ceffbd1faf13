package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
)

// The objects of config/samples.
const (
	namespace   = "shop"
	clusterName = namespace
	appName     = "storefront"
)

const (
	interval = 1500 * time.Millisecond
	settle   = 300 * time.Millisecond

	// The loads, in requests per second.
	usualLoad, peakLoad = 300, 650

	// stallTimeout is how long the operator may go without measuring, even on a very busy machine.
	stallTimeout = 2 * time.Minute
)

// pace says when a phase of the demo is over.
type pace struct {
	// slot is the time for each phase, the first one's counting from the launch. A phase ends sooner if the
	// tuner comes to rest, and later only while the SLO does not hold.
	slot time.Duration
	// intervals is how many the tuner gets to reach the SLO. It is no time, so a slow machine does not fail.
	intervals int
}

var paces = map[v1alpha1.Strategy]pace{
	v1alpha1.StrategyHybrid:    {slot: 42 * time.Second, intervals: 40},
	v1alpha1.StrategyPublished: {slot: 75 * time.Second, intervals: 100},
}

type demo struct {
	options
	site
}

func (d *demo) play(ctx context.Context) error {
	d.progress.say("Applying config/samples with kubectl, in mode Recommend, under %d requests a second", usualLoad)
	d.shop.SetLoad(usualLoad)
	before, err := d.begin(ctx)
	if err != nil {
		return err
	}
	columns := []column{{"before", before}}

	d.progress.say("Switching to mode Auto")
	if err := d.patch(ctx, `{"mode": "Auto", "restartWindow": {"schedule": "* * * * *", "duration": "1h"}}`); err != nil {
		return err
	}
	err = d.tune(ctx, 1)
	columns = append(columns, column{"after", d.last})
	if err == nil {
		d.progress.say("The load rises to %d requests a second", peakLoad)
		d.shop.SetLoad(peakLoad)
		err = d.tune(ctx, 2)
		columns = append(columns, column{"after the load rose", d.last})
	}
	return errors.Join(err, d.progress.table(columns))
}

// begin returns the first measurement of the untuned shop.
func (d *demo) begin(ctx context.Context) (snapshot, error) {
	if _, err := d.lab.Kubectl(ctx, "apply", "--kustomize=config/samples"); err != nil {
		return snapshot{}, err
	}
	if err := d.awaitBoot(ctx); err != nil {
		return snapshot{}, err
	}
	spec := fmt.Sprintf(`{"interval": %q, "settle": %q, "strategy": %q, "seed": %d}`, interval, settle, d.strategy, d.seed)
	if err := d.patch(ctx, spec); err != nil {
		return snapshot{}, err
	}
	err := d.until(ctx, "a sample", snapshot.judged)
	return d.last, err
}

func (d *demo) patch(ctx context.Context, spec string) error {
	_, err := d.lab.Kubectl(ctx, "patch", "vmcluster", clusterName, "--namespace", namespace, "--type=merge", `--patch={"spec": `+spec+`}`)
	return err
}

// tune watches the operator until it has brought the shop inside its SLO.
func (d *demo) tune(ctx context.Context, phase int) error {
	pace := paces[d.strategy]
	end := d.progress.start.Add(time.Duration(phase) * pace.slot)
	var run streak
	for range pace.intervals {
		if err := d.nextInterval(ctx); err != nil {
			return err
		}
		run.add(d.last)
		if run.atRest() || run.holding() && time.Now().After(end) {
			return nil
		}
	}
	if run.holding() {
		return nil
	}
	return fmt.Errorf("the SLO was not reached in %d intervals:\n%s", pace.intervals, d.last.conditions())
}
