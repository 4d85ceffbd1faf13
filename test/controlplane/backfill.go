package controlplane

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
)

// keepAll is longer than any past. As a block's length it matters too: promtool reads its whole input again for
// each block, and makes one for every two hours by default.
const keepAll = "20000h"

// Scrapes is the past of one collector, oldest first: each time with what a scrape would have found then.
type Scrapes = iter.Seq2[time.Time, prometheus.Collector]

// backfill stores the past as blocks in the folder data.
func backfill(ctx context.Context, data string, options PrometheusOptions) error {
	promtool, err := Tool("promtool")
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(data), "past-")
	if err != nil {
		return err
	}
	if err := errors.Join(writePasts(file, options), file.Close()); err != nil {
		return fmt.Errorf("write the past: %w", err)
	}
	output, err := exec.CommandContext(ctx, promtool, "tsdb", "create-blocks-from",
		"--max-block-duration="+keepAll, "openmetrics", file.Name(), data).CombinedOutput()
	if err != nil {
		return fmt.Errorf("import the past: %w\n%s", err, output)
	}
	return os.Remove(file.Name())
}

func writePasts(file io.Writer, options PrometheusOptions) error {
	out, labels := bufio.NewWriter(file), options.firstTargetLabels()
	for _, scrapes := range options.Backfill {
		for at, collector := range scrapes {
			if err := writeScrape(out, at, labels, collector); err != nil {
				return err
			}
		}
	}
	if options.RawBackfill != nil {
		options.RawBackfill(out)
	}
	_, err := expfmt.FinalizeOpenMetrics(out)
	return errors.Join(err, out.Flush())
}

func writeScrape(out io.Writer, at time.Time, labels []*dto.LabelPair, collector prometheus.Collector) error {
	// Prometheus would refuse every live sample until then.
	if at.After(time.Now()) {
		return fmt.Errorf("%s is in the future", at)
	}
	registry := prometheus.NewRegistry()
	if err := registry.Register(collector); err != nil {
		return err
	}
	families, err := registry.Gather()
	if err != nil {
		return err
	}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			metric.Label = slices.Concat(metric.GetLabel(), labels)
			metric.TimestampMs = new(at.UnixMilli())
		}
		if _, err := expfmt.MetricFamilyToOpenMetrics(out, family); err != nil {
			return err
		}
	}
	return nil
}
