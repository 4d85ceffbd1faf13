package main

import (
	"testing"

	"cotuner.io/cotuner/internal/resources"
)

func TestTheCheapestSizeIsFoundEvenIfItServesOnlyOnce(t *testing.T) {
	for _, need := range []resources.Size{smallestVM, {CPU: 3000, Memory: 1536}, {CPU: 6000, Memory: 2048}, catalogBudget} {
		tried := map[resources.Size]bool{}
		got, err := cheapest(func(size resources.Size) (bool, error) {
			again := tried[size]
			tried[size] = true
			return !again && size.Max(need) == size, nil
		})
		if got != need || err != nil {
			t.Errorf("found %v and %v, want %v", got, err, need)
		}
	}
}

func TestNoSizeIsFoundWhereNoneServes(t *testing.T) {
	if got, err := cheapest(func(resources.Size) (bool, error) { return false, nil }); err == nil {
		t.Errorf("found %v", got)
	}
}
