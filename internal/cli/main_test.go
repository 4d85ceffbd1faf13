package cli

import (
	"bytes"
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/lab"
	"cotuner.io/cotuner/test/standin"
	"cotuner.io/cotuner/test/workload"
)

const (
	samples  = "../../config/samples"
	patience = 3 * time.Minute
	// quick is the part of a spec that makes intervals short.
	quick = `"interval": "2s", "settle": "0s", "history": {"required": "0s"}`
)

// shared is the demo's shop under the real operator, in mode Recommend. The tests that need it start it.
var shared struct {
	once sync.Once
	lab  *lab.Lab
	err  error
}

func TestMain(m *testing.M) {
	code := m.Run()
	if shared.lab != nil {
		if err := shared.lab.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

func shop(t *testing.T) *lab.Lab {
	t.Helper()
	shared.once.Do(func() { shared.err = startShop() })
	must(t, shared.err)
	return shared.lab
}

func startShop() (err error) {
	ctx, stop := lab.Interruptible(context.Background())
	app := workload.New(workload.App{
		Namespace: "shop", Name: "storefront", Model: sim.NewShop(), VMs: []string{"shop-web", "shop-db"},
		ConfigMap: "shop-settings", Key: "tuned.properties",
	})
	app.SetLoad(300)
	exporter := httptest.NewServer(app.Handler())
	shared.lab, err = lab.Start(ctx, lab.Options{
		Prometheus: controlplane.PrometheusOptions{
			Targets: []string{exporter.Listener.Addr().String()}, ScrapeInterval: 400 * time.Millisecond,
		},
		KubeVirt: &standin.Options{}, ScrapeManager: true, Set: []string{"allowLocalTargets=true"},
	})
	if err != nil {
		stop()
		return err
	}
	l := shared.lab
	l.Defer(func() error { stop(); exporter.Close(); return nil })
	go app.Run(ctx, l.KubeVirt, l.Client)
	if _, err := l.Kubectl(ctx, "apply", "--kustomize=config/samples"); err != nil {
		return err
	}
	_, err = l.Kubectl(ctx, "patch", "vmcluster", "shop", "-n", "shop", "--type=merge", `--patch={"spec": {`+quick+`}}`)
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// outcome is what a command printed, on both streams, and how it ended.
type outcome struct {
	out, messages string
	err           error
}

func (o outcome) String() string { return o.out + o.messages }

func execute(t testing.TB, stdin string, args ...string) outcome {
	t.Helper()
	var out, messages bytes.Buffer
	root := New("test")
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&messages)
	err := root.ExecuteContext(t.Context())
	return outcome{out.String(), messages.String(), err}
}

// inShop runs a command against the shared cluster.
func inShop(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	return execute(t, stdin, append(args, "--kubeconfig", shop(t).Kubeconfig)...)
}

func (o outcome) lacks(texts ...string) string {
	for _, text := range texts {
		if !strings.Contains(o.String(), text) {
			return text
		}
	}
	return ""
}

func (o outcome) succeeds(t testing.TB, texts ...string) outcome {
	t.Helper()
	if missing := o.lacks(texts...); o.err != nil || missing != "" {
		t.Fatalf("want success and %q, got:\n%s", missing, o)
	}
	return o
}

func (o outcome) fails(t *testing.T, texts ...string) {
	t.Helper()
	if missing := o.lacks(texts...); o.err == nil || missing != "" {
		t.Fatalf("want failure and %q, got:\n%s", missing, o)
	}
}

// eventually repeats a command until it succeeds and prints the texts.
func eventually(t *testing.T, run func() outcome, texts ...string) (last outcome) {
	t.Helper()
	err := shop(t).Wait(t.Context(), "the command", patience, func(context.Context) (bool, error) {
		last = run()
		return last.err == nil && last.lacks(texts...) == "", nil
	})
	if err != nil {
		t.Fatalf("%v; want %q, got:\n%s", err, last.lacks(texts...), last)
	}
	return last
}

// populate makes a namespace with the objects in it.
func populate(t *testing.T, namespace string, objects ...client.Object) {
	t.Helper()
	l := shop(t)
	_, err := l.Kubectl(t.Context(), "create", "namespace", namespace)
	must(t, err)
	for _, object := range objects {
		must(t, l.Client.Create(t.Context(), object))
	}
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// sample is the shop's policy, after pairs of replacements.
func sample(t *testing.T, replacements ...string) string {
	t.Helper()
	text := readFile(t, filepath.Join(samples, "vmcluster.yaml")) + "---\n" +
		readFile(t, filepath.Join(samples, "apptuning.yaml"))
	for i := 0; i < len(replacements); i += 2 {
		if !strings.Contains(text, replacements[i]) {
			t.Fatalf("the samples lack %q", replacements[i])
		}
		text = strings.ReplaceAll(text, replacements[i], replacements[i+1])
	}
	return text
}

// quickly replaces the sample's mode with itself and a short interval.
var quickly = []string{
	"  mode: Recommend", "  interval: 2s\n  settle: 0s\n  history: {required: 0s}\n  mode: Recommend",
}
