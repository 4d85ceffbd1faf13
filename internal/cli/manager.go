package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/operator"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/prometheus"
)

func managerCommand() *cobra.Command {
	var (
		daemon         daemonFlags
		options        operator.Options
		sources, shard string
		prices         *price.Prices
	)
	command := &cobra.Command{
		Use:   "manager",
		Short: "Run the operator",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if options.Sources, err = prometheus.LoadSources(sources); err != nil {
				return err
			}
			if options.Shard, err = labels.Parse(shard); err != nil {
				return fmt.Errorf("--watch-label-selector: %w", err)
			}
			options.Prices = *prices
			fitMigrationsToMoves(command.Flags(), &options.Disruption)
			config, err := daemon.start()
			if err != nil {
				return err
			}
			return operator.Run(command.Context(), config, options)
		},
	}
	flags := command.Flags()
	daemon.bind(flags)
	flags.StringVar(&sources, "prometheus-sources", "", "file that names the Prometheus servers (required)")
	flags.StringSliceVar(&options.Namespaces, "namespaces", nil, "namespaces to work in; by default all")
	flags.StringVar(&shard, "watch-label-selector", "",
		"serve only the VMClusters with these labels, to shard over replicas")
	bindTenancy(flags, &options)
	flags.BoolVar(&options.AllowLocalTargets, "allow-local-targets", false,
		"let live routes reach loopback and link-local addresses")
	flags.BoolVar(&options.AllowRestore, "allow-restore", false,
		"let VMClusters set onDelete: Restore; after an uninstall, run cotuner release")
	bindDisruption(flags, &options)
	prices = price.Bind(flags)
	flags.BoolVar(&options.LeaderElection, "leader-elect", false, "act only while holding the lease")
	flags.StringVar(&options.LeaderElectionNamespace, "leader-election-namespace", "",
		"namespace of the lease; by default the pod's")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", ":8443", "address of /metrics, or 0 for none")
	flags.BoolVar(&options.SecureMetrics, "metrics-secure", true, "serve /metrics over TLS, to authorised callers only")
	flags.StringVar(&options.ProbeAddress, "health-probe-bind-address", ":8081",
		"address of /healthz and /readyz, or 0 for none")
	cobra.CheckErr(command.MarkFlagRequired("prometheus-sources"))
	return command
}

func bindDisruption(flags *pflag.FlagSet, options *operator.Options) {
	limits, defaults := &options.Disruption, disruption.DefaultLimits()
	flags.IntVar(&limits.RestartsPerNamespace, "max-restarts-per-namespace", defaults.RestartsPerNamespace,
		"the most restarts under way in one namespace")
	flags.IntVar(&limits.Restarts, "max-concurrent-restarts", defaults.Restarts,
		"the most restarts under way in the cluster")
	flags.IntVar(&limits.Migrations, "max-concurrent-migrations", defaults.Migrations,
		"the most migrations under way in the cluster; unless given, it stays above --max-concurrent-moves")
	flags.IntVar(&limits.Moves, "max-concurrent-moves", defaults.Moves,
		"the most of those migrations that placement may have")
	flags.StringVar(&options.DisruptionNamespace, "disruption-lease-namespace", disruption.DefaultNamespace,
		"namespace of the Lease that counts restarts and migrations; give all shards the same")
}

// fitMigrationsToMoves leaves slots for all moves and one rescue, unless the migrations were limited on purpose.
func fitMigrationsToMoves(flags *pflag.FlagSet, limits *disruption.Limits) {
	if !flags.Changed("max-concurrent-migrations") {
		limits.Migrations = max(limits.Migrations, limits.Moves+1)
	}
}
