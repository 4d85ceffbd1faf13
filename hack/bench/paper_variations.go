package main

import "slices"

// variation is the three mixes with one thing changed, to show what a claim hangs on.
type variation struct {
	name      string
	scenario  scenario
	unguarded bool
	// noValues applies to Published, and not to the two rivals that are made of its parts.
	noValues bool
}

var variations = []variation{
	{name: "Nothing", scenario: closedMixes},
	{name: "No safety rules", scenario: closedMixes, unguarded: true},
	{name: "Each mix lasts 320 intervals", scenario: closedMixes.slowed(4)},
	{name: "It learns no values", scenario: closedMixes, noValues: true},
}

// slowed makes every load of a scenario last some times as long.
func (s scenario) slowed(factor int) scenario {
	return scenario{s.name, factor * s.intervals, func(st stage) {
		s.set(st)
		for name, workload := range st.Workloads {
			load := workload.Load
			workload.Load = func(interval int) float64 { return load(interval / factor) }
			st.Workloads[name] = workload
		}
	}}
}

// varyMixes sets Published against its rivals in each variation. They are quick, and differ little, so they get
// more seeds than Hybrid does.
func varyMixes(seeds int) (*table, error) {
	const moreSeeds = 4
	t := newTable("variations", "Changed", "Served", "Against Simplex only", "Basic RL", "Applications only",
		"Each host alone", "Violations against Simplex only", "Basic RL")
	for _, v := range variations {
		ours, simplex, basic := paperTuning, simplexOnly, basicRL
		ours.unguarded, simplex.unguarded, basic.unguarded = v.unguarded, v.unguarded, v.unguarded
		ours.options.Published.NoValues = v.noValues
		rivals := []contender{simplex.coordinated(), basic.coordinated(), ours.applicationOnly(), ours.perHost()}
		results, err := race(v.scenario.labs(moreSeeds*seeds), append(slices.Clone(rivals), ours.coordinated())...)
		if err != nil {
			return nil, err
		}
		row := []string{v.name, percent(results[ours.name].served(wholeRun))}
		for _, rival := range rivals {
			row = append(row, compare(results[ours.name], results[rival.name], throughput).String())
		}
		for _, rival := range []tuning{simplex, basic} {
			row = append(row, compare(results[ours.name], results[rival.name], violations).String())
		}
		t.add(row...)
	}
	return t, nil
}
