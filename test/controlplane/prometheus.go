package controlplane

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/model"
)

// DefaultScrapeInterval gives a rate over one second four samples.
const DefaultScrapeInterval = 250 * time.Millisecond

const scrapeJob = "lab"

// The scrape timeout cannot exceed the interval, so on a loaded machine a scrape may be missed.
const prometheusConfig = `global:
  scrape_interval: %s
scrape_configs:
  - job_name: ` + scrapeJob + `
    honor_labels: true
    static_configs:
      - targets: %s
`

// PrometheusOptions configures StartPrometheus. The zero value scrapes nothing.
type PrometheusOptions struct {
	// Targets are host:port pairs that serve /metrics. Their own labels are kept.
	Targets []string
	// ScrapeInterval defaults to DefaultScrapeInterval.
	ScrapeInterval time.Duration
	// Backfill is in the server when it starts, as if scraped from the first target. It needs promtool.
	Backfill []Scrapes
	// RawBackfill writes more of the past as lines of OpenMetrics, which is far quicker than a collector.
	RawBackfill func(io.Writer)
	// Native runs a newer release that scrapes native histograms.
	Native bool
	// Flags are added to the command line, such as --web.config.file=...
	Flags []string
	// Scheme is "http" unless Flags turn TLS on.
	Scheme string
	// Client makes the readiness check, and so must hold the credentials that Flags demand.
	Client *http.Client
}

// firstTargetLabels are those that a scrape adds. With them, a live series carries on from its past.
func (o PrometheusOptions) firstTargetLabels() []*dto.LabelPair {
	labels := []*dto.LabelPair{{Name: new(model.JobLabel), Value: new(scrapeJob)}}
	if len(o.Targets) > 0 {
		labels = append(labels, &dto.LabelPair{Name: new(model.InstanceLabel), Value: &o.Targets[0]})
	}
	return labels
}

// Prometheus is a real Prometheus, or VictoriaMetrics, on loopback.
type Prometheus struct {
	// URL is the base address of its API.
	URL string

	dir     string
	process *Process
}

// StartPrometheus returns once the server answers queries. Poll for the first scrape.
// The server outlives ctx; end it with Stop.
func StartPrometheus(ctx context.Context, options PrometheusOptions) (*Prometheus, error) {
	dir, err := os.MkdirTemp("", "cotuner-prometheus-")
	if err != nil {
		return nil, err
	}
	p := &Prometheus{dir: dir}
	if err := p.start(ctx, options); err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

func (p *Prometheus) start(ctx context.Context, options PrometheusOptions) error {
	name := "prometheus"
	if options.Native {
		name = "prometheus-native"
		options.Flags = append([]string{"--enable-feature=native-histograms"}, options.Flags...)
	}
	program, toolErr := Tool(name)
	address, addressErr := ReserveAddress()
	targets, targetsErr := json.Marshal(options.Targets)
	interval := model.Duration(cmp.Or(options.ScrapeInterval, DefaultScrapeInterval))
	config := filepath.Join(p.dir, "prometheus.yaml")
	configErr := os.WriteFile(config, fmt.Appendf(nil, prometheusConfig, interval, targets), 0o600)
	err := errors.Join(toolErr, addressErr, targetsErr, configErr)
	if err != nil {
		return err
	}
	data := filepath.Join(p.dir, "data")
	if len(options.Backfill) > 0 || options.RawBackfill != nil {
		if err := backfill(ctx, data, options); err != nil {
			return err
		}
	}
	p.URL = cmp.Or(options.Scheme, "http") + "://" + address
	p.process, err = StartProcess(filepath.Join(p.dir, "prometheus.log"), program, append([]string{
		"--config.file=" + config,
		"--storage.tsdb.path=" + data,
		"--storage.tsdb.retention.time=" + keepAll,
		"--web.listen-address=" + address,
	}, options.Flags...)...)
	if err != nil {
		return err
	}
	return p.process.WaitReady(ctx, cmp.Or(options.Client, http.DefaultClient), p.URL+"/-/ready")
}

// Stop ends the server and removes its data. It may be called again.
func (p *Prometheus) Stop() error {
	if p.process != nil {
		p.process.Stop()
	}
	return os.RemoveAll(p.dir)
}
