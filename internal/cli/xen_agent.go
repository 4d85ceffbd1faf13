package cli

import (
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cotuner.io/cotuner/internal/platform/xen/agent"
	"cotuner.io/cotuner/internal/platform/xen/xl"
)

func xenAgentCommand() *cobra.Command {
	var (
		daemon  daemonFlags
		options agent.Options
		dom0    xl.Local
	)
	command := &cobra.Command{
		Use:   "xen-agent",
		Short: "Report on and resize the granted domains of this Xen host, as root in dom0",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Host == "" {
				name, err := os.Hostname()
				if err != nil {
					return err
				}
				options.Host = strings.ToLower(name)
			}
			config, err := daemon.start()
			if err != nil {
				return err
			}
			options.Machine = dom0
			return agent.Run(command.Context(), config, options)
		},
	}
	flags := command.Flags()
	daemon.bind(flags)
	flags.StringVar(&options.Host, "host", "", "name of this host's XenHost; by default the host name, in lower case")
	flags.BoolVar(&dom0.FromContainer, "from-container", false,
		"run xl in the host's namespaces; needs a privileged container with hostPID")
	flags.DurationVar(&options.Period, "period", 5*time.Second, "time between readings of the host, at most 15s")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", ":8443", "address of /metrics, or 0 for none")
	flags.BoolVar(&options.SecureMetrics, "metrics-secure", true, "serve /metrics over TLS, to authorised callers only")
	flags.StringVar(&options.ProbeAddress, "health-probe-bind-address", "0", "address of /healthz, or 0 for none")
	return command
}
