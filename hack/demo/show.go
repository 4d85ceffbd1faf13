package main

import (
	"context"
	"fmt"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
)

// reportPath is relative to the top of the checkout.
const reportPath = "bin/demo-report.html"

// show looks at the run as a user would.
func (d *demo) show(ctx context.Context) error {
	// Published makes no forecast, so it leaves those panels empty.
	if d.strategy == v1alpha1.StrategyHybrid {
		queries, err := d.lab.CheckDashboard(ctx, namespace, clusterName, time.Minute)
		if err != nil {
			return err
		}
		d.progress.say("All %d queries of the chart's Grafana dashboard return data", queries)
	}
	explanation, err := d.lab.CoTuner(ctx, "explain", "--namespace", namespace, clusterName)
	if err != nil {
		return err
	}
	d.progress.say("kubectl cotuner explain --namespace %s %s", namespace, clusterName)
	fmt.Fprintf(d.progress.out, "\n%s\n", explanation)
	_, err = d.lab.CoTuner(ctx, "report", "--namespace", namespace, clusterName, "--output-file", reportPath)
	if err != nil {
		return err
	}
	d.progress.say("Wrote the report %s; open it in a browser", reportPath)
	return nil
}
