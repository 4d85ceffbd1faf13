package model

import (
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestAPredictionDoesNotDependOnTheOnesBeforeIt(t *testing.T) {
	p := plant(4)
	p.app.Parameters[1].VM = ""
	p.app.Parameters[2].Unordered = true
	p.app.Parameters[3].MemoryPerUnit = 1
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
		p.model.now.Counts[0] = 1 + random.Int64N(2)
		reused = p.model.Predict(reused, values, loads...)
		if got, want := reused[0].VMs[0].Need, p.model.Need(0, values); got != want {
			t.Fatalf("values %v need %v MiB, want %v", values, got, want)
		}

		unused := *p.model
		clear(unused.recent[:])
		if want := unused.Predict(nil, values, loads...); !reflect.DeepEqual(reused, want) {
			t.Fatalf("values %v at loads %v: the prediction differs from a first one", values, loads)
		}
	}
}
