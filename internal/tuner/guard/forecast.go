package guard

import (
	"time"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/internal/tuner/week"
	"cotuner.io/cotuner/internal/tuner/week/season"
)

// This file forecasts the load of the applications that have a VM which can follow it.

// The prices of a change, in time of the application's bill. A new cap is an event, and restarts the measurement.
// A change of the count is priced lower, as a machine's boot is on the bill already.
const capPrice, countPrice = 30 * time.Second, 5 * time.Second

// tasks has, by application, what its quickly changing VMs ask of a forecast.
func (g *Guard) tasks() (tasks map[string]season.Task) {
	for _, vm := range g.Problem.VMs {
		if !week.Follows(g.Problem, vm, g.appsOn[vm.Name], g.Seen) {
			continue
		}
		own := season.Task{Lead: g.Problem.Interval, ChangePrice: capPrice}
		if vm.Scaling != nil {
			own = season.Task{Lead: time.Duration(vm.Scaling.Boot+1) * g.Problem.Interval, ChangePrice: countPrice}
		}
		app := g.appsOn[vm.Name][0].Name
		tuner.Put(&tasks, app, season.Task{
			Lead: max(own.Lead, tasks[app].Lead), ChangePrice: max(own.ChangePrice, tasks[app].ChangePrice),
		})
	}
	return tasks
}

func (g *Guard) forecast(tasks map[string]season.Task, past *history.State, options season.Options) {
	earlier := g.state.Seasons
	g.state.Seasons = nil
	for app, task := range tasks {
		model, forecast := season.Review(earlier[app], past.App(app).Detail, g.Seen.Time, task, options)
		if model != nil {
			tuner.Put(&g.state.Seasons, app, model)
		}
		tuner.Put(&g.forecasts, app, forecast)
	}
}

// Forecast is the load that a VM is to be ready for, with the week's need that turns it into CPU. Both are nil for
// a VM that follows no forecast.
func (g *Guard) Forecast(vm string) (*season.Forecast, *week.Need) {
	need, apps := g.week[vm], g.appsOn[vm]
	if need == nil || need.Quick == nil || len(apps) != 1 || g.forecasts[apps[0].Name] == nil {
		return nil, nil
	}
	return g.forecasts[apps[0].Name], need
}
