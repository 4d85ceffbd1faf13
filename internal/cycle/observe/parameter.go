package observe

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Parameter is one parameter as its file and its servers have it.
type Parameter struct {
	parameter.Parameter

	App *App
	// On is the VM whose guests have the servers.
	On    *VM
	State *record.Parameter

	Stored application.Stored
	// Running lacks the machines whose value is unknown; ServerFault says why.
	Running     map[string]application.Running
	ServerFault *fault.Fault
}

func (p *Parameter) readServers(ctx context.Context) {
	p.Running, p.ServerFault = map[string]application.Running{}, p.On.Fault
	for _, m := range p.On.Machines {
		running, problem := p.readServer(ctx, m)
		// A Redis replica that holds more than its limit stays so until it gets the tuned one back.
		tooLow := running.Value > 0 && running.Value < ptr.Deref(p.State.Tuned, 0)
		if problem == nil || problem.Reason == fault.Applying && tooLow {
			p.Running[m.Name] = running
		}
		p.ServerFault = cmp.Or(p.ServerFault, problem)
	}
	if p.On.Fault == nil {
		maps.DeleteFunc(p.State.Started, func(name string, _ record.Started) bool {
			_, found := p.Running[name]
			return !found
		})
	}
	if len(p.Running) == 0 {
		return
	}
	// A value that is there at first sight, or comes of itself, is one that the server can start with.
	_, highest := p.Spread()
	ours := p.Operation() != nil || ptr.Equal(p.State.Running, &highest) || ptr.Equal(p.State.Tuned, &highest)
	if p.State.Running == nil || !ours {
		p.State.BootValue = max(p.State.BootValue, highest)
	}
	p.State.Running = &highest
}

func (p *Parameter) readServer(ctx context.Context, m platform.Machine) (application.Running, *fault.Fault) {
	if p.ReadBack() {
		return p.App.Session.ReadServer(ctx, p.Parameter, m, p.App.Group.Now)
	}
	started, found := p.State.Started[m.Name]
	if !found || started.Boot != m.Boot {
		if p.Stored.Value == nil {
			return application.Running{}, cmp.Or(p.Stored.Fault, fault.New("ValueUnknown",
				"%s has no value for the setting and nothing reads it back; "+
					"write its present value there, or add a live route", p.File))
		}
		started = record.Started{Boot: m.Boot, Value: *p.Stored.Value}
		tuner.Put(&p.State.Started, m.Name, started)
	}
	return application.Running{Value: started.Value}, nil
}

// Key names the parameter in decisions.
func (p *Parameter) Key() string { return p.App.Name + "/" + p.Name }

// Target names the parameter in operations.
func (p *Parameter) Target() record.Target {
	return record.Target{VM: p.VM, App: p.App.Name, Parameter: p.Name}
}

// Operation is the change that the parameter waits for, or nil.
func (p *Parameter) Operation() *record.Operation {
	operations := p.App.Group.Record.Operations
	if i := slices.IndexFunc(operations, func(op *record.Operation) bool { return op.Target == p.Target() }); i >= 0 {
		return operations[i]
	}
	return nil
}

// Value is what the tuner is told, or nil. A server that lost its tuned value is about to get it again.
func (p *Parameter) Value() *int64 {
	switch op := p.Operation(); {
	case !p.SetLive() || p.State.Tuned == nil:
		return p.State.Running
	case op != nil:
		return &op.From.Parameter
	}
	return p.State.Tuned
}

// Spread is the lowest and the highest value in effect, of which at least one must be known.
func (p *Parameter) Spread() (lowest, highest int64) {
	lowest, highest = math.MaxInt64, math.MinInt64
	for _, running := range p.Running {
		lowest, highest = min(lowest, running.Value), max(highest, running.Value)
	}
	return lowest, highest
}

// HalfRestarted reports whether machines run different values of a parameter that only a restart changes.
func (p *Parameter) HalfRestarted() bool {
	lowest, highest := p.Spread()
	return p.NeedsRestart && lowest < highest
}

// Runs reports whether every machine is known to have value in effect.
func (p *Parameter) Runs(value int64) bool { return p.ServerFault == nil && !p.strays(value) }

// RunsSomewhere reports whether some machine is known to have value in effect.
func (p *Parameter) RunsSomewhere(value int64) bool {
	return slices.Contains(slices.Collect(maps.Values(p.Running)), application.Running{Value: value})
}

// strays reports whether some machine is known not to have value in effect.
func (p *Parameter) strays(value int64) bool {
	for _, running := range p.Running {
		if running != (application.Running{Value: value}) {
			return true
		}
	}
	return false
}

// Lost reports whether a server has dropped its tuned value, as it does when it restarts.
func (p *Parameter) Lost() bool {
	return p.State.Tuned != nil && p.SetLive() && p.Operation() == nil && p.strays(*p.State.Tuned)
}

// Lagging reports whether there is something to write to bring back the tuned value, and no operation for it.
func (p *Parameter) Lagging() bool {
	tuned := p.State.Tuned
	return p.Lost() || tuned != nil && p.Operation() == nil && p.Stored.Fault == nil && !p.Stored.Has(*tuned)
}

func (p *Parameter) unverified() *fault.Fault {
	if value := p.Value(); p.ServerFault == nil && p.State.Tuned != nil && value != nil && p.strays(*value) {
		return fault.New("ValueNotInEffect", "%s is not in effect on every replica", p.Scale.Display(*value))
	}
	return p.ServerFault
}

// ReadAtStart reports whether a starting server takes its value from the ConfigMap.
func (p *Parameter) ReadAtStart() bool {
	return p.File.ReadAtStart && len(p.On.Machines) > 0 && p.On.Machines[0].ReadsConfigMaps
}

// Unwritable says why no new value could be put into effect, or is nil. A server that is merely
// down is not counted, as an undo must still reach its file.
func (p *Parameter) Unwritable() *fault.Fault {
	switch {
	case p.Stored.Fault != nil:
		return p.Stored.Fault
	case p.ServerFault != nil && !Transient(p.ServerFault) && p.ServerFault != p.On.Fault:
		return p.ServerFault
	case len(p.On.Machines) > 0 && !p.SetLive() && !p.On.Machines[0].ReadsConfigMaps:
		return fault.New("NoRoute",
			"no ConfigMap reaches this guest, so only a live route that needs no restart can tune it")
	case p.NeedsRestart && !p.File.ReadAtStart:
		return fault.New("NoRoute", "a changed ConfigMap alone tunes nothing; add a live route, an effectiveValue "+
			"query if the application reloads the file, or configMap.readAtStart if the guest reads it at start")
	}
	return nil
}

// Held says why the parameter is not changed, or is nil.
func (p *Parameter) Held() *fault.Fault { return p.heldBy(p.State.Hold.Active(p.App.Group.Now)) }

// Barred is Held without the parameter's own hold.
func (p *Parameter) Barred() *fault.Fault { return p.heldBy(nil) }

func (p *Parameter) heldBy(hold *fault.Fault) *fault.Fault {
	why := cmp.Or(p.On.Fault, p.Unwritable(), p.On.OptedOut(), hold)
	if why == nil && p.NeedsRestart && p.On.OptOut() == platform.NoRestarts {
		return fault.New(fault.OptedOut, "it needs a restart, which %s has ruled out with %s", p.VM, v1alpha1.OptOutKey)
	}
	if why != nil || p.File.IgnoredByGitOps {
		return why
	}
	return p.Stored.Shared.Managed("configMap.ignoredByGitOps")
}

// OpenRange is the part of the parameter's range that can be tried now.
func (p *Parameter) OpenRange() resources.Range {
	low, high := p.Range.Min, min(p.Range.Max, p.newMemberCeiling())
	if p.State.TooLow != nil {
		low = *p.State.TooLow + p.Range.Step
	}
	if p.State.TooHigh != nil {
		high = min(high, *p.State.TooHigh-p.Range.Step)
	}
	if low > high {
		return resources.Fixed(*p.Value())
	}
	return resources.Range{Min: low, Max: p.Range.Floor(high), Step: p.Range.Step}
}

// Transient reports whether a server's fault may pass by itself.
func Transient(f *fault.Fault) bool {
	return f.Reason == fault.ServerUnreachable || f.Reason == fault.Applying || f.Reason == fault.EffectiveValueUnknown
}
