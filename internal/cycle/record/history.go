package record

import (
	"maps"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// History is the latest intervals, oldest first.
type History []Point

// Point is one interval.
type Point struct {
	Time time.Time           `json:"time"`
	VMs  map[string]VMPoint  `json:"vms,omitempty"`
	Apps map[string]AppPoint `json:"apps,omitempty"`
}

// VMPoint is one entry of spec.vms in one interval.
type VMPoint struct {
	resources.Size

	Replicas int `json:"replicas"`
}

// AppPoint is one application in one interval, in seconds and requests per second. What is unknown is zero.
type AppPoint struct {
	Verdict      tuner.Verdict `json:"verdict"`
	Objective    float32       `json:"objective"`
	ResponseTime float32       `json:"responseTime,omitempty"`
	Load         float32       `json:"load,omitempty"`
	// Forecast is the load that was predicted in this interval for a later one.
	Forecast float32 `json:"forecast,omitempty"`
	// Parameters are in the units of tuner.Config.
	Parameters map[string]int64 `json:"parameters,omitempty"`
}

// Add appends an interval, and drops as many old ones as keep the record small.
func (h History) Add(point Point) History {
	const mostPoints, mostEntries = 120, 4000
	entries := 1 + len(point.VMs)
	for _, app := range point.Apps {
		entries += 1 + len(app.Parameters)
	}
	h = append(h, point)
	return h[max(len(h)-min(mostPoints, max(mostEntries/entries, 1)), 0):]
}

// Merge lays the histories of several groups over the times of the longest. Each has, at each of those times,
// its nearest interval.
func Merge(histories ...History) History {
	var times History
	for _, history := range histories {
		if len(history) > len(times) {
			times = history
		}
	}
	var merged History
	for _, at := range times {
		point := Point{Time: at.Time, VMs: map[string]VMPoint{}, Apps: map[string]AppPoint{}}
		for _, history := range histories {
			if len(history) > 0 {
				nearest := history.nearest(at.Time)
				maps.Copy(point.VMs, nearest.VMs)
				maps.Copy(point.Apps, nearest.Apps)
			}
		}
		merged = append(merged, point)
	}
	return merged
}

func (h History) nearest(at time.Time) Point {
	i, _ := slices.BinarySearchFunc(h, at, func(point Point, at time.Time) int { return point.Time.Compare(at) })
	if i == len(h) || i > 0 && at.Sub(h[i-1].Time) < h[i].Time.Sub(at) {
		i--
	}
	return h[i]
}

// Savings add up, over time, what the VMs had at first less what they had since.
type Savings struct {
	CoreHours float64 `json:"coreHours"`
	GiBHours  float64 `json:"gibHours"`
}

// Add counts a saving that lasted for some time. It is negative where VMs grew.
func (s *Savings) Add(saved resources.Size, lasted time.Duration) {
	s.CoreHours += float64(saved.CPU) / 1000 * lasted.Hours()
	s.GiBHours += float64(saved.Memory) / 1024 * lasted.Hours()
}

// Plus is the sum of two savings.
func (s Savings) Plus(other Savings) Savings {
	return Savings{CoreHours: s.CoreHours + other.CoreHours, GiBHours: s.GiBHours + other.GiBHours}
}
