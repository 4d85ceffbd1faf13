package soak

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"cotuner.io/cotuner/internal/sim"
)

const poolSize = 2

// application is a simulated one, with one parameter of which each unit takes a MiB. Its tenant's mutex guards it.
type application struct {
	// tuning is the name of its AppTuning, which can change.
	name, tuning string
	// entries are those of spec.vms, and begin with the one that the parameter is on.
	entries  []string
	machines []*machine
	// pooled marks one that runs on each member of a pool, and takes its parameter only at start.
	pooled bool

	model sim.Model
	load  sim.Load
	// surge multiplies the load.
	surge float64

	parameter   string
	readAtStart bool
	// bootValue is what a server starts with unless it reads stored.
	bootValue, stored int64

	down bool
	// doomed has the next restart end with every request failing, until that machine, the culprit, restarts again.
	doomed  bool
	culprit *machine

	// measured is the last tick at which its throughput was asked for, and met the last at which it kept its SLO.
	measured, met int
}

func (a *application) machineNames() []string {
	if !a.pooled {
		return a.entries
	}
	names := make([]string, poolSize)
	for i := range names {
		names[i] = fmt.Sprint(a.name, "-", i)
	}
	return names
}

// servers are the machines that have the parameter.
func (a *application) servers() []*machine {
	if a.pooled {
		return a.machines
	}
	return a.machines[:1]
}

// startsWith is the value that a server has after a crash or a boot.
func (a *application) startsWith() int64 {
	if a.readAtStart {
		return a.stored
	}
	return a.bootValue
}

func (a *application) up() bool {
	return !a.down && !slices.ContainsFunc(a.machines, func(m *machine) bool { return !m.runs() })
}

// evaluate plays the part of the application that a machine belongs to, and says which tier of it that is.
// Each member of a pool has the whole of the load.
func (a *application) evaluate(m *machine, interval int) (result sim.Result, tier int) {
	tiers := a.machines
	if a.pooled {
		tiers = []*machine{m}
	}
	input := sim.Input{Parameters: map[string]int64{a.parameter: tiers[0].value}, Load: a.surge * a.load(interval)}
	for _, tier := range tiers {
		input.VMs = append(input.VMs, tier.guest.Size)
	}
	return a.model.Evaluate(input), slices.Index(tiers, m)
}

// poisonOrCure follows a boot.
func (t *tenant) poisonOrCure(m *machine) {
	switch app := m.app; {
	case app.doomed:
		app.doomed, app.culprit = false, m
	case app.culprit == m:
		app.culprit = nil
		t.count(countWayBack)
	}
}

func (t *tenant) app(name string) *application {
	return t.apps[slices.IndexFunc(t.apps, func(app *application) bool { return app.name == name })]
}

// ServeHTTP is the live route of the applications that have one.
func (t *tenant) ServeHTTP(reply http.ResponseWriter, request *http.Request) {
	t.Lock()
	defer t.Unlock()
	app := t.app(strings.TrimPrefix(request.URL.Path, "/"))
	server, write := app.machines[0], request.Method == http.MethodPut
	up := server.runs() && !app.down
	out, back := t.fuse.admit(write, request.URL.Path)
	if out && up && write {
		body, _ := io.ReadAll(request.Body)
		server.value, _ = strconv.ParseInt(string(body), 10, 64)
		t.count(countParameters)
		t.checkServer(server)
	}
	if !up || !back {
		reply.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	fmt.Fprint(reply, server.value)
}
