package prometheus

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/test/controlplane"
)

// secret stands for what no error may quote.
const secret = "hunter2"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// load makes a source from the fields of a flow mapping. Files are relative to dir.
func load(t *testing.T, dir, fields string) *Source {
	t.Helper()
	sources, err := LoadSources(writeFile(t, dir, "sources.yaml", "sources: {main: {"+fields+"}}"))
	must(t, err)
	source, err := sources.Get("main")
	must(t, err)
	return source
}

func connect(t *testing.T, url string) *Source {
	t.Helper()
	return load(t, t.TempDir(), "timeout: 2m, url: '"+url+"'")
}

func startPrometheus(t *testing.T, options controlplane.PrometheusOptions) string {
	t.Helper()
	server, err := controlplane.StartPrometheus(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	return server.URL
}

func wantFault(t *testing.T, err error, kind fault.Reason, says string) {
	t.Helper()
	problem, ok := errors.AsType[*fault.Fault](err)
	if !ok || problem.Reason != kind || !strings.Contains(problem.Message, says) ||
		strings.Contains(problem.Message, secret) {
		t.Errorf("got %s: %v; want %s that says %q and quotes nothing", fault.ReasonOf(err), err, kind, says)
	}
}

func askOne(t *testing.T, source *Source) error {
	t.Helper()
	value, err := source.Value(t.Context(), Query{Text: "vector(1)"}, time.Now())
	if err == nil && value != 1 {
		t.Errorf("got %g; want 1", value)
	}
	return err
}
