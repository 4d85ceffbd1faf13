package price

import (
	"strconv"

	"cotuner.io/cotuner/api/v1alpha1"
)

// Decimal writes an amount as status has it.
func Decimal(amount float64) string { return strconv.FormatFloat(Round(amount), 'f', 2, 64) }

// Amount reads what Decimal wrote. Anything else is zero.
func Amount(decimal string) float64 {
	amount, _ := strconv.ParseFloat(decimal, 64)
	return amount
}

// Status writes the prices as status has them.
func (p Prices) Status() *v1alpha1.Prices {
	return &v1alpha1.Prices{Core: exact(p.Core), GiB: exact(p.GiB), Currency: p.Currency, Note: p.Sentence()}
}

// FromStatus returns the prices that the manager has stated, or else the defaults.
func FromStatus(stated *v1alpha1.Prices) Prices {
	var p Prices
	if stated == nil || (*amountFlag)(&p.Core).Set(stated.Core) != nil || (*amountFlag)(&p.GiB).Set(stated.GiB) != nil {
		return Default()
	}
	p.Currency = stated.Currency
	return p
}
