package price

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// The range of a price. Outside it, sums and the ratio would lose their meaning.
const least, most = 1e-6, 1e12

// Bind adds --core-price, --gib-price and --currency. The result holds the defaults until the flags are parsed.
func Bind(flags *pflag.FlagSet) *Prices {
	p := Default()
	flags.Var((*amountFlag)(&p.Core), "core-price", "price of a core for a month of 730 hours")
	flags.Var((*amountFlag)(&p.GiB), "gib-price", "price of a GiB of memory for a month of 730 hours")
	flags.Var((*currencyFlag)(&p.Currency), "currency", "currency of the prices; nothing is converted")
	return &p
}

// Overridden is p with the prices that were given to the flags of Bind.
func (p Prices) Overridden(flags *pflag.FlagSet) Prices {
	flags.Visit(func(flag *pflag.Flag) {
		switch given := flag.Value.String(); flag.Name {
		case "core-price":
			p.Core = Amount(given)
		case "gib-price":
			p.GiB = Amount(given)
		case "currency":
			p.Currency = given
		}
	})
	return p
}

type amountFlag float64

func (a *amountFlag) String() string { return exact(float64(*a)) }

func (*amountFlag) Type() string { return "number" }

func (a *amountFlag) Set(text string) error {
	amount, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return errors.New("give a plain number such as 12.5, with no comma and no currency")
	}
	if inRange := least <= amount && amount <= most; !inRange {
		return errors.New("give a price above zero, from 1e-6 to 1e12")
	}
	*a = amountFlag(amount)
	return nil
}

type currencyFlag string

var currencyCode = regexp.MustCompile(`^[A-Za-z]{3}$`)

func (c *currencyFlag) String() string { return string(*c) }

func (*currencyFlag) Type() string { return "code" }

func (c *currencyFlag) Set(text string) error {
	if !currencyCode.MatchString(text) {
		return errors.New("give a code of three letters, such as EUR")
	}
	*c = currencyFlag(strings.ToUpper(text))
	return nil
}
