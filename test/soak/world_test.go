package soak

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
)

// application is a simulated one, with one live parameter of which each unit takes a MiB.
type application struct {
	name, parameter string
	// vms begins with the one that the parameter is on.
	vms       []string
	model     sim.Model
	load      sim.Load
	bootValue int64

	value int64
	boot  types.UID
	down  bool
}

// world is a tenant's applications and Prometheus.
type world struct {
	sync.Mutex

	apps     []*application
	fuse     *fuse
	interval int
	// broken is what every query that contains brokenQuery gives.
	broken      fault.Reason
	brokenQuery string
}

// start gives a server the value that it has after a crash or a boot.
func (t *tenant) start(app *application) {
	if app.value = app.bootValue; t.readsAtStart {
		app.value = t.stored[app.parameter]
	}
}

// follow reports whether an application answers, and restarts it if its guest has.
func (t *tenant) follow(app *application) (sizes []resources.Size, up bool) {
	up = !app.down
	for i, name := range app.vms {
		guest, runs := t.kubeVirt.Guest(t.key(name))
		if i == 0 && runs && guest.Boot != app.boot {
			app.boot = guest.Boot
			t.start(app)
		}
		sizes, up = append(sizes, guest.Size), up && runs
	}
	return sizes, up
}

// ServeHTTP is the hook of both applications.
func (t *tenant) ServeHTTP(reply http.ResponseWriter, request *http.Request) {
	t.Lock()
	defer t.Unlock()
	app := t.app(strings.TrimPrefix(request.URL.Path, "/"))
	_, up := t.follow(app)
	out, back := t.fuse.admit(request.Method == http.MethodPut, request.URL.Path)
	if out && up && request.Method == http.MethodPut {
		body, _ := io.ReadAll(request.Body)
		app.value, _ = strconv.ParseInt(string(body), 10, 64)
		t.count(countParameters)
		if guest, _ := t.kubeVirt.Guest(t.key(app.vms[0])); app.value+tuner.DefaultMemoryOverhead > guest.Size.Memory {
			t.t.Errorf("%s was set to %d in a guest of %d MiB", app.parameter, app.value, guest.Size.Memory)
		}
	}
	if !up || !back {
		reply.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	fmt.Fprint(reply, app.value)
}

func (t *tenant) app(name string) *application {
	for _, app := range t.apps {
		if app.name == name || strings.HasPrefix(name, app.name+"-") {
			return app
		}
	}
	panic("no application " + name)
}

// Value answers the tenant's queries, which are "<application> <figure> $window" or KubeVirt's own.
func (t *tenant) Value(_ context.Context, query prometheus.Query, _ time.Time) (float64, error) {
	t.Lock()
	defer t.Unlock()
	if t.broken != "" && strings.Contains(query.Text, t.brokenQuery) {
		return 0, &fault.Fault{Reason: t.broken, Message: "injected"}
	}
	if strings.Contains(query.Text, "unused_bytes") {
		return 0, &fault.Fault{Reason: fault.Empty, Message: "the guest reports no cache"}
	}
	name, figure, _ := strings.Cut(strings.TrimSuffix(query.Text, " $window"), " ")
	if query.VM != "" {
		name = query.VM
	}
	app := t.app(name)
	sizes, up := t.follow(app)
	if !up {
		return 0, &fault.Fault{Reason: fault.Empty, Message: "it is down"}
	}
	result := app.model.Evaluate(sim.Input{VMs: sizes, Parameters: map[string]int64{app.parameter: app.value}, Load: app.load(t.interval)})
	for tier, vm := range app.vms {
		if cpu, memory := result.Tiers[tier].Utilization(sizes[tier]); vm == query.VM && strings.Contains(query.Text, "vcpu") {
			return cpu, nil
		} else if vm == query.VM {
			return memory, nil
		}
	}
	noise := math.Exp(0.04 * t.noise.NormFloat64())
	return map[string]float64{"time": result.ResponseTime * noise, "rate": result.Throughput, "errors": result.ErrorRatio}[figure], nil
}

// Range finds no past, and fails as the present queries do.
func (t *tenant) Range(_ context.Context, query prometheus.Query, steps prometheus.Steps) ([]float64, error) {
	t.Lock()
	defer t.Unlock()
	if t.broken != "" && strings.Contains(query.Text, t.brokenQuery) {
		return nil, &fault.Fault{Reason: t.broken, Message: "injected"}
	}
	return steps.Unknown(), nil
}
