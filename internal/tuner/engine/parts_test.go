package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

func reopened(t *testing.T, state engine.State) (opened engine.State) {
	t.Helper()
	if err := json.Unmarshal(encode(t, state), &opened); err != nil {
		t.Fatal(err)
	}
	return opened
}

// scatter stores a state in up to three parts, and adds them up again.
func (c chaos) scatter(t *testing.T, problem tuner.Problem, state engine.State) (sum engine.State) {
	t.Helper()
	var vms, apps [3][]string
	for _, vm := range problem.VMs {
		i := c.IntN(len(vms))
		vms[i] = append(vms[i], vm.Name)
	}
	for _, app := range problem.Apps {
		i := c.IntN(len(apps))
		apps[i] = append(apps[i], app.Name)
	}
	for i := range vms {
		sum.Add(reopened(t, state.Part(vms[i], apps[i])))
	}
	return sum
}

func checkParts(t *testing.T, strategy engine.Strategy, known past, seed uint64) {
	c := chaos{rand.New(rand.NewPCG(seed, 3))}
	problem, config := c.problem(seed)
	if seed%2 == 0 {
		problem.VMs[0].Scaling = &tuner.Scaling{Min: 1, Max: 4, Boot: 1, Patience: 5}
	}
	now := time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)
	var whole engine.State
	if known == someDays {
		c.fill(&whole, problem, config, now)
	} else {
		problem.RequiredHistory = 0
	}
	scattered := reopened(t, whole)
	for interval := range 20 {
		seen := c.observe(problem, config.Clone())
		seen.Time = now.Add(time.Duration(interval) * problem.Interval)
		scattered = c.scatter(t, problem, scattered)
		if want, got := encode(t, whole), encode(t, scattered); !bytes.Equal(want, got) {
			t.Fatalf("seed %d, interval %d: the parts add up to\n%s\nnot to\n%s", seed, interval, got, want)
		}
		decision := engine.Step(strategy, problem, &whole, seen)
		if diff := cmp.Diff(decision, engine.Step(strategy, problem, &scattered, seen)); diff != "" {
			t.Fatalf("seed %d, interval %d: the decision differs:\n%s", seed, interval, diff)
		}
		config = decision.Config
	}
}

func TestAStateIsTheSumOfItsParts(t *testing.T) {
	for _, strategy := range strategies {
		for _, known := range []past{inALab, someDays} {
			t.Run(fmt.Sprint(strategy, ", ", known), func(t *testing.T) {
				for seed := range uint64(12) {
					checkParts(t, strategy, known, seed)
				}
			})
		}
	}
}

func TestAPartHasNothingOfOtherNames(t *testing.T) {
	for _, strategy := range strategies {
		s := starvedShop(1, 40, sim.Steady(400))
		s.AddShop("other", sim.NewShop(), sim.Steady(100))
		state := play(t, strategy, s).state
		stored := encode(t, state.Part([]string{"other-web", "other-db"}, []string{"other"}))
		if bytes.Contains(stored, []byte("shop")) || !bytes.Contains(stored, []byte("other-db")) {
			t.Errorf("%s keeps %s", strategy, stored)
		}
		if got, want := encode(t, state.Part(nil, nil)), encode(t, engine.State{}); !bytes.Equal(got, want) {
			t.Errorf("%s keeps %s of nothing", strategy, got)
		}
	}
}

func TestWhatIsLeftOutOfTheProblemIsNotForgotten(t *testing.T) {
	vms, apps := []string{"shop-web", "shop-db"}, []string{"shop"}
	for _, strategy := range strategies {
		state := play(t, strategy, starvedShop(1, 10, sim.Steady(400))).state
		before := encode(t, state.Part(vms, apps))
		for range 1000 {
			engine.Step(strategy, tuner.NewProblem(1), &state, tuner.Observation{})
		}
		if after := encode(t, state.Part(vms, apps)); !bytes.Equal(before, after) {
			t.Errorf("%s went from\n%s\nto\n%s", strategy, before, after)
		}
	}
}

func TestPublishedSettlesThoughItsClusterComesAndGoes(t *testing.T) {
	s := sim.NewScenario(1, 150)
	s.AddShop("shop", sim.NewShop(), sim.Steady(200))
	s.AddShop("other", sim.NewShop(), sim.Steady(200))
	s.Problem.Pools = []tuner.Pool{{Name: "host", VMs: []string{"shop-web", "shop-db", "other-web", "other-db"}}}
	alone := s.Problem
	alone.VMs, alone.Apps = alone.VMs[:2], alone.Apps[:1]
	alone.Pools = []tuner.Pool{{Name: "host", VMs: []string{"shop-web", "shop-db"}}}

	var state engine.State
	var interval int
	settled := map[string]bool{}
	s.Run(func(seen tuner.Observation) tuner.Config {
		interval++
		decision := engine.Step(engine.Published, []tuner.Problem{alone, s.Problem}[interval%2], &state, seen)
		for name, report := range decision.Apps {
			settled[name] = report.Settled
		}
		return decision.Config
	})
	if !settled["shop"] || !settled["other"] {
		t.Errorf("settled: %v", settled)
	}
}
