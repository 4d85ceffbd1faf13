package world

import (
	"context"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
)

// effect ties a preset to a parameter of the models.
type effect struct {
	name     string
	database bool
	// unit is the model's in the tuner's, and usual what a server comes with.
	unit, usual int64
}

var effects = map[string]effect{
	"tomcat/maxthreads":             {sim.MaxThreads, false, 1, 200},
	"tomcat/sessiontimeout":         {sim.SessionTimeout, false, 60_000, 30},
	"mysql/innodb_buffer_pool_size": {sim.BufferPool, true, 1 << 20, 128},
	"mysql/key_buffer_size":         {sim.BufferPool, true, 1 << 20, 128},
	"mysql/max_heap_table_size":     {sim.HeapTable, true, 1 << 20, 16},
	"postgresql/work_mem":           {sim.HeapTable, true, 1 << 20, 4},
}

// app passes each request through one machine of each tier.
type app struct {
	// slo is nil for the work of a VM that no AppTuning lists.
	slo   *tuner.SLO
	tiers []*tier

	responseTime, throughput, errorRatio, offeredLoad *series
}

// tier is an application's part on one entry.
type tier struct {
	entry    *entry
	model    sim.Model
	settings []*setting
	// values and otherMemory are what the settings amount to: those that the model knows, and the rest.
	values      map[string]int64
	otherMemory float64
	// cache is the warm data at the start of the tick, and warmed that at its end. Nil is fully warm.
	cache, warmed *float64
}

func (w *World) newApp(name string, slo *tuner.SLO) *app {
	a := &app{
		slo:          slo,
		responseTime: w.newSeries(name + " responseTime"), throughput: w.newSeries(name + " throughput"),
		errorRatio: w.newSeries(name + " errorRatio"), offeredLoad: w.newSeries(name + " offeredLoad"),
	}
	w.apps = append(w.apps, a)
	return a
}

func (a *app) addTier(e *entry) *tier {
	t := &tier{entry: e}
	e.tiers, a.tiers = append(e.tiers, t), append(a.tiers, t)
	return t
}

// addUnwatchedApp gives a VM without an AppTuning the same load as the others.
func (w *World) addUnwatchedApp(e *entry) { w.newApp("VM "+e.Name, nil).addTier(e).chooseModel() }

// addApp points an application's queries and parameters at the simulation.
func (w *World) addApp(ctx context.Context, given *policy.App) error {
	a := w.newApp(given.Name, new(given.SLO))
	given.AppTuning = given.DeepCopy()
	metrics := &given.Spec.Metrics
	for query, answer := range map[*v1alpha1.WindowedQuery]*series{
		&metrics.ResponseTime: a.responseTime, &metrics.Throughput: a.throughput,
		&metrics.ErrorRatio: a.errorRatio, &metrics.OfferedLoad: a.offeredLoad,
	} {
		if *query != "" {
			*query = answer.query
		}
	}
	tiers := map[string]*tier{}
	for _, name := range given.Spec.VMs {
		tiers[name] = a.addTier(w.byName[name])
	}
	var kept []parameter.Parameter
	for i, p := range given.Parameters {
		if p.Unordered {
			w.note("The model does not know the choices of %s/%s, so it was left out.", given.Name, p.Name)
			continue
		}
		s := w.addSetting(given.Name, tiers[p.VM], p, effects[strings.ToLower(given.Spec.Parameters[i].Preset)])
		if err := w.session().WriteFile(ctx, s.Parameter, s.value); err != nil {
			return err
		}
		kept = append(kept, s.Parameter)
	}
	given.Parameters = kept
	for _, t := range a.tiers {
		t.sumSettings()
		t.chooseModel()
	}
	return nil
}

// addSetting gives a parameter a file of its own, which the server reloads, and a query for the value in effect.
func (w *World) addSetting(app string, t *tier, p parameter.Parameter, e effect) *setting {
	if e.name == "" {
		w.note("The model does not know %s/%s, so it affects only memory.", app, p.Name)
	}
	p = p.InOwnKey(app)
	p.File.ReadAtStart = p.File.ReadAtStart && t.entry.Xen == nil
	p.Live, p.EffectiveValue = nil, app+"/"+p.Name
	first, given := t.entry.guest.Values[p.Name]
	if !given {
		first = e.usual * e.unit
	}
	s := &setting{Parameter: p, effect: e, shown: w.newSeries(p.EffectiveValue)}
	s.take(p.Range.Floor(first))
	t.settings = append(t.settings, s)
	return s
}

func (t *tier) sumSettings() {
	t.values, t.otherMemory = map[string]int64{}, 0
	for _, s := range t.settings {
		if s.effect.name == "" {
			t.otherMemory += s.Memory(s.value)
		} else {
			t.values[s.effect.name] += s.value / s.effect.unit
		}
	}
}

// chooseModel makes the tier a database if it has a database's setting, and else a web server.
func (t *tier) chooseModel() {
	if given := t.entry.guest.Model; given != nil {
		t.model = given
		return
	}
	for _, s := range t.settings {
		if s.effect.database {
			t.model = sim.NewDatabase()
			return
		}
	}
	// A thread pool or sessions that the policy cannot tune are never what the server lacks.
	web := sim.NewShop()
	if _, tuned := t.values[sim.MaxThreads]; !tuned {
		web.KeepAlive = 0
	}
	if _, tuned := t.values[sim.SessionTimeout]; !tuned {
		web.SessionMemory /= 10
	}
	t.model = web
}
