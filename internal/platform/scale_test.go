package platform_test

import (
	"slices"
	"testing"

	"cotuner.io/cotuner/internal/platform"
)

func TestLineupToward(t *testing.T) {
	var (
		own      = platform.Replica{On: true, Serving: true}
		ownDown  = platform.Replica{On: true}
		serving  = platform.Replica{On: true, Serving: true, Switchable: true}
		starting = platform.Replica{On: true, Switchable: true}
		off      = platform.Replica{Switchable: true}
		barred   = platform.Replica{}
	)
	for _, test := range []struct {
		name        string
		lineup      platform.Lineup
		count       int64
		start, stop []int
	}{
		{"starts in order", platform.Lineup{own, barred, off, off, off}, 3, []int{2, 3}, nil},
		{"counts one that is starting", platform.Lineup{own, starting, off}, 2, nil, nil},
		{"stops in reverse", platform.Lineup{own, serving, serving, serving}, 2, nil, []int{3, 2}},
		{"stops first what does not serve", platform.Lineup{own, starting, serving}, 2, nil, []int{1}},
		{"keeps those that stand in for one that is down", platform.Lineup{ownDown, serving, serving}, 2, nil, nil},
	} {
		start, stop := test.lineup.Toward(test.count)
		if !slices.Equal(start, test.start) || !slices.Equal(stop, test.stop) {
			t.Errorf("%s: starts %v and stops %v, want %v and %v", test.name, start, stop, test.start, test.stop)
		}
	}
}
