package sim

import (
	"math"
	"testing"
)

func TestClosedServerAgreesWithQueueingTheory(t *testing.T) {
	tests := []struct {
		name                     string
		server                   server
		clients, think           float64
		throughput, responseTime float64
	}{
		{"a lone client", server{workers: 5, stations: []float64{0.5}}, 1, 2, 0.4, 0.5},
		{"two machines and a repairman", server{workers: 1, stations: []float64{1}}, 2, 1, 0.8, 1.5},
		{"a saturated station", server{workers: 100, stations: []float64{0.01}}, 3000, 4, 100, 26},
		{"too few workers", server{workers: 50, delay: 0.1, linger: 0.4}, 3000, 4, 100, 26},
		{"no clients", server{workers: 5, stations: []float64{0.5}}, 0, 2, 0, 0.5},
	}
	for _, test := range tests {
		throughput, responseTime := test.server.solveClosed(test.clients, test.think)
		if math.Abs(throughput-test.throughput) > 1e-4 || math.Abs(responseTime-test.responseTime) > 1e-4 {
			t.Errorf("%s: %v requests/s in %v s, want %v in %v",
				test.name, throughput, responseTime, test.throughput, test.responseTime)
		}
	}
}

func TestClientsWhoWaitAreNeverRefusedAndObeyTheResponseTimeLaw(t *testing.T) {
	for _, threads := range []int64{50, 150, 400} {
		in := shopAt(750, roomy, threads, 10)
		in.Think = 4
		r := NewShop().Evaluate(in)
		if clients := r.Throughput * (in.Think + r.ResponseTime); math.Abs(clients-3000) > 0.01 || r.ErrorRatio != 0 {
			t.Errorf("%d threads: %+v accounts for %v of 3000 clients", threads, r, clients)
		}
	}
}
