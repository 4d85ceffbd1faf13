package sim

import (
	"math"
	"math/rand/v2"
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

var (
	roomy = resources.Size{CPU: 4000, Memory: 4096}
	slo   = tuner.SLO{ResponseTime: 0.05, MaxErrorRatio: 0.01}
)

func shopAt(load float64, web resources.Size, threads, timeout int64) Input {
	return Input{
		VMs: []resources.Size{web, roomy}, Load: load,
		Parameters: map[string]int64{MaxThreads: threads, SessionTimeout: timeout},
	}
}

func databaseAt(load float64, pool, heap int64) Input {
	return Input{
		VMs: []resources.Size{roomy}, Load: load, Parameters: map[string]int64{BufferPool: pool, HeapTable: heap},
	}
}

func TestServerAgreesWithQueueingTheory(t *testing.T) {
	tests := []struct {
		name                   string
		server                 server
		load                   float64
		admitted, responseTime float64
	}{
		{"M/M/1", server{workers: 1, backlog: 5000, stations: []float64{0.1}}, 8, 1, 0.1 / (1 - 0.8)},
		{"M/M/2", server{workers: 2, backlog: 5000, delay: 1}, 1, 1, 4.0 / 3},
		{"Erlang loss", server{workers: 2, delay: 1}, 1, 0.8, 1},
		{"two queues in a row", server{workers: 5000, stations: []float64{0.1, 0.05}}, 5, 1, 0.1/0.5 + 0.05/0.75},
		{"deep overload", server{workers: 1, backlog: 999, stations: []float64{0.1}}, 1e4, 0.001, 100},
	}
	for _, test := range tests {
		admitted, responseTime := test.server.solve(test.load)
		if math.Abs(admitted/test.admitted-1) > 1e-5 || math.Abs(responseTime/test.responseTime-1) > 1e-5 {
			t.Errorf("%s admits %v in %v s, want %v in %v s", test.name, admitted, responseTime, test.admitted,
				test.responseTime)
		}
	}
}

func TestStarvedShopLooksIdle(t *testing.T) {
	starved := NewShop().Evaluate(shopAt(600, roomy, 50, 30))
	if cpu, _ := starved.Tiers[0].Utilization(roomy); cpu > 0.2 || starved.ErrorRatio < 0.5 {
		t.Errorf("with 50 threads: %+v", starved)
	}
	if fed := NewShop().Evaluate(shopAt(600, roomy, 300, 30)); !fed.Meets(slo, 600) {
		t.Errorf("with 300 threads: %+v", fed)
	}
}

func TestSheddingShopAnswersQuicklyAndMisses(t *testing.T) {
	shop := NewShop()
	shop.Backlog = 0
	if r := shop.Evaluate(shopAt(600, roomy, 50, 30)); r.ResponseTime > slo.ResponseTime || r.Meets(slo, 600) {
		t.Errorf("%+v", r)
	}
}

func TestSessionsTradeMemoryForCPU(t *testing.T) {
	short := NewShop().Evaluate(shopAt(300, roomy, 200, 1))
	long := NewShop().Evaluate(shopAt(300, roomy, 200, 30))
	if short.Tiers[0].Memory >= long.Tiers[0].Memory || short.Tiers[0].CPU <= long.Tiers[0].CPU {
		t.Errorf("short sessions %+v, long ones %+v", short.Tiers[0], long.Tiers[0])
	}
}

func TestShortMemoryKillsTheApplication(t *testing.T) {
	at := func(memory int64) Result {
		return NewShop().Evaluate(shopAt(400, resources.Size{CPU: 4000, Memory: memory}, 200, 30))
	}
	if r := at(1408); r.OutOfMemory || !r.Meets(slo, 400) {
		t.Errorf("with enough: %+v", r)
	}
	if r := at(1280); !r.OutOfMemory || r.ErrorRatio < restartOutage || r.Throughput == 0 {
		t.Errorf("a little short: %+v", r)
	}
	if r := at(512); !r.OutOfMemory || r.Throughput != 0 {
		t.Errorf("far short: %+v", r)
	}
}

func TestBufferPoolHelpsAsItWarms(t *testing.T) {
	in := databaseAt(300, 128, 64)
	previous := NewDatabase().Evaluate(in)
	in.Parameters[BufferPool] = 1280
	warm := NewDatabase().Evaluate(in)
	for interval := range 5 {
		in.Cache = &previous.Cache
		now := NewDatabase().Evaluate(in)
		if now.ResponseTime >= previous.ResponseTime || now.ResponseTime <= warm.ResponseTime {
			t.Fatalf("interval %d takes %v s, after %v s and before %v s", interval, now.ResponseTime,
				previous.ResponseTime, warm.ResponseTime)
		}
		previous = now
	}
}

func TestSmallHeapTablesSpill(t *testing.T) {
	small := NewDatabase().Evaluate(databaseAt(300, 1280, 16))
	large := NewDatabase().Evaluate(databaseAt(300, 1280, 128))
	if small.ResponseTime <= large.ResponseTime || small.Tiers[0].Memory >= large.Tiers[0].Memory {
		t.Errorf("small %+v, large %+v", small, large)
	}
}

func TestResultsArePhysical(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		size := resources.Size{CPU: 100 + random.Int64N(8000), Memory: 256 + random.Int64N(4096)}
		load := float64(random.IntN(4)) * 1000 * random.Float64()
		model := Model(NewShop())
		in := shopAt(load, size, random.Int64N(1000), random.Int64N(60))
		if random.IntN(2) == 0 {
			model, in = NewDatabase(), databaseAt(load, random.Int64N(3000), random.Int64N(256))
			in.VMs[0] = size
		}
		r := model.Evaluate(in)
		sound := r.ResponseTime > 0 && r.ErrorRatio >= 0 && math.Abs(r.Throughput-load*(1-r.ErrorRatio)) < 1e-6
		if !sound || r.Tiers[0].CPU > float64(size.CPU)+1e-6 {
			t.Fatalf("%+v gives %+v", in, r)
		}
		in.VMs[0] = resources.Size{CPU: 2 * size.CPU, Memory: 2 * size.Memory}
		if larger := model.Evaluate(in); larger.Throughput < r.Throughput-1e-6 {
			t.Fatalf("%+v serves %v, but half the VM serves %v", in, larger.Throughput, r.Throughput)
		}
	}
}

func TestAJobSlowsRequestsButOnlyItsMemoryKills(t *testing.T) {
	in := shopAt(500, roomy, 300, 10)
	alone := NewShop().Evaluate(in)
	in.Beside.CPU = 8000
	busy := NewShop().Evaluate(in)
	cpu, _ := busy.Tiers[0].Utilization(roomy)
	if cpu < 1 || busy.ResponseTime <= alone.ResponseTime || busy.OutOfMemory {
		t.Errorf("beside a job that wants 8 cores: %+v", busy)
	}
	in.Beside.Memory = 4000
	if full := NewShop().Evaluate(in); !full.OutOfMemory {
		t.Errorf("beside a job that takes the memory: %+v", full)
	}
}

func TestADatabaseSlowsWithoutItsPageCache(t *testing.T) {
	database := NewDatabase()
	database.HotData, database.Files = 2000, 3000
	in := databaseAt(150, 128, 32)
	if cached := database.Evaluate(in); cached.PageCache != 3000 || !cached.Meets(slo, 150) {
		t.Errorf("with room for its files: %+v", cached)
	}
	in.VMs[0].Memory = 768
	if cut := database.Evaluate(in); cut.PageCache > 300 || cut.OutOfMemory || cut.Meets(slo, 150) {
		t.Errorf("with room only for what it uses: %+v", cut)
	}
}
