package simulate

import (
	"context"
	"fmt"
	"strings"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/application/configfile"
	"cotuner.io/cotuner/internal/cli/preview"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/sim"
)

// world is the clock, the platform and the Prometheus of a simulation.
type world struct {
	cluster *policy.Cluster
	load    sim.Load
	now     time.Time
	files   *preview.Client
	entries map[string]*entry
	apps    []*app
	// readings answers each query for the window that ends now.
	readings map[string]float64
	notes    []string
	restarts int
}

func newWorld(ctx context.Context, cluster *policy.Cluster, options Options) (*world, error) {
	w := &world{cluster: cluster, load: options.Load, now: epoch, files: new(preview.Client), entries: map[string]*entry{}}
	w.note("The VMs and applications are queueing models, not yours: this shows how the policy behaves, not what you would save.")
	if cluster.Spec.Mode != v1alpha1.ModeAuto || cluster.Spec.Suspend {
		w.note("The policy was run in mode Auto.")
	}
	if cluster.Spec.Placement != nil {
		w.note("Hosts are not simulated, so spec.placement was left out.")
	}
	cluster.Spec.Mode, cluster.Spec.Suspend, cluster.Spec.Placement = v1alpha1.ModeAuto, false, nil
	for i := range cluster.Spec.VMs {
		vm := &cluster.Spec.VMs[i]
		vm.Usage = nil
		w.entries[vm.Name] = newEntry(*vm, options.Start)
	}
	for i := range cluster.Apps {
		if err := w.addApp(ctx, &cluster.Apps[i]); err != nil {
			return nil, err
		}
	}
	for _, vm := range cluster.Spec.VMs {
		if e := w.entries[vm.Name]; e.tenants == 0 {
			e.tenants++
			w.apps = append(w.apps, &app{tiers: []*tier{{entry: e}}})
		}
	}
	return w, w.advance(ctx, epoch)
}

func (w *world) note(format string, args ...any) {
	w.notes = append(w.notes, fmt.Sprintf(format, args...))
}

// addApp points an application's queries and parameters at the simulation.
func (w *world) addApp(ctx context.Context, given *policy.App) error {
	a := &app{name: given.Name}
	given.AppTuning = given.DeepCopy()
	for field, query := range map[string]*v1alpha1.WindowedQuery{
		responseTime: &given.Spec.Metrics.ResponseTime, throughput: &given.Spec.Metrics.Throughput,
		errorRatio: &given.Spec.Metrics.ErrorRatio, offeredLoad: &given.Spec.Metrics.OfferedLoad,
	} {
		if *query != "" {
			*query = v1alpha1.WindowedQuery(given.Name + field)
		}
	}
	tiers := map[string]*tier{}
	for _, name := range given.Spec.VMs {
		w.entries[name].tenants++
		tiers[name] = &tier{entry: w.entries[name]}
		a.tiers = append(a.tiers, tiers[name])
	}
	var kept []parameter.Parameter
	for i, p := range given.Parameters {
		if p.Unordered {
			w.note("The model does not know the choices of %s/%s, so it was left out.", given.Name, p.Name)
			continue
		}
		s := &setting{effect: effects[strings.ToLower(given.Spec.Parameters[i].Preset)]}
		if s.effect.name == "" {
			w.note("The model does not know %s/%s, so it affects only memory.", given.Name, p.Name)
		}
		// Every server reloads a file of its own, and shows the value in effect.
		onXen := tiers[p.VM].entry.Xen != nil
		p.File = parameter.File{
			ConfigMap: given.Name, Key: p.Name, Locators: []configfile.Locator{{Format: configfile.Format(v1alpha1.FormatValue)}},
			Own: true, AddIfMissing: true, ReadAtStart: p.File.ReadAtStart && !onXen,
		}
		p.Live, p.EffectiveValue = nil, given.Name+"/"+p.Name
		s.Parameter, s.value = p, p.Range.Floor(s.effect.usual*s.effect.unit)
		if err := w.session().WriteFile(ctx, p, s.value); err != nil {
			return err
		}
		tiers[p.VM].settings, kept = append(tiers[p.VM].settings, s), append(kept, p)
	}
	given.Parameters, w.apps = kept, append(w.apps, a)
	return nil
}

func (w *world) session() *application.Session {
	return &application.Session{Client: w.files, Namespace: w.cluster.Namespace}
}

// Now implements clock.PassiveClock.
func (w *world) Now() time.Time { return w.now }

// Since implements clock.PassiveClock.
func (w *world) Since(then time.Time) time.Duration { return w.now.Sub(then) }

// advance moves the clock on, lets the changes land that are due, and plays the applications.
func (w *world) advance(ctx context.Context, to time.Time) error {
	wholeWindow := to.Sub(w.now) >= w.cluster.Interval
	if to.After(w.now) {
		w.now = to
	}
	for _, e := range w.entries {
		e.land(w.now)
	}
	session := w.session()
	for _, a := range w.apps {
		for _, t := range a.tiers {
			for _, s := range t.settings {
				stored := session.ReadFile(ctx, s.Parameter)
				if stored.Fault != nil {
					return stored.Fault
				}
				if boots := t.entry.boots(); !s.NeedsRestart || boots != s.boots {
					s.value, s.boots = *stored.Value, boots
				}
			}
		}
	}
	w.play(wholeWindow)
	return nil
}
