package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/test/lab"
)

// figures are what the manager's own metrics show over some intervals.
type figures struct {
	peakMiB, meanMiB, cores float64
	steps, onTime, met      float64
	writes                  int
}

func (f figures) String() string {
	return fmt.Sprintf("peak %.0f MiB, mean %.0f MiB, %.3f cores, %.1f%% of %.0f steps within 1 s, %d targets written",
		f.peakMiB, f.meanMiB, f.cores, 100*f.onTime/f.steps, f.steps, f.writes)
}

func measure(ctx context.Context, l *lab.Lab, span time.Duration, withApps bool) (f figures, err error) {
	before, err := targetVersions(ctx, l.Client)
	if err != nil {
		return f, err
	}
	if err := pause(ctx, l, span); err != nil {
		return f, err
	}
	after, err := targetVersions(ctx, l.Client)
	if err != nil {
		return f, err
	}
	for target, version := range after {
		if before[target] != version {
			f.writes++
		}
	}
	// Decisions come in bursts, which increase() would extrapolate from.
	risen := func(counter string) string { return counter + " - " + counter + " offset %[1]s" }
	for into, query := range map[*float64]string{
		&f.peakMiB: `max_over_time(process_resident_memory_bytes[%s]) / 2^20`,
		&f.meanMiB: `avg_over_time(process_resident_memory_bytes[%s]) / 2^20`,
		&f.cores:   `rate(process_cpu_seconds_total[%s])`,
		&f.steps:   risen(`cotuner_interval_lateness_seconds_count`),
		&f.onTime:  risen(`cotuner_interval_lateness_seconds_bucket{le=~"1|1.0"}`),
		&f.met:     `avg(last_over_time(cotuner_app_slo_met[%s]))`,
	} {
		if into == &f.met && !withApps {
			continue
		}
		if *into, err = number(ctx, l, fmt.Sprintf(query, model.Duration(span))); err != nil {
			return f, err
		}
	}
	return f, nil
}

func number(ctx context.Context, l *lab.Lab, query string) (float64, error) {
	prometheus, err := api.NewClient(api.Config{Address: l.PrometheusURL})
	if err != nil {
		return 0, err
	}
	answer, _, _, err := promv1.NewAPI(prometheus).Query(ctx, query, time.Now())
	if err != nil {
		return 0, fmt.Errorf("%s: %w", query, err)
	}
	vector, _ := answer.(model.Vector)
	if len(vector) != 1 {
		return 0, fmt.Errorf("%s gave %d numbers, not one", query, len(vector))
	}
	return float64(vector[0].Value), nil
}

// targetVersions changes with any write to a VM's spec or to a tenant's settings.
func targetVersions(ctx context.Context, c client.Client) (map[client.ObjectKey]string, error) {
	var vms virtv1.VirtualMachineList
	var settings corev1.ConfigMapList
	err := errors.Join(c.List(ctx, &vms), c.List(ctx, &settings, client.MatchingFields{"metadata.name": "settings"}))
	versions := map[client.ObjectKey]string{}
	for i := range vms.Items {
		versions[client.ObjectKeyFromObject(&vms.Items[i])] = fmt.Sprint(vms.Items[i].Generation)
	}
	for i := range settings.Items {
		versions[client.ObjectKeyFromObject(&settings.Items[i])] = settings.Items[i].ResourceVersion
	}
	return versions, err
}

// pause lets time pass, unless the manager dies.
func pause(ctx context.Context, l *lab.Lab, span time.Duration) error {
	end := time.Now().Add(span)
	return l.Wait(ctx, "time to pass", 2*span,
		func(context.Context) (bool, error) { return time.Now().After(end), nil })
}
