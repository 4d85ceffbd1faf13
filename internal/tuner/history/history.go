// Package history keeps five weeks of each VM's use and each application's load and response time, by the hour.
// Where a VM can follow it, two weeks of the load are also kept in detail.
//
// The tuner adds each interval as it ends. The caller fills in what is missing from Prometheus: at first sight,
// and after a gap.
package history

import (
	"maps"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/tuner"
)

const (
	// Kept outlasts most retention, and covers a month's end.
	Kept      = keptHours * time.Hour
	keptHours = 5 * 7 * 24

	// longestPause is the time between intervals that a migration or a restart explains.
	longestPause = 15 * time.Minute
)

// Step is the spacing, and the window, of the readings that fill a gap. It is the interval where it can be, so that
// a past peak is as sharp as a measured one, but long enough to bound the work and short enough to show a job.
func Step(interval time.Duration) time.Duration {
	return min(max(interval, 90*time.Second), 5*time.Minute).Truncate(time.Second)
}

// State is the history of each VM and application, by name. Its zero value is empty.
type State struct {
	VMs  map[string]*VM  `json:"vms,omitempty"`
	Apps map[string]*App `json:"apps,omitempty"`
}

// VM returns a VM's history, which starts empty.
func (s *State) VM(name string) *VM { return entry(&s.VMs, name) }

// App returns an application's history, which starts empty.
func (s *State) App(name string) *App { return entry(&s.Apps, name) }

func entry[T VM | App](all *map[string]*T, name string) *T {
	if (*all)[name] == nil {
		tuner.Put(all, name, new(T))
	}
	return (*all)[name]
}

// Keep drops the history of every other VM and application. One that is only stopped or failing should be kept.
func (s *State) Keep(vms, apps []string) {
	maps.DeleteFunc(s.VMs, func(name string, _ *VM) bool { return !slices.Contains(vms, name) })
	maps.DeleteFunc(s.Apps, func(name string, _ *App) bool { return !slices.Contains(apps, name) })
}

// Forget drops the hours that are older than age, to make the state smaller. The detail goes too: it only saves
// money, whereas an old peak may prevent a kill.
func (s *State) Forget(age time.Duration) {
	for name := range s.VMs {
		s.VM(name).forget(vmColumns, age)
	}
	for name := range s.Apps {
		s.App(name).forget(appColumns, age)
		s.App(name).KeepDetail(false)
	}
}

// Start is when the hour at an index of Hours(now) began.
func Start(now time.Time, index int) time.Time {
	return time.Unix((hourOf(now)-int64(keptHours-index))*3600, 0).UTC()
}
