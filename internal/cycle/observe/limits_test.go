package observe

import (
	"testing"

	"cotuner.io/cotuner/internal/resources"
)

func TestGridStaysInsideTheBounds(t *testing.T) {
	for _, c := range []struct {
		low, high, unit, usual int64
		want                   resources.Range
	}{
		{1000, 8000, 1000, 100, resources.Range{Min: 1000, Max: 8000, Step: 1000}},
		{1500, 7500, 2000, 100, resources.Range{Min: 2000, Max: 6000, Step: 2000}},
		{250, 4000, 10, 100, resources.Range{Min: 300, Max: 4000, Step: 100}},
		{2048, 8192, 2, 128, resources.Range{Min: 2048, Max: 8192, Step: 128}},
		{300, 350, 2, 128, resources.Range{Min: 300, Max: 348, Step: 4}},
	} {
		if got, found := grid(c.low, c.high, c.unit, c.usual); !found || got != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
