package cli

import (
	"errors"
	"net/netip"
	"strings"

	"github.com/spf13/pflag"

	"cotuner.io/cotuner/internal/operator"
)

func bindTenancy(flags *pflag.FlagSet, options *operator.Options) {
	flags.BoolVar(&options.Tenancy, "tenancy", false,
		"keep each policy to its own namespace's series, VMs and opted-in ConfigMaps")
	flags.StringSliceVar(&options.Leave.Placement, "tenancy-placement", nil,
		"namespaces whose policies may use placement under --tenancy")
	options.Leave.Networks = map[string][]netip.Prefix{}
	addNetwork := func(text string) error {
		namespace, cidr, _ := strings.Cut(text, "=")
		network, err := netip.ParsePrefix(cidr)
		if namespace == "" || err != nil {
			return errors.New("give a namespace and its network, as in shop=192.0.2.0/24")
		}
		options.Leave.Networks[namespace] = append(options.Leave.Networks[namespace], network)
		return nil
	}
	flags.Func("tenancy-network",
		"a `namespace=CIDR` in which that namespace's live routes may reach VMs under --tenancy; may be repeated",
		addNetwork)
}
