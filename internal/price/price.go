// Package price turns CPU and memory into money.
package price

import (
	"fmt"
	"math"
	"strconv"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"cotuner.io/cotuner/internal/resources"
)

// HoursPerMonth is a twelfth of a year.
const HoursPerMonth = 730

// Prices are what a core and a GiB cost for a month. Both are above zero.
type Prices struct {
	Core     float64 `json:"core"`
	GiB      float64 `json:"gib"`
	Currency string  `json:"currency"`
}

// Default returns the prices that hold until a user gives their own.
func Default() Prices { return Prices{Core: 20, GiB: 5, Currency: "USD"} }

// Ratio is the price of a GiB in cores, as the tuner takes it.
func (p Prices) Ratio() float64 { return p.GiB / p.Core }

// Monthly is what a size costs for a month. A negative size gives a negative price.
func (p Prices) Monthly(size resources.Size) float64 {
	return p.Core*float64(size.CPU)/1000 + p.GiB*float64(size.Memory)/1024
}

// OfHours is the price of so many core-hours and GiB-hours.
func (p Prices) OfHours(coreHours, gibHours float64) float64 {
	return (p.Core*coreHours + p.GiB*gibHours) / HoursPerMonth
}

// Format writes an amount for people, as in "1,234 USD" or "12.50 USD". From 100 on it leaves out the cents.
func (p Prices) Format(amount float64) string {
	rounded, decimals := Round(amount), 2
	if math.Abs(rounded) >= 100 || rounded == math.Trunc(rounded) {
		decimals = 0
	}
	return message.NewPrinter(language.English).Sprintf("%.*f %s", decimals, rounded, p.Currency)
}

// Round rounds an amount to cents.
func Round(amount float64) float64 {
	if rounded := math.Round(amount*100) / 100; rounded != 0 {
		return rounded
	}
	// A small loss would round to minus zero, which prints with its sign.
	return 0
}

// Sentence states the prices, and which of them are defaults. It belongs wherever money is shown.
func (p Prices) Sentence() string {
	var note string
	switch core, gib := p.Core == Default().Core, p.GiB == Default().GiB; {
	case core && gib:
		note = " (default prices)"
	case core:
		note = " (the core's price is the default)"
	case gib:
		note = " (the GiB's price is the default)"
	}
	return fmt.Sprintf("A core costs %s %s and a GiB %s %s for a month of %d hours%s.",
		exact(p.Core), p.Currency, exact(p.GiB), p.Currency, HoursPerMonth, note)
}

func exact(amount float64) string { return strconv.FormatFloat(amount, 'f', -1, 64) }

// Saving words a month's saving for a sentence, as in "saves 30 USD a month; ...". A negative one is a cost.
func (p Prices) Saving(amount, scheduler float64) string {
	switch amount, scheduler = Round(amount), Round(scheduler); {
	case amount == 0:
		return "saves nothing"
	case amount < 0:
		return "adds " + p.Format(-amount) + " a month, for growth"
	case scheduler == amount:
		return "saves " + p.Format(amount) + " a month; the scheduler gets all of it back"
	case scheduler <= 0:
		return "saves " + p.Format(amount) + " a month; the scheduler gets none of it back"
	}
	return "saves " + p.Format(amount) + " a month; what the scheduler gets back is worth " + p.Format(scheduler)
}
