package model

import (
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestAPredictionDoesNotDependOnTheOnesBeforeIt(t *testing.T) {
	p := plant(4)
	p.delay = func(value, load float64) float64 { return 0.2 + load/value/4 }
	p.run(3, 100, 200, 50, 100)
	random := rand.New(rand.NewPCG(1, 2))
	values := p.values(100)
	var reused []Prediction
	for range 200 {
		values[random.IntN(len(values))] = 50 * (1 + random.Int64N(3))
		loads := make([]float64, 1+random.IntN(3))
		for i := range loads {
			loads[i] = float64(100 * (1 + random.IntN(2)))
		}
		reused = p.model.Predict(reused, values, loads...)

		unused := *p.model
		unused.recent = nil
		if want := unused.Predict(nil, values, loads...); !reflect.DeepEqual(reused, want) {
			t.Fatalf("values %v at loads %v: the prediction differs from a first one", values, loads)
		}
	}
}
