package agent_test

import (
	"testing"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/platform/xen/xl"
	"cotuner.io/cotuner/internal/platform/xen/xltest"
)

var (
	run     = v1alpha1.XenDomainSpec{RunState: v1alpha1.XenRunStateRunning}
	halt    = v1alpha1.XenDomainSpec{RunState: v1alpha1.XenRunStateStopped}
	restart = v1alpha1.XenDomainSpec{RunState: v1alpha1.XenRunStateRestarted}
)

const create = "xl create --quiet -- /etc/xen/web.cfg"

func (s *site) stop() {
	s.Helper()
	s.ask("web", halt)
	s.wantAnswer("Done")
	s.wantWrites("xl shutdown 1")
	equal(s, v1alpha1.XenDomainStopped, s.domain("web").Status.State)
}

func (s *site) failDetached(message string) {
	s.xl.Intercept = func(command xl.Command) *xl.Output {
		if command.Detached {
			return &xl.Output{Stderr: message, ExitCode: 1}
		}
		return nil
	}
}

func TestStopStartAndRestart(t *testing.T) {
	s := newSite(t, web)
	s.stop()
	for _, step := range []struct {
		request v1alpha1.XenDomainSpec
		writes  []string
	}{{halt, nil}, {run, []string{create}}, {run, nil}, {restart, []string{"xl reboot 2"}}} {
		s.ask("web", step.request)
		s.wantAnswer("Done")
		s.wantWrites(step.writes...)
	}
	equal(s, 3, s.domain("web").Status.ID)
}

func TestAGuestIsAskedOnceAndNeverForced(t *testing.T) {
	for command, request := range map[string]v1alpha1.XenDomainSpec{"xl shutdown 1": halt, "xl reboot 1": restart} {
		s := newSite(t, with(web, stalled))
		s.ask("web", request)
		s.passes(2)
		s.restartAgent()
		s.passes(2)
		s.clock.Step(time.Hour)
		s.wantAnswer("TimedOut")
		s.wantWrites(command)
	}
}

func TestWhatCouldNotBeStartedIsNotStopped(t *testing.T) {
	s := newSite(t, web)
	s.editHost(func(spec *v1alpha1.XenHostSpec) { spec.Domains[0].ConfigFile = "" })
	s.ask("web", halt)
	s.wantAnswer("NoConfigFile")
	s.wantWrites()
}

func TestStartIsRefused(t *testing.T) {
	for reason, setup := range map[string]func(*site){
		"WrongConfigFile": func(s *site) { s.xl.ConfigFiles["/etc/xen/web.cfg"] = xltest.NewGuest("other") },
		"XLFailed":        func(s *site) { clear(s.xl.ConfigFiles) },
		// With autoballooning, xl would take the rest from dom0.
		"NoRoom": func(s *site) { s.xl.Memory = xltest.Dom0Memory + 256 + 1024 },
		"PeerUnreachable": func(s *site) {
			s.newPeer(web)
			s.clock.Step(protocol.StaleAfter)
		},
		"RunsElsewhere": func(s *site) {
			peer := s.newPeer(web)
			peer.xl.Start(with(web, func(g *xltest.Guest) { g.Name = "web--incoming" }))
			peer.passes(1)
		},
	} {
		t.Run(reason, func(t *testing.T) {
			s := newSite(t, web)
			s.stop()
			setup(s)
			s.ask("web", run)
			s.wantAnswer(reason)
			s.wantWrites()
		})
	}
}

func TestAFailedStartIsNotRepeated(t *testing.T) {
	s := newSite(t, web)
	s.stop()
	s.failDetached("libxl: error: no such disk")
	s.ask("web", run)
	s.wantAnswer("XLFailed")
	s.passes(2)
	s.wantWrites(create)
}

func TestStartOnAPeer(t *testing.T) {
	s := newSite(t, web)
	peer := s.newPeer(web)
	s.stop()
	s.ask("web", v1alpha1.XenDomainSpec{RunState: v1alpha1.XenRunStateRunning, Host: peer.agent.Host})
	s.passes(2)
	peer.wantAnswer("Done")
	s.passes(2)
	s.wantWrites()
	peer.wantWrites(create)
	equal(s, peer.agent.Host, s.domain("web").Status.Host)
}

func (s *site) askToMigrate(peer *site) { s.ask("web", v1alpha1.XenDomainSpec{Host: peer.agent.Host}) }

func TestMigrationHandsTheDomainOver(t *testing.T) {
	for _, interrupted := range []bool{false, true} {
		s := newSite(t, web)
		peer := s.newPeer(web)
		release := make(chan struct{})
		s.xl.Intercept = func(command xl.Command) *xl.Output {
			if command.Detached {
				<-release
			}
			return nil
		}
		s.askToMigrate(peer)
		s.passes(2)
		if interrupted {
			s.restartAgent()
		}
		s.passes(2)
		peer.passes(1)
		equal(s, v1alpha1.XenMigrate, s.domain("web").Status.Operation.Kind)

		close(release)
		s.until("the handover", func() bool { return s.domain("web").Status.Host == peer.agent.Host })
		peer.wantAnswer("Done")
		s.ask("web", cpu("500m"))
		s.passes(1)
		peer.wantAnswer("Done")
		s.wantWrites("xl migrate -- 1 peer.example")
		peer.wantWrites("xl sched-credit2 -d 1 -c 50")
	}
}

func TestMigrationIsRefused(t *testing.T) {
	for reason, setup := range map[string]func(s, peer *site){
		"NotAPeer": func(s, _ *site) { s.editHost(func(spec *v1alpha1.XenHostSpec) { spec.Peers = nil }) },
		"NotGranted": func(_, peer *site) {
			peer.editHost(func(spec *v1alpha1.XenHostSpec) { spec.Domains[0].Namespace = "other" })
		},
		"PeerUnreachable": func(s, _ *site) { s.clock.Step(protocol.StaleAfter) },
		"PeerNotReady":    func(_, peer *site) { peer.xl.Files["/etc/xapi.conf"] = "" },
		"NoRoom":          func(_, peer *site) { peer.xl.Memory = 2048 },
	} {
		t.Run(reason, func(t *testing.T) {
			s := newSite(t, web)
			peer := s.newPeer(web)
			setup(s, peer)
			if reason != "PeerUnreachable" {
				peer.passes(1)
			}
			s.askToMigrate(peer)
			s.wantAnswer(reason)
			s.wantWrites()
		})
	}
}

func TestAFailedMigrationLeavesTheDomainWhereItIs(t *testing.T) {
	s := newSite(t, web)
	peer := s.newPeer(web)
	s.failDetached("xc: error: Failed to enable logdirty")
	s.askToMigrate(peer)
	s.wantAnswer("XLFailed")
	peer.passes(1)
	equal(s, s.agent.Host, s.domain("web").Status.Host)
	equal(s, v1alpha1.XenDomainRunning, s.domain("web").Status.State)
}

func TestADomainMovedByHandIsFound(t *testing.T) {
	for name, source := range map[string]func(*site){
		"its old host says so":   func(s *site) { s.passes(8) },
		"its old host is silent": func(s *site) { s.clock.Step(protocol.StaleAfter) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, web)
			peer := s.newPeer(web)
			peer.xl.Start(s.xl.Destroy("web"))
			peer.passes(1)
			equal(s, s.agent.Host, s.domain("web").Status.Host)
			source(s)
			peer.passes(1)
			equal(s, peer.agent.Host, s.domain("web").Status.Host)
		})
	}
}
