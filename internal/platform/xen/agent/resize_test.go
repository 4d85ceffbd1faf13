package agent_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/platform/xen/xl"
	"cotuner.io/cotuner/internal/platform/xen/xltest"
	"cotuner.io/cotuner/internal/resources"
)

func TestResize(t *testing.T) {
	byQuery := func(amount string) v1alpha1.XenDomainSpec {
		request := memory(amount)
		request.MemoryEvidence = v1alpha1.XenEvidenceQuery
		return request
	}
	wide := with(web, func(g *xltest.Guest) { g.VCPUs = 4 })
	for name, test := range map[string]struct {
		guest   xltest.Guest
		request v1alpha1.XenDomainSpec
		answer  string
		writes  []string
	}{
		"a cap under credit2": {web, cpu("250m"), "Done", []string{"xl sched-credit2 -d 1 -c 25"}},
		"a cap under credit": {with(web, func(g *xltest.Guest) { g.Scheduler = "credit" }), cpu("250m"), "Done",
			[]string{"xl sched-credit -d 1 -c 25"}},
		"a small cap rounds up": {web, cpu("11m"), "Done", []string{"xl sched-credit2 -d 1 -c 2"}},
		"vCPUs rise with the cap": {
			web, cpu("2500m"), "Done", []string{"xl sched-credit2 -d 1 -c 250", "xl vcpu-set 1 3"},
		},
		"vCPUs fall with the cap": {
			wide, cpu("1"), "Done", []string{"xl sched-credit2 -d 1 -c 100", "xl vcpu-set 1 1"},
		},
		"no reporter, so no vCPU goes": {
			with(wide, silent), cpu("1"), "Done", []string{"xl sched-credit2 -d 1 -c 100"},
		},
		"no reporter, so no vCPU comes": {with(web, silent), cpu("2"), "OutOfRange", nil},
		"beyond maxvcpus":               {web, cpu("5"), "OutOfRange", nil},
		"a scheduler without caps": {
			with(web, func(g *xltest.Guest) { g.Scheduler = "rtds" }), cpu("500m"), "OutOfRange", nil,
		},

		"memory grows":                 {with(web, silent), memory("2Gi"), "Done", []string{"xl mem-set 1 2048m"}},
		"memory shrinks":               {web, memory("512Mi"), "Done", []string{"xl mem-set 1 512m"}},
		"beyond maxmem":                {web, memory("5Gi"), "OutOfRange", nil},
		"into what the guest uses":     {web, memory("300Mi"), "OutOfRange", nil},
		"without a report":             {with(web, silent), memory("512Mi"), "OutOfRange", nil},
		"on a query":                   {with(web, silent), byQuery("512Mi"), "Done", []string{"xl mem-set 1 512m"}},
		"on a query, below minMemory":  {with(web, silent), byQuery("100Mi"), "OutOfRange", nil},
		"on a query, against a report": {web, byQuery("300Mi"), "OutOfRange", nil},
		"a paused guest": {
			with(web, func(g *xltest.Guest) { g.State = "--p---" }), memory("2Gi"), "NotRunning", nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, test.guest)
			before := s.size()
			s.ask("web", test.request)
			s.wantAnswer(test.answer)
			s.wantWrites(test.writes...)
			if test.answer == "Done" {
				before = protocol.Wanted(test.request, before)
			}
			equal(s, before, s.size())
		})
	}
}

func TestADeadReportersLastWordsDoNotCount(t *testing.T) {
	s := newSite(t, web)
	s.xl.EditGuest("web", silent)
	s.passes(8)
	s.ask("web", memory("512Mi"))
	s.wantAnswer("OutOfRange")

	// A new agent has never seen that heartbeat change.
	s.restartAgent()
	s.passes(2)
	s.ask("web", memory("512Mi"))
	s.wantAnswer("OutOfRange")
	s.wantWrites()
}

func TestARequestIsCarriedOutOnce(t *testing.T) {
	s := newSite(t, web)
	s.ask("web", memory("512Mi"))
	s.wantAnswer("Done")
	s.wantWrites("xl mem-set 1 512m")

	s.xl.EditGuest("web", func(g *xltest.Guest) { g.TargetMemory = 2048 })
	s.restartAgent()
	s.passes(3)
	equal(s, 2048, s.size().Memory)

	// A cold start brings the guest back at its config file's size.
	s.xl.Destroy("web")
	s.xl.Start(web)
	s.passes(3)
	equal(s, 1024, s.size().Memory)
	s.wantWrites()
}

func TestAnOldRequestIsVoid(t *testing.T) {
	s := newSite(t, web)
	request := memory("512Mi")
	request.Boot = s.domain("web").Status.Boot
	s.ask("web", request)
	s.xl.Start(s.xl.Destroy("web"))
	s.wantAnswer("BootEnded")

	s.ask("web", memory("2Gi"))
	s.clock.Step(25 * time.Hour)
	s.wantAnswer("Expired")
	s.wantWrites()
}

func TestWhatTheGuestDoesNotFollowIsTakenBack(t *testing.T) {
	growth := memory("2Gi")
	growth.CPU = cpu("2").CPU
	for name, end := range map[string]func(*site){
		"in time": func(s *site) {
			s.clock.Step(protocol.ResizeTimeout)
			s.passes(1)
			s.wantAnswer("GuestDidNotFollow")
		},
		"when withdrawn": func(s *site) {
			s.ask("web", v1alpha1.XenDomainSpec{})
			s.wantAnswer("NoRequest")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, with(web, stalled))
			s.ask("web", growth)
			s.passes(3)
			s.wantWrites("xl sched-credit2 -d 1 -c 200", "xl vcpu-set 1 2", "xl mem-set 1 2048m")
			s.restartAgent()
			end(s)
			s.wantWrites("xl mem-set 1 1024m", "xl sched-credit2 -d 1 -c 100", "xl vcpu-set 1 1")
		})
	}
}

func TestAGuestThatCannotShrinkGetsItsMemoryBack(t *testing.T) {
	s := newSite(t, web)
	s.ask("web", memory("512Mi"))
	s.xl.EditGuest("web", func(g *xltest.Guest) { g.Used, g.Silent = 700, true })
	s.passes(2)
	equal(s, 700, s.size().Memory)
	s.clock.Step(protocol.ResizeTimeout)
	s.wantAnswer("GuestDidNotFollow")
	s.wantWrites("xl mem-set 1 512m", "xl mem-set 1 1024m")
}

func TestAChangeOnTheHostEndsAResize(t *testing.T) {
	s := newSite(t, with(web, stalled))
	s.ask("web", memory("2Gi"))
	s.passes(1)
	s.xl.EditGuest("web", func(g *xltest.Guest) { g.TargetMemory = 3072 })
	s.wantAnswer("Overridden")
	s.wantWrites("xl mem-set 1 2048m")
}

func TestAWriteThatDoesNothingIsAFailure(t *testing.T) {
	s := newSite(t, web)
	s.xl.Intercept = func(command xl.Command) *xl.Output {
		if command.Args[1] == "mem-set" {
			return &xl.Output{}
		}
		return nil
	}
	s.ask("web", memory("2Gi"))
	s.wantAnswer("XLFailed")
	s.passes(2)
	s.wantWrites("xl mem-set 1 2048m")
}

// tight leaves 1 GiB to spare, beside the default reserve.
func (s *site) tight() {
	s.xl.Edit(func() { s.xl.Memory = xltest.Dom0Memory + 1024*int64(len(s.xl.Guests)) + 256 + 1024 })
	s.passes(1)
	equal(s, 1024, s.spare().Memory)
}

func TestGrowthKeepsTheReserve(t *testing.T) {
	s := newSite(t, web)
	s.tight()
	s.ask("web", memory("2049Mi"))
	s.wantAnswer("NoRoom")
	s.ask("web", memory("2Gi"))
	s.wantAnswer("Done")

	s.editHost(func(spec *v1alpha1.XenHostSpec) { spec.CPUOvercommit, spec.Reserve.CPU = 1, cpu("6").CPU })
	s.ask("web", cpu("2010m"))
	s.wantAnswer("NoRoom")
	equal(s, resources.Size{CPU: 1000}, s.spare())
	s.wantWrites("xl mem-set 1 2048m")
}

func TestPromisedMemoryIsNotGivenTwice(t *testing.T) {
	other := with(xltest.NewGuest("other"), stalled)
	for name, promise := range map[string]func(*site){
		"in the same pass": func(s *site) { s.ask("other", memory("2Gi")) },
		"to a slow guest": func(s *site) {
			s.xl.EditGuest("other", func(g *xltest.Guest) { g.TargetMemory = 2048 })
		},
		"to one being built": func(s *site) { s.xl.Start(xltest.Guest{State: "--p---", Unreadable: true}) },
		"to one that is rebooting": func(s *site) {
			s.xl.EditGuest("other", func(g *xltest.Guest) { g.TargetMemory, g.Memory = 2048, 2048 })
			s.passes(1)
			s.xl.Destroy("other")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, other, web)
			s.tight()
			promise(s)
			s.ask("web", memory("1100Mi"))
			s.wantAnswer("NoRoom")
		})
	}
}

func TestNoRequestsBreakTheRules(t *testing.T) {
	names := []string{"a", "b", "c"}
	s := newSite(t, xltest.NewGuest("a"), xltest.NewGuest("b"), xltest.NewGuest("c"))
	s.tight()
	random, done := rand.New(rand.NewPCG(5, 5)), 0
	for range 80 {
		name := names[random.IntN(len(names))]
		request := memory(strconv.Itoa(64+random.IntN(2500)) + "Mi")
		request.CPU = cpu(strconv.Itoa(10+random.IntN(4000)) + "m").CPU
		s.ask(name, request)
		s.xl.EditGuest(name, func(g *xltest.Guest) { g.Stalled = random.IntN(4) == 0 })
		s.passes(1 + random.IntN(3))
		if answer := protocol.Answer(s.domain(name)); answer != nil && answer.Reason == "Done" {
			done++
		}

		promised := int64(0)
		for _, name := range names {
			guest := s.xl.Guest(name)
			promised += max(guest.Memory, guest.TargetMemory)
			if guest.TargetMemory <= guest.Used || guest.Cap == 0 && guest.VCPUs != 1 {
				t.Fatalf("starved or uncapped: %+v", guest)
			}
		}
		// A balloon at rest may be a few MiB off its target.
		if promised > 4*1024+4*int64(len(names)) {
			t.Fatalf("%d MiB are promised, which is into the reserve", promised)
		}
	}
	if done < 5 {
		t.Errorf("only %d requests were carried out", done)
	}
}
