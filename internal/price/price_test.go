package price_test

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

func parse(args ...string) (price.Prices, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	prices := price.Bind(flags)
	err := flags.Parse(args)
	return *prices, err
}

func TestTheDefaultsHaveTheTunersRatio(t *testing.T) {
	if got, want := price.Default().Ratio(), tuner.NewProblem(0).GiBPrice; got != want {
		t.Errorf("a GiB costs %v cores, and %v in the tuner", got, want)
	}
}

func TestAMonthOfHoursCostsTheMonthlyPrice(t *testing.T) {
	prices := price.Prices{Core: 30, GiB: 4, Currency: "EUR"}
	if got := prices.Monthly(resources.Size{CPU: 1500, Memory: 2560}); got != 55 {
		t.Errorf("1.5 cores and 2.5 GiB cost %v, want 55", got)
	}
	if got := prices.OfHours(1.5*730, 2.5*730); got != 55 {
		t.Errorf("their hours cost %v, want 55", got)
	}
}

func TestMoneyIsWrittenForPeople(t *testing.T) {
	for amount, want := range map[float64]string{
		0: "0 USD", -0.001: "0 USD", 12.5: "12.50 USD", 40: "40 USD", 99.999: "100 USD", 1234567.8: "1,234,568 USD",
		-1500: "-1,500 USD",
	} {
		if got := price.Default().Format(amount); got != want {
			t.Errorf("%v is written %q, want %q", amount, got, want)
		}
	}
}

func TestTheSentenceSaysWhichPricesAreDefaults(t *testing.T) {
	for args, want := range map[string]string{
		"":                "A core costs 20 USD and a GiB 5 USD for a month of 730 hours (default prices).",
		"--currency eur":  "A core costs 20 EUR and a GiB 5 EUR for a month of 730 hours (default prices).",
		"--core-price 31": "31 USD and a GiB 5 USD for a month of 730 hours (the GiB's price is the default).",
		"--gib-price 2":   "20 USD and a GiB 2 USD for a month of 730 hours (the core's price is the default).",

		"--core-price 8 --gib-price 0.125": "A core costs 8 USD and a GiB 0.125 USD for a month of 730 hours.",
	} {
		prices, err := parse(strings.Fields(args)...)
		if got := prices.Sentence(); err != nil || !strings.HasSuffix(got, want) {
			t.Errorf("%q gives %q, %v; want %q", args, got, err, want)
		}
	}
}

func TestBadPricesAreRefusedWithTheirFix(t *testing.T) {
	for arg, want := range map[string]string{
		"--core-price=0": "above zero", "--gib-price=-1": "above zero", "--core-price=NaN": "above zero",
		"--gib-price=Inf": "above zero", "--core-price=12,5": "no comma", "--core-price=$20": "no currency",
		"--currency=€": "three letters", "--currency=": "three letters", "--currency==A1": "three letters",
	} {
		if _, err := parse(arg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", arg, err, want)
		}
	}
}
