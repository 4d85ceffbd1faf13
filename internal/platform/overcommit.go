package platform

import (
	"math"

	"cotuner.io/cotuner/internal/resources"
)

// Overcommit is the share of a change in a machine's size that its host's scheduler does not see, from 0 to 1.
type Overcommit struct {
	CPU    float64 `json:"cpu,omitempty"`
	Memory float64 `json:"memory,omitempty"`
}

// Freed is what the scheduler gets back when a guest gives something up. Both are negative for growth.
func (o Overcommit) Freed(given resources.Size) resources.Size {
	seen := func(amount int64, unseen float64) int64 { return int64(math.Round(float64(amount) * (1 - unseen))) }
	return resources.Size{CPU: seen(given.CPU, o.CPU), Memory: seen(given.Memory, o.Memory)}
}
