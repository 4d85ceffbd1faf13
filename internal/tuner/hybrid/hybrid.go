// Package hybrid is the default strategy.
package hybrid

// Options remove parts of the strategy, to measure what each one earns. The zero value has them all.
type Options struct {
	NoForecast, NoTD, NoSimplex, NoProbes bool
}
