package report

import (
	"cmp"

	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/price"
)

// Monthly is a month at the last sizes, in money.
type Monthly struct {
	Cost float64 `json:"cost"`
	// Saved is against the first sizes, and Possible what the advice would save on top.
	Saved    Saving `json:"saved"`
	Possible Saving `json:"possible"`
}

// Saving is the worth of what the guests give up, and of what the scheduler gets back for that.
type Saving struct {
	Amount    float64 `json:"amount"`
	Scheduler float64 `json:"scheduler"`
}

func (r *Run) state(vm string) *record.VM { return cmp.Or(r.VMs[vm], new(record.VM)) }

func (r *Run) monthly() Monthly {
	var made, possible record.Saving
	for name, now := range r.last().VMs {
		made, possible = made.Plus(r.state(name).Made(now, now.Total())), possible.Plus(r.state(name).Possible(now))
	}
	cost := price.Round(r.Cluster.Prices.Monthly(total(r.last())))
	return Monthly{Cost: cost, Saved: r.priced(made), Possible: r.priced(possible)}
}

func (r *Run) priced(saving record.Saving) Saving {
	prices := r.Cluster.Prices
	return Saving{price.Round(prices.Monthly(saving.Guests)), price.Round(prices.Monthly(saving.Scheduler))}
}
