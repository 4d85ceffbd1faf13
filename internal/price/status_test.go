package price

import (
	"testing"

	"github.com/spf13/pflag"
)

func TestAFlagOverridesOnlyItsOwnPriceOfThoseInStatus(t *testing.T) {
	flags := pflag.NewFlagSet("report", pflag.ContinueOnError)
	Bind(flags)
	if err := flags.Parse([]string{"--gib-price=5"}); err != nil {
		t.Fatal(err)
	}
	got := FromStatus(Prices{Core: 12.5, GiB: 0.125, Currency: "EUR"}.Status()).Overridden(flags)
	if want := (Prices{Core: 12.5, GiB: 5, Currency: "EUR"}); got != want {
		t.Errorf("got %+v", got)
	}
	if got := FromStatus(nil); got != Default() {
		t.Errorf("an older operator's prices are %+v", got)
	}
}
