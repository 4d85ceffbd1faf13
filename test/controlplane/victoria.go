package controlplane

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
)

// StartVictoriaMetrics returns a real single-node VictoriaMetrics, which scrapes nothing and takes Write.
// The server outlives ctx; end it with Stop.
func StartVictoriaMetrics(ctx context.Context) (*Prometheus, error) {
	program, toolErr := Tool("victoria-metrics")
	address, addressErr := ReserveAddress()
	if err := errors.Join(toolErr, addressErr); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "cotuner-victoria-")
	if err != nil {
		return nil, err
	}
	p := &Prometheus{URL: "http://" + address, dir: dir}
	p.process, err = StartProcess(filepath.Join(dir, "victoria.log"), program,
		"-storageDataPath="+filepath.Join(dir, "data"), "-httpListenAddr="+address, "-retentionPeriod=1y")
	if err == nil {
		err = p.process.WaitReady(ctx, http.DefaultClient, p.URL+"/health")
	}
	if err != nil {
		return nil, errors.Join(err, p.Stop())
	}
	return p, nil
}

// Flush has VictoriaMetrics show what it has been written, which otherwise takes it a few seconds.
func (p *Prometheus) Flush(ctx context.Context) error {
	return p.post(ctx, "/internal/force_flush", nil)
}
