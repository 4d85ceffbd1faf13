package placement

import (
	"slices"
	"testing"
)

// The paper's Fig. 3: five VMs on four hosts.
var parent1, parent2 = Chromosome{0, 1, 0, 2, 3}, Chromosome{3, 0, 3, 2, 0}

func bits(c Chromosome) string {
	text := make([]byte, 4*len(c))
	for i := range text {
		text[i] = '0'
		if c.isSet(i) {
			text[i] = '1'
		}
	}
	return string(text)
}

func TestEncodingAndOperators(t *testing.T) {
	flipped := func(bit, fallback int) Chromosome {
		c := slices.Clone(parent1)
		c.flip(bit, fallback)
		return c
	}
	for name, test := range map[string]struct {
		got  Chromosome
		want string
	}{
		"the paper's first parent":            {parent1, "10100010000001000001"},
		"the paper's second parent":           {parent2, "01001000000001010100"},
		"crossover cuts each column alike":    {parent1.cross(parent2, 2), "10001" + "01000" + "00010" + "00100"},
		"setting a bit clears its row":        {flipped(1, 3), "11100" + "00000" + "00010" + "00001"},
		"clearing a bit sets another instead": {flipped(0, 2), "00100" + "01000" + "10010" + "00001"},
	} {
		if got := bits(test.got); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestRouletteFavoursTheFitButExcludesNone(t *testing.T) {
	s := newSearch(Problem{Hosts: hosts(1)})
	population := []individual{
		{genes: Chromosome{0}, cost: 1}, {genes: Chromosome{1}, cost: 5}, {genes: Chromosome{2}, cost: 50},
	}
	var picks [3]int
	for range 2000 {
		picks[s.roulette(population)[0]]++
	}
	if picks[0] <= picks[1] || picks[1] <= picks[2] || picks[2] == 0 {
		t.Errorf("picked %v times, from the best to the worst", picks)
	}
}
