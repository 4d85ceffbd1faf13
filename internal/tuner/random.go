package tuner

import (
	"hash/fnv"
	"math/rand/v2"
)

// Random returns the random stream of one name in one interval. No generator has to be saved, and one
// application's draws do not depend on which others there are.
func (p Problem) Random(name string, interval int) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	const odd = 0x9e3779b97f4a7c15
	return rand.New(rand.NewPCG(p.Seed^hash.Sum64(), uint64(interval+1)*odd))
}
