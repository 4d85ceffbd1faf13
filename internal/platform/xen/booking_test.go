package xen_test

import (
	"testing"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/xen/xltest"
	"cotuner.io/cotuner/internal/resources"
)

func TestTwoDomainsDoNotBookTheSameRoom(t *testing.T) {
	f, peer := newFixture(t), xltest.NewHost()
	peer.Memory = 4096
	name, machine := f.addPeer(peer)
	move := func(memory int64) platform.Disruption {
		return platform.Disruption{Machine: machine, Host: name, Size: resources.Size{CPU: 1000, Memory: memory}}
	}
	first, contested, err := f.platform.Book(t.Context(), move(2048), nil)
	if err != nil || contested || first.Host != name {
		t.Fatalf("the first booking is %+v, contested: %t, error %v", first, contested, err)
	}
	crowded := platform.Bookings{
		{Namespace: "other", Name: "first"}:  first,
		{Namespace: "other", Name: "second"}: {Host: f.name, Amounts: map[string]int64{"memory": 1 << 20}},
	}
	for what, test := range map[string]struct {
		disruption platform.Disruption
		contested  bool
	}{
		"a move into the booked room": {move(1024), true},
		"a move that would never fit": {move(3072), false},
		"growth into the booked room": {
			platform.Disruption{Machine: machine, Restart: true, Size: move(2048).Size}, true,
		},
		"a restart that takes nothing new": {
			platform.Disruption{Machine: machine, Restart: true, Size: machine.Size}, false,
		},
	} {
		if _, got, err := f.platform.Book(t.Context(), test.disruption, crowded); err != nil || got != test.contested {
			t.Errorf("%s is contested: %t, error %v", what, got, err)
		}
	}
}
