package resources_test

import (
	"slices"
	"testing"

	"cotuner.io/cotuner/internal/resources"
)

func TestRangeSnapsToItsGrid(t *testing.T) {
	r := resources.Range{Min: 50, Max: 140, Step: 25}
	for _, c := range []struct{ value, floor, ceil, nearest int64 }{
		{-10, 50, 50, 50}, {50, 50, 50, 50}, {62, 50, 75, 50}, {63, 50, 75, 75}, {125, 125, 125, 125},
		{139, 125, 125, 125}, {1 << 60, 125, 125, 125},
	} {
		floor := r.Floor(c.value)
		ceil := r.Ceil(c.value)
		nearest := r.Nearest(float64(c.value))
		if floor != c.floor || ceil != c.ceil || nearest != c.nearest {
			t.Errorf("%d snaps to %d, %d and %d, want %d, %d and %d", c.value, floor, ceil, nearest, c.floor,
				c.ceil, c.nearest)
		}
	}
}

func TestTowardNeverMovesTheWrongWay(t *testing.T) {
	r := resources.Range{Min: 100, Max: 1000, Step: 100}
	for name, c := range map[string]struct{ current, want, low, high, next int64 }{
		"free":                     {500, 790, 0, 2000, 800},
		"stopped by a ceiling":     {500, 900, 0, 750, 700},
		"stopped by a floor":       {500, 100, 350, 2000, 400},
		"off the grid, may stay":   {550, 550, 0, 2000, 550},
		"off the grid, no room up": {550, 900, 0, 590, 550},
		"no value in the limits":   {550, 100, 510, 590, 550},
	} {
		if next := r.Toward(c.current, c.want, c.low, c.high); next != c.next {
			t.Errorf("%s: got %d, want %d", name, next, c.next)
		}
	}
}

func TestTheCoarsePartOfARangeHasFewerValues(t *testing.T) {
	r := resources.Range{Min: 1, Max: 14, Step: 1, Coarse: resources.Stretch{From: 4, To: 12, Step: 4}}
	var up, down []int64
	for value := r.Min; value < r.Top(); value = r.Toward(value, value+1, 0, 20) {
		up = append(up, value)
	}
	for value := r.Top(); value > r.Min; down = append(down, value) {
		value = r.Toward(value, value-1, 0, 20)
	}
	slices.Reverse(down)
	if want := []int64{1, 2, 3, 4, 8, 12, 13}; !slices.Equal(up, want) || !slices.Equal(down, want) {
		t.Errorf("the values are %v on the way up and %v on the way down, want %v", up, down, want)
	}
	if floor, ceil, below := r.Floor(7), r.Ceil(5), r.Below(12); floor != 4 || ceil != 8 || below != 8 {
		t.Errorf("got %d, %d and %d, want 4, 8 and 8", floor, ceil, below)
	}
}
