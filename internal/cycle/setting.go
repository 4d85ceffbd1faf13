package cycle

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
)

// app is one AppTuning as it was found.
type app struct {
	policy.App

	session  *application.Session
	state    *record.App
	groups   []*group
	settings []*setting
}

// blocked says why the application cannot be tuned at all, or is nil.
func (a *app) blocked() *fault.Fault {
	for _, g := range a.groups {
		if g.fault != nil && a.Fault == nil {
			return g.fault.About("VM " + g.Name)
		}
	}
	return a.Fault
}

// unverified says why a sample taken now would be of an unknown configuration, or is nil.
func (a *app) unverified() *fault.Fault {
	why := a.blocked()
	for _, g := range a.groups {
		why = cmp.Or(why, g.unsteady())
	}
	for _, s := range a.settings {
		why = cmp.Or(why, s.unverified().About(s.Name))
	}
	return why
}

// fingerprint changes with anything that spoils a sample. It is empty while the configuration is not verified.
func (a *app) fingerprint() string {
	if a.unverified() != nil {
		return ""
	}
	var parts []string
	for _, g := range a.groups {
		parts = append(parts, g.fingerprint())
	}
	for _, s := range a.settings {
		parts = append(parts, s.group.each(func(m platform.Machine) string {
			return strconv.FormatInt(s.running[m.Name].Value, 10)
		}))
	}
	return strings.Join(parts, "|")
}

// setting is one parameter as it was found.
type setting struct {
	parameter.Parameter

	app   *app
	group *group
	state *record.Parameter

	stored application.Stored
	// running lacks the machines whose value is unknown; serverFault says why.
	running     map[string]application.Running
	serverFault *fault.Fault
}

func (s *setting) key() string { return s.app.Name + "/" + s.Name }

// value is what the tuner is told. A server that lost its tuned value is about to get it again.
func (s *setting) value() *int64 {
	if s.state.Tuned != nil && s.SetLive() {
		return s.state.Tuned
	}
	return s.state.Running
}

// spread is the lowest and the highest value in effect, of which at least one must be known.
func (s *setting) spread() (lowest, highest int64) {
	lowest, highest = math.MaxInt64, math.MinInt64
	for _, running := range s.running {
		lowest, highest = min(lowest, running.Value), max(highest, running.Value)
	}
	return lowest, highest
}

// runs reports whether every machine is known to have value in effect.
func (s *setting) runs(value int64) bool { return s.serverFault == nil && !s.strays(value) }

// strays reports whether some machine is known not to have value in effect.
func (s *setting) strays(value int64) bool {
	for _, running := range s.running {
		if running != (application.Running{Value: value}) {
			return true
		}
	}
	return false
}

// lost reports whether a server has dropped its tuned value, as it does when it restarts.
func (s *setting) lost() bool { return s.state.Tuned != nil && s.SetLive() && s.strays(*s.state.Tuned) }

// lagging reports whether there is something to write to bring back the tuned value.
func (s *setting) lagging() bool {
	return s.lost() || s.state.Tuned != nil && s.stored.Fault == nil && !s.stored.Has(*s.state.Tuned)
}

func (s *setting) unverified() *fault.Fault {
	switch {
	case s.serverFault != nil:
		return s.serverFault
	case s.state.Tuned != nil && s.strays(*s.value()):
		return fault.New("ValueNotInEffect", "%s is not in effect on every replica", s.Scale.Display(*s.value()))
	}
	return nil
}

// readAtStart reports whether a starting server takes its value from the ConfigMap.
func (s *setting) readAtStart() bool {
	return s.File.ReadAtStart && len(s.group.machines) > 0 && s.group.machines[0].ReadsConfigMaps
}

// unwritable says why no new value could be put into effect, or is nil. A server that is merely
// down is not counted, as an undo must still reach its file.
func (s *setting) unwritable() *fault.Fault {
	switch {
	case s.stored.Fault != nil:
		return s.stored.Fault
	case s.serverFault != nil && !transient(s.serverFault):
		return s.serverFault
	case len(s.group.machines) > 0 && !s.SetLive() && !s.group.machines[0].ReadsConfigMaps:
		return fault.New("NoRoute", "no ConfigMap reaches this guest, so only a live route that needs no restart can tune it")
	case s.NeedsRestart && !s.File.ReadAtStart:
		return fault.New("NoRoute", "a changed ConfigMap alone tunes nothing; add a live route, an effectiveValue query "+
			"if the application reloads the file, or configMap.readAtStart if the guest reads it at start")
	}
	return nil
}

// managed says which GitOps tool would revert a new value, or is nil.
func (s *setting) managed() *fault.Fault {
	if s.File.IgnoredByGitOps {
		return nil
	}
	return s.stored.Shared.Managed("configMap.ignoredByGitOps")
}

func transient(f *fault.Fault) bool {
	return f.Reason == fault.ServerUnreachable || f.Reason == fault.Applying || f.Reason == fault.EffectiveValueUnknown
}

// takeBack gives up a change that was not confirmed, so that the old value is written again.
func takeBack(state *record.Parameter, change record.Change) {
	if !change.Returns {
		state.Tuned, state.Former = &change.From, nil
	}
}
