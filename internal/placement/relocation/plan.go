package relocation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"cotuner.io/cotuner/internal/calendar"
	"cotuner.io/cotuner/internal/placement"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/tuner"
)

// Plan is called once in each interval. It searches for a better placement if a machine was added, a wanted size
// does not fit, a host is hot for the second time in a row, or the last plan was not finished. It moves nothing.
func Plan(ctx context.Context, c Cluster) error {
	state := c.State
	state.dropPlan()
	unfinished, wasHot := state.Unfinished, state.Hot
	state.Unfinished, state.Hot, state.Note, state.Planned = false, nil, "", c.Now

	present := map[string]bool{}
	byPlatform := map[string][]Machine{}
	for _, m := range c.Machines {
		name := m.Target.Target().Platform
		present[keyOf(m.Machine)], byPlatform[name] = true, append(byPlatform[name], m)
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(byPlatform)) {
		if mover, moves := c.Platforms[name].(platform.Mover); moves {
			view := &platformView{Cluster: c, mover: mover, machines: byPlatform[name]}
			errs = append(errs, view.plan(ctx, unfinished, wasHot))
		}
	}
	for i := range state.Plan {
		state.Plan[i].Order = i
	}
	// A machine that is away for a moment keeps its cooldown.
	maps.DeleteFunc(state.Machines, func(key string, rest Rest) bool {
		return !present[key] && c.Now.After(rest.until(c.Cooldown))
	})
	return errors.Join(errs...)
}

func (s *platformView) plan(ctx context.Context, unfinished bool, wasHot []string) error {
	state := s.State
	// Until the search has run, it is still due.
	defer func() { state.Unfinished = state.Unfinished || unfinished }()
	if err := s.survey(ctx); err != nil {
		return err
	}
	cause := cmp.Or(s.heat(wasHot), s.newcomer())
	if cause == "" && unfinished {
		cause = "the last plan was not finished"
	}
	if len(s.machines) == 0 || cause == "" && !slices.ContainsFunc(s.machines, Machine.wantsMore) {
		return nil
	}
	if err := s.consider(ctx); err != nil {
		return err
	}
	if cause = cmp.Or(s.shortage(), cause); cause == "" {
		return nil
	}
	problem, err := s.buildProblem(ctx)
	if err != nil {
		return err
	}
	plan := placement.Solve(problem)
	state.Plan = append(state.Plan, s.explain(problem, plan)...)
	if len(plan.Moves) == 0 {
		state.Note = cause + ", but " + s.obstacle()
	}
	for _, m := range s.machines {
		if key := keyOf(m.Machine); s.measured(m) {
			tuner.Put(&state.Machines, key, state.Machines[key])
			unfinished = false
		}
	}
	return nil
}

func (m Machine) wantsMore() bool { return m.Wanted.Max(m.Size) != m.Size }

// heat notes which of the machines' hosts are hot, and names one that was so before. One busy window moves nothing.
func (s *platformView) heat(wasHot []string) (cause string) {
	for _, h := range s.hosts {
		before := slices.Contains(wasHot, h.Name)
		hot := h.measured && h.utilisation() > hotShare
		if len(h.machines) > 0 && (hot || before && !h.measured) {
			s.State.Hot = append(s.State.Hot, h.Name)
		}
		if hot && before {
			cause = fmt.Sprintf("host %s is at %s CPU", h.Name, percent(h.utilisation()))
		}
	}
	return cause
}

func (s *platformView) newcomer() string {
	for _, m := range s.machines {
		if _, known := s.State.Machines[keyOf(m.Machine)]; !known && s.measured(m) {
			return m.Name + " was added"
		}
	}
	return ""
}

// shortage names a machine whose wanted size has no room where its resize would put it.
func (s *platformView) shortage() string {
	for i, m := range s.machines {
		prospect, home := s.prospects[i], s.host(m.Host)
		roomy := fits(prospect.Holds.Minus(home.Guests[m.NamespacedName]), home.Free)
		if prospect.GrowsByMoving {
			roomy = slices.ContainsFunc(prospect.Targets, func(name string) bool {
				return s.host(name) != nil && fits(prospect.Needs, s.host(name).Free)
			})
		}
		if s.grows(i) && !roomy {
			return m.Name + " has no room to grow"
		}
	}
	return ""
}

// obstacle says why the search found nothing. Machines on hot hosts are the likeliest to be asked about.
func (s *platformView) obstacle() string {
	for i, m := range s.machines {
		if why := s.stays(i); why != "" && (s.grows(i) || slices.Contains(s.State.Hot, m.Host)) {
			return m.Name + " stays: " + why
		}
	}
	return "no move that fits would gain more than it costs"
}

// stays says why a machine may not move, if it may not.
func (s *platformView) stays(i int) string {
	m, prospect := s.machines[i], s.prospects[i]
	until := s.State.Machines[keyOf(m.Machine)].until(s.Cooldown)
	switch {
	case prospect.Pinned != nil:
		return prospect.Pinned.Message
	case len(prospect.Targets) == 0:
		return "no other host is open to it"
	case !s.measured(m):
		return "its load or its host's is not known"
	case s.Now.Before(until) && !s.leaving(i):
		// One that leaves will migrate for its resize in any case.
		return "it cools down until " + calendar.Format(until.UTC())
	}
	return ""
}

func (s *platformView) grows(i int) bool {
	return s.machines[i].wantsMore() && s.prospects[i].Size != s.machines[i].Size
}

func (s *platformView) leaving(i int) bool { return s.grows(i) && s.prospects[i].GrowsByMoving }

func (s *platformView) measured(m Machine) bool {
	return m.CPU != nil && (m.Progress == platform.Settled || m.Progress == platform.Refused) && s.host(m.Host).measured
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
