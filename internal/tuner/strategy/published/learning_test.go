package published

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// rewarded is an agent with one axis, whose last move has had a reward.
func rewarded(reward float64, made move) agent {
	return agent{
		appSet: &appSet{state: &State{}, options: Options{}.withDefaults()},
		turn:   &turn{Axes: []string{"axis"}, Moves: []move{made}},
		reward: reward,
	}
}

func TestUpdateIsThePapersTemporalDifference(t *testing.T) {
	a := rewarded(2, move{Level: 0, Action: increase})
	*a.values(0) = table{0: {1, 1, 10}, 1: {50, 20, 50}}
	a.Calm = 2
	a.update([]move{{Level: 1, Action: keep}})
	const want = 10 + 0.1*(2+0.9*20-10)
	if got := (*a.values(0))[0][increase]; math.Abs(got-want) > 1e-9 || a.Calm != 0 {
		t.Errorf("the value is %v after %d calm updates, want %v after none", got, a.Calm, want)
	}
}

func TestValuesThatPredictTheRewardHaveConverged(t *testing.T) {
	a := rewarded(2, move{Action: keep})
	for range converged {
		a.update(a.Moves)
	}
	if a.Calm != converged {
		t.Errorf("%d calm updates, want %d", a.Calm, converged)
	}
}

func TestGreedyChoices(t *testing.T) {
	type set = map[action]bool
	missed := Situation{Missed: true}
	for name, test := range map[string]struct {
		row       [actions]float64
		situation Situation
		advice    Advice
		want      set
	}{
		"the highest value": {row: [actions]float64{decrease: 1}, situation: missed, want: set{decrease: true}},
		"the SLO is met":    {want: set{keep: true}},
		"a busy VM misses":  {situation: missed, advice: Advice{NoDecrease: true}, want: set{increase: true}},
		"an unguided miss":  {situation: missed, want: set{decrease: true, keep: true, increase: true}},
		"a neighbour starves": {
			situation: Situation{Crowds: true}, advice: Advice{NoIncrease: true}, want: set{decrease: true},
		},
	} {
		random, got := rand.New(rand.NewPCG(1, 1)), set{}
		for range 50 {
			allowed := []action{keep, increase, decrease}
			got[greediest(axis{Situation: test.situation}, allowed, &test.row, test.advice, random)] = true
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
