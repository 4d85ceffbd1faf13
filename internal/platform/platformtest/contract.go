// Package platformtest holds the contract that every platform.Platform must keep.
package platformtest

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// Fixture is a platform with a machine that one test may do anything to.
type Fixture struct {
	Platform  platform.Platform
	Namespace string
	// VM leads to one machine that runs, or soon will, and can grow live by a Step of CPU and by 128 MiB.
	VM v1alpha1.VM
	// Missing leads to nothing.
	Missing v1alpha1.VM
	// Stall, if not nil, keeps all later changes to the machine from landing.
	Stall func()
	// Stop ends the guest as its owner would, and Start starts it again.
	Stop, Start func()
}

// Run checks the contract, with a new fixture for each case. What a platform can do is read from
// its machines' Limits; whatever they rule out must be refused. A setup that calls t.Parallel runs the cases together.
func Run(t *testing.T, setup func(*testing.T) Fixture) {
	for _, test := range []struct {
		name string
		run  func(subject)
	}{
		{"describes a machine", subject.describes},
		{"refuses a missing target", subject.refusesMissing},
		{"grows live", subject.grows},
		{"takes growth back as far as its limits say", subject.shrinks},
		{"refuses sizes beyond its limits", subject.refusesBeyondLimits},
		{"restarts once or not at all", subject.restarts},
		{"withdraws only what has not landed", subject.withdraws},
		{"leaves a machine that is down to boot with its old size", subject.resizesNextBoot},
		{"keeps a note through a restart", subject.keepsNote},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(subject{T: t, Fixture: setup(t)}) })
	}
}

// Await polls the only machine behind an entry until it is as wanted, and checks the invariants of all that it sees.
func Await(
	t *testing.T, p platform.Platform, namespace string, vm v1alpha1.VM,
	what string, wanted func(platform.Machine) bool,
) platform.Machine {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(25 * time.Millisecond) {
		machines, err := p.Inspect(t.Context(), namespace, vm)
		if err == nil && len(machines) == 1 {
			checkInvariants(t, machines[0])
			if wanted(machines[0]) {
				return machines[0]
			}
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s never became %s; last seen %#v, error %v", vm.Name, what, machines, err)
		}
	}
}

var camelCase = regexp.MustCompile(`^[A-Z][A-Za-z0-9]+$`)

// checkInvariants checks what must hold for any machine at any time.
func checkInvariants(t *testing.T, machine platform.Machine) {
	t.Helper()
	if machine.Progress != platform.Settled && machine.Detail == "" {
		t.Fatalf("%s comes without a detail: %#v", machine.Progress, machine)
	}
	if machine.Progress == platform.Settled && machine.Size != machine.Requested {
		t.Fatalf("settled away from the requested size: %#v", machine)
	}
	for _, obstacle := range machine.Obstacles {
		if !camelCase.MatchString(string(obstacle.Reason)) || obstacle.Message == "" {
			t.Fatalf("obstacle %#v is not fit for a condition", obstacle)
		}
	}
	live, restart := machine.Limits.Live, machine.Limits.Restart
	running := machine.Progress == platform.Settled || machine.Progress == platform.Refused
	if running && (!live.Holds(machine.Size) || !restart.Holds(live.Floor) || !restart.Holds(live.Ceiling)) {
		t.Fatalf("size %v, live span %v and restart span %v do not nest", machine.Size, live, restart)
	}
}

type subject struct {
	*testing.T
	Fixture
}

func (s subject) await(what string, wanted func(platform.Machine) bool) platform.Machine {
	s.Helper()
	return Await(s.T, s.Platform, s.Namespace, s.VM, what, wanted)
}

func (s subject) seen() platform.Machine {
	s.Helper()
	return s.await("visible", func(platform.Machine) bool { return true })
}

func (s subject) settledAt(size resources.Size) platform.Machine {
	s.Helper()
	return s.await("settled at its new size", func(m platform.Machine) bool {
		return m.Progress == platform.Settled && m.Size == size
	})
}

// growth is the least that the contract adds to a machine.
func growth(machine platform.Machine) resources.Size {
	step := machine.Step
	return resources.Size{CPU: step.CPU, Memory: (128 + step.Memory - 1) / step.Memory * step.Memory}
}

func (s subject) ready() platform.Machine {
	s.Helper()
	return s.await("settled with room to grow", func(m platform.Machine) bool {
		return m.Progress == platform.Settled && m.Limits.Live.Holds(m.Size.Plus(growth(m)))
	})
}

func (s subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s subject) mustRefuse(err error) {
	s.Helper()
	refusal, ok := errors.AsType[*platform.Refusal](err)
	if !ok || !camelCase.MatchString(string(refusal.Reason)) || refusal.Message == "" {
		s.Fatalf("got %#v, want a refusal with a reason and a message", err)
	}
}

// staysAt watches a machine for a moment, in which a wrong write would show.
func (s subject) staysAt(want platform.Machine) {
	s.Helper()
	for range 10 {
		got := s.seen()
		if got.Progress != platform.Settled || got.Size != want.Size || got.Boot != want.Boot {
			s.Fatalf("the machine went from %#v to %#v", want, got)
		}
		time.Sleep(25 * time.Millisecond)
	}
}

func (s subject) grow(before platform.Machine) platform.Machine {
	s.Helper()
	size := before.Size.Plus(growth(before))
	s.must(s.Platform.Resize(s.Context(), before, size))
	return s.settledAt(size)
}

func (s subject) describes() {
	machine := s.ready()
	if machine.Name == "" || machine.Namespace != s.Namespace || machine.Target.Name != s.VM.Name ||
		machine.Boot == "" || machine.Host == "" {
		s.Errorf("the machine is not identified: %#v", machine)
	}
	if min(machine.Size.CPU, machine.Size.Memory, machine.Step.CPU, machine.Step.Memory, int64(machine.Deadline)) <= 0 {
		s.Errorf("size %v, step %v and deadline %v must be positive", machine.Size, machine.Step, machine.Deadline)
	}
	for _, query := range []v1alpha1.WindowedQuery{machine.Usage.CPU, machine.Usage.Memory} {
		for _, variable := range []string{"$vm", "$namespace", "$window"} {
			if !strings.Contains(string(query), variable) {
				s.Errorf("usage query %q lacks %s", query, variable)
			}
		}
	}
}

func (s subject) refusesMissing() {
	s.ready()
	_, err := s.Platform.Inspect(s.Context(), s.Namespace, s.Missing)
	s.mustRefuse(err)
}

func (s subject) grows() {
	before := s.ready()
	size := before.Size.Plus(growth(before))
	s.must(s.Platform.Resize(s.Context(), before, size))
	s.must(s.Platform.Resize(s.Context(), before, size))
	after := s.settledAt(size)
	if after.Boot != before.Boot {
		s.Error("a resize restarted the guest")
	}
	s.must(s.Platform.Resize(s.Context(), after, size))
	s.staysAt(after)
}

func (s subject) shrinks() {
	before := s.ready()
	machine := s.grow(before)
	fewerCPUs := resources.Size{CPU: before.Size.CPU, Memory: machine.Size.Memory}
	if machine.Limits.Live.Holds(fewerCPUs) == machine.Limits.OneWayCPU {
		s.Errorf("OneWayCPU disagrees with the live span: %#v", machine.Limits)
	}
	for _, less := range []resources.Size{{CPU: growth(before).CPU}, {Memory: growth(before).Memory}} {
		size := machine.Size.Minus(less)
		err := s.Platform.Resize(s.Context(), machine, size)
		if machine.Limits.Live.Holds(size) {
			s.must(err)
			machine = s.settledAt(size)
		} else {
			s.mustRefuse(err)
			s.staysAt(machine)
		}
	}
	if machine.Boot != before.Boot {
		s.Error("a resize restarted the guest")
	}
}

func (s subject) refusesBeyondLimits() {
	machine := s.ready()
	live, step, grown := machine.Limits.Live, machine.Step, machine.Size.Plus(growth(machine))
	// Each size has one legal half, which must not be applied either.
	for _, size := range []resources.Size{
		{CPU: live.Ceiling.CPU + step.CPU, Memory: grown.Memory},
		{CPU: grown.CPU, Memory: live.Ceiling.Memory + step.Memory},
		{CPU: live.Floor.CPU - step.CPU, Memory: grown.Memory},
		{CPU: grown.CPU, Memory: live.Floor.Memory - step.Memory},
	} {
		s.mustRefuse(s.Platform.Resize(s.Context(), machine, size))
	}
	s.mustRefuse(s.Platform.Restart(s.Context(), machine, machine.Limits.Restart.Ceiling.Times(4)))
	s.staysAt(machine)
}

func (s subject) restarts() {
	before := s.ready()
	grown := s.grow(before)
	err := s.Platform.Restart(s.Context(), grown, before.Size)
	if err != nil && grown.Limits.Restart == grown.Limits.Live {
		s.mustRefuse(err)
		s.staysAt(grown)
		return
	}
	s.must(err)
	s.must(s.Platform.Restart(s.Context(), grown, before.Size))
	after := s.settledAt(before.Size)
	if after.Boot == grown.Boot {
		s.Fatal("the guest did not restart")
	}
	s.must(s.Platform.Restart(s.Context(), grown, grown.Size))
	s.staysAt(after)
}

func (s subject) withdraws() {
	machine := s.grow(s.ready())
	s.must(s.Platform.Withdraw(s.Context(), machine))
	s.staysAt(machine)
	if s.Stall == nil {
		return
	}

	s.Stall()
	size := resources.Size{CPU: machine.Size.CPU, Memory: machine.Size.Memory + machine.Step.Memory}
	s.must(s.Platform.Resize(s.Context(), machine, size))
	stalled := s.await("asked to grow", func(m platform.Machine) bool { return m.Requested == size })
	if stalled.Progress == platform.Settled || stalled.Size != machine.Size {
		s.Fatalf("a stalled change counts as landed: %#v", stalled)
	}
	s.must(s.Platform.Withdraw(s.Context(), stalled))
	s.await("asked for its old size", func(m platform.Machine) bool {
		return m.Requested == machine.Size && m.Size == machine.Size
	})
}

func (s subject) resizesNextBoot() {
	before := s.ready()
	s.grow(before)
	s.Stop()
	down := s.await("down", func(m platform.Machine) bool { return m.Boot == "" })
	s.must(s.Platform.Restart(s.Context(), down, before.Size))
	s.must(s.Platform.Restart(s.Context(), down, before.Size))
	for range 10 {
		if got := s.seen(); got.Boot != "" {
			s.Fatalf("the machine was started: %#v", got)
		}
		time.Sleep(25 * time.Millisecond)
	}

	s.Start()
	after := s.settledAt(before.Size)
	s.must(s.Platform.Restart(s.Context(), down, before.Size.Plus(growth(before))))
	s.staysAt(after)
}

func (s subject) keepsNote() {
	keeper, keeps := s.Platform.(platform.NoteKeeper)
	if !keeps {
		s.Fatal("the platform keeps no notes")
	}
	machine := s.ready()
	last := platform.Notes{BootSettings: "second", OriginalSize: "third"}
	for _, note := range []platform.Notes{{BootSettings: "first"}, {}, last, last} {
		s.must(keeper.SetNotes(s.Context(), machine, note))
		if got := s.seen().Notes; got != note {
			s.Fatalf("the note is %q just after it was set to %q", got, note)
		}
	}
	s.staysAt(machine)

	s.must(s.Platform.Restart(s.Context(), machine, machine.Size))
	after := s.await("restarted", func(m platform.Machine) bool {
		return m.Progress == platform.Settled && m.Boot != machine.Boot
	})
	if after.Notes != last {
		s.Errorf("after a restart the note is %q", after.Notes)
	}
}
