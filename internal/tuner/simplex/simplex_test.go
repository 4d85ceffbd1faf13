package simplex_test

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"cotuner.io/cotuner/internal/tuner/simplex"
)

func TestMinimize(t *testing.T) {
	for name, c := range map[string]struct {
		f    func([]float64) float64
		want []float64
	}{
		"a slanted valley": {func(p []float64) float64 {
			return math.Hypot(p[0]-0.7, 5*(p[1]-p[0]+0.4))
		}, []float64{0.7, 0.3}},
		"beyond the cube": {func(p []float64) float64 { return math.Hypot(p[0]-2, p[1]+1) }, []float64{1, 0}},
		"a kink": {func(p []float64) float64 {
			return math.Sqrt(math.Abs(p[0]-0.25)) + math.Abs(p[1]-0.5)
		}, []float64{0.25, 0.5}},
	} {
		start := []float64{0.1, 0.9}
		best := simplex.Minimize(c.f, simplex.Vertex{Point: start, Value: c.f(start)}, 0.2, 1e-10, 400)
		if diff := cmp.Diff(c.want, best.Point, cmpopts.EquateApprox(0, 0.01)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
