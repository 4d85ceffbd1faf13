package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/platform/xen/xl"
	"cotuner.io/cotuner/internal/platform/xen/xltest"
)

func TestOnlyWhatIsGrantedIsTouched(t *testing.T) {
	s := newSite(t, web)
	s.xl.Start(xltest.NewGuest("private"))
	s.createDomain("private")
	s.ask("private", cpu("100m"))

	// Another namespace, with a host and a domain of the same name of its own.
	other := newSite(t, web)
	other.ask("web", cpu("100m"))

	// A grant that is withdrawn before the agent sees the request.
	s.ask("web", cpu("100m"))
	s.editHost(func(spec *v1alpha1.XenHostSpec) { spec.Domains[0].Namespace = "someone-else" })

	s.passes(3)
	s.wantWrites()
	equal(s, v1alpha1.XenDomainStatus{ObservedGeneration: -1}, s.domain("private").Status)
}

func TestOtherOwnersAreLeftAlone(t *testing.T) {
	for reason, setup := range map[string]func(*site){
		"ManagedByXapi": func(s *site) { s.xl.Files["/etc/xensource-inventory"] = "" },
		"ManagedByLibvirt": func(s *site) {
			s.xl.Files["/var/lib/xen/userdata-d.1."+s.xl.Guest("web").UUID+".libvirt-xml"] = ""
		},
		"GrantedTwice": func(s *site) {
			s.editHost(func(spec *v1alpha1.XenHostSpec) {
				spec.Domains = append(spec.Domains, v1alpha1.XenGrant{Name: "alias", Namespace: "other", XLName: "web"})
			})
		},
	} {
		t.Run(reason, func(t *testing.T) {
			s := newSite(t, web)
			setup(s)
			for _, request := range []v1alpha1.XenDomainSpec{cpu("100m"), {RunState: v1alpha1.XenRunStateStopped}} {
				s.ask("web", request)
				s.wantAnswer(reason)
			}
			s.wantWrites()
			equal(s, reason, readyReason(s.domain("web").Status.Conditions))
			equal(s, reason == "ManagedByXapi", readyReason(s.host().Status.Conditions) == reason)
		})
	}
}

func TestAGrantPicksByNameOrUUID(t *testing.T) {
	const uuid = "abcdef01-0000-0000-0000-000000000000"
	for _, grant := range []v1alpha1.XenGrant{{XLName: "My VM 1"}, {UUID: strings.ToUpper(uuid)}} {
		s := newSite(t, web)
		s.xl.Start(with(xltest.NewGuest("My VM 1"), func(g *xltest.Guest) { g.UUID = uuid }))
		grant.Name, grant.Namespace = "web", s.namespace
		s.editHost(func(spec *v1alpha1.XenHostSpec) { spec.Domains[0] = grant })
		s.ask("web", cpu("100m"))
		s.wantAnswer("Done")
		s.wantWrites("xl sched-credit2 -d 2 -c 10")
	}
}

func TestADomainIsFollowedByUUID(t *testing.T) {
	s := newSite(t, web)
	before := s.domain("web").Status
	wantState := func(want v1alpha1.XenDomainState) {
		t.Helper()
		s.passes(1)
		equal(s, want, s.domain("web").Status.State)
		equal(s, before.UUID, s.domain("web").Status.UUID)
	}

	// The stages of a reboot, as xl list shows them. The old domain may linger.
	guest := s.xl.Guest("web")
	s.ask("web", cpu("100m"))
	s.xl.EditGuest("web", func(g *xltest.Guest) { g.State = "---sr-" })
	wantState(v1alpha1.XenDomainTransitioning)
	s.xl.EditGuest("web", func(g *xltest.Guest) { g.Name, g.State, g.Unreadable = "(null)", "--p--d", true })
	wantState(v1alpha1.XenDomainTransitioning)
	s.xl.Start(with(guest, func(g *xltest.Guest) { g.State, g.CPUTime = "--p---", 0 }))
	wantState(v1alpha1.XenDomainTransitioning)
	s.wantWrites()
	s.xl.EditGuest("web", func(g *xltest.Guest) { g.State = "------" })
	wantState(v1alpha1.XenDomainRunning)
	s.wantWrites("xl sched-credit2 -d 2 -c 10")
	equal(s, false, s.domain("web").Status.Boot == before.Boot)

	s.xl.EditGuest("web", func(g *xltest.Guest) { g.Name = "renamed" })
	s.restartAgent()
	wantState(v1alpha1.XenDomainRunning)
}

func TestAHostsRestartIsANewBoot(t *testing.T) {
	s := newSite(t, web)
	before := s.domain("web").Status.Boot
	s.xl.Files["/proc/sys/kernel/random/boot_id"] = "another\n"
	s.passes(1)
	equal(s, false, s.domain("web").Status.Boot == before)
}

func TestAPassMakesAFixedNumberOfCalls(t *testing.T) {
	for _, count := range []int{1, 40} {
		var guests []xltest.Guest
		for i := range count {
			guests = append(guests,
				with(xltest.NewGuest(fmt.Sprint("guest-", i)), func(g *xltest.Guest) { g.TargetMemory = 320 }))
		}
		s := newSite(t, guests...)
		s.xl.TakeCalls()
		version := s.domain("guest-0").ResourceVersion
		s.xl.EditGuest("guest-0", func(g *xltest.Guest) { g.Used += 2 })
		s.passes(1)

		var calls []string
		for _, call := range s.xl.TakeCalls() {
			calls = append(calls, strings.Join(call.Args[:2], " "))
		}
		equal(s, []string{"xl list", "xl list", "xl info", "xenstore-ls -f"}, calls)
		equal(s, version, s.domain("guest-0").ResourceVersion)
	}
}

// unreachable is an API server that has gone away.
type unreachable struct{ client.Client }

var errGone = errors.New("connection refused")

func (unreachable) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return errGone
}

func TestNothingIsDoneOnTheCachesWord(t *testing.T) {
	s := newSite(t, web)
	s.ask("web", cpu("100m"))
	s.agent.Client = unreachable{api}
	_, err := s.agent.Pass(t.Context())
	equal(s, true, errors.Is(err, errGone))
	equal(s, map[string]float64{}, s.metrics())
	s.wantWrites()

	s.agent.Client = api
	s.wantAnswer("Done")
}

func TestAHostThatCannotBeReadGoesStale(t *testing.T) {
	s := newSite(t, web)
	s.xl.Intercept = func(xl.Command) *xl.Output { return &xl.Output{Stderr: "cannot init xl context", ExitCode: 1} }
	s.clock.Step(protocol.StaleAfter)
	_, err := s.agent.Pass(t.Context())
	equal(s, true, err != nil)
	equal(s, "XLFailed", readyReason(s.host().Status.Conditions))
	equal(s, true, strings.Contains(protocol.Silence(s.host(), s.clock.Now()), "cannot init xl context"))
	equal(s, map[string]float64{}, s.metrics())
}

func TestTheAPIRefusesWhatCouldHarm(t *testing.T) {
	s := newSite(t, web)
	for want, change := range map[string]func(*v1alpha1.XenHostSpec){
		"xlName":        func(h *v1alpha1.XenHostSpec) { h.Domains[0].XLName = "Domain-0" },
		"uuid":          func(h *v1alpha1.XenHostSpec) { h.Domains[0].UUID = "00000000-0000-0000-0000-000000000000" },
		"absolute path": func(h *v1alpha1.XenHostSpec) { h.Domains[0].ConfigFile = "web.cfg" },
		"IP address":    func(h *v1alpha1.XenHostSpec) { h.Domains[0].Address = "192.0.2.1:80" },
		"Duplicate": func(h *v1alpha1.XenHostSpec) {
			h.Domains = append(h.Domains, v1alpha1.XenGrant{Name: "web", Namespace: "b"})
		},
		"give a unit": func(h *v1alpha1.XenHostSpec) { h.Reserve.Memory = memory("512").Memory },
		"peers[0].address": func(h *v1alpha1.XenHostSpec) {
			h.Peers = []v1alpha1.XenPeer{{Name: "b", Address: "-v b"}}
		},
	} {
		host := s.host()
		change(&host.Spec)
		wantRefused(t, host, want)
	}
	for want, request := range map[string]v1alpha1.XenDomainSpec{
		"from 10m":   cpu("5m"),
		"from 64Mi":  memory("200"),
		"apart from": {CPU: cpu("1").CPU, Host: "b"},
		"only with":  {RunState: v1alpha1.XenRunStateStopped, Host: "b"},
	} {
		domain := s.domain("web")
		domain.Spec = request
		wantRefused(t, domain, want)
	}
}

func wantRefused(t *testing.T, object client.Object, want string) {
	t.Helper()
	if err := api.Update(t.Context(), object); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}
