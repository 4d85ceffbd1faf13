package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"cotuner.io/cotuner/internal/operator"
)

func parseTenancy(args string) (operator.Options, error) {
	var options operator.Options
	flags := pflag.NewFlagSet("manager", pflag.ContinueOnError)
	bindTenancy(flags, &options)
	err := flags.Parse(strings.Fields(args))
	return options, err
}

func TestLeaveIsGivenByNamespace(t *testing.T) {
	options, err := parseTenancy("--tenancy-placement=shop,billing --tenancy-network=shop=192.0.2.0/24 " +
		"--tenancy-network=shop=2001:db8::/32 --tenancy-network=billing=198.51.100.7/32")
	const want = "{[shop billing] map[billing:[198.51.100.7/32] shop:[192.0.2.0/24 2001:db8::/32]]}"
	if got := fmt.Sprint(options.Leave); got != want || err != nil {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestANetworkNeedsItsNamespaceAndItsLength(t *testing.T) {
	for _, network := range []string{"192.0.2.0/24", "=192.0.2.0/24", "shop=192.0.2.0", "shop=192.0.2.0/33", "shop"} {
		_, err := parseTenancy("--tenancy-network=" + network)
		if err == nil || !strings.Contains(err.Error(), "as in shop=") {
			t.Errorf("%s: got %v", network, err)
		}
	}
}
