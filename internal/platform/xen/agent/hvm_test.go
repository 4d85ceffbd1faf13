package agent_test

import (
	"testing"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/platform/xen/xltest"
	"cotuner.io/cotuner/internal/resources"
)

var hvm = with(web, func(g *xltest.Guest) { g.HVM, g.VCPUs = true, 2 })

func TestAnHVMGuestIsResized(t *testing.T) {
	for name, test := range map[string]struct {
		guest   xltest.Guest
		request v1alpha1.XenDomainSpec
		writes  []string
	}{
		"less memory": {hvm, memory("512Mi"), []string{"xl mem-set 1 512m", "xl mem-set 1 511m"}},
		"its maxmem":  {hvm, memory("4Gi"), []string{"xl mem-set 1 4096m", "xl mem-set 1 4095m"}},
		"built at its maxmem": {
			with(hvm, func(g *xltest.Guest) { g.MaxMemory = 1024 }), memory("512Mi"), []string{"xl mem-set 1 512m"},
		},
		"less CPU, by the cap alone": {hvm, cpu("500m"), []string{"xl sched-credit2 -d 1 -c 50"}},
		"more CPU":                   {hvm, cpu("3"), []string{"xl sched-credit2 -d 1 -c 300", "xl vcpu-set 1 3"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, test.guest)
			want := protocol.Wanted(test.request, s.size())
			s.ask("web", test.request)
			s.wantAnswer("Done")
			s.wantWrites(test.writes...)
			equal(s, want, s.size())
		})
	}
}

func TestWhatAnHVMGuestDoesNotFollowIsTakenBack(t *testing.T) {
	s := newSite(t, with(hvm, stalled))
	growth := memory("2Gi")
	growth.CPU = cpu("3").CPU
	s.ask("web", growth)
	s.passes(2)
	s.clock.Step(protocol.ResizeTimeout)
	s.wantAnswer("GuestDidNotFollow")

	s.xl.EditGuest("web", func(g *xltest.Guest) { g.Stalled = false })
	s.passes(2)
	equal(s, resources.Size{CPU: 2000, Memory: 1024}, s.size())
}

func TestAStubDomainCountsAtItsSize(t *testing.T) {
	s := newSite(t, hvm)
	before := s.spare()
	s.xl.Start(xltest.NewStub("web"))
	s.passes(1)
	equal(s, before.Minus(resources.Size{CPU: 1000, Memory: 144}), s.spare())
	s.ask("web", memory("2Gi"))
	s.wantAnswer("Done")

	// With no guest of that name, this is a domain that is being built.
	s.xl.Start(xltest.NewStub("other"))
	s.passes(1)
	equal(s, 0, s.spare().Memory)
}

func TestAGuestWhoseQEMUHangsKeepsItsPromiseAndNoMore(t *testing.T) {
	s := newSite(t, with(hvm, stalled))
	s.xl.EditGuest("web", func(g *xltest.Guest) { g.TargetMemory = 2048 })
	s.passes(1)
	before := s.spare()
	s.xl.EditGuest("web", func(g *xltest.Guest) { g.Unreadable = true })
	s.clock.Step(time.Hour)
	s.passes(2)
	equal(s, before, s.spare())
}
