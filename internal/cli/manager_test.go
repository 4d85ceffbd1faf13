package cli

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/operator"
)

func TestMoreMovesWidenTheMigrationsUnlessThoseAreGiven(t *testing.T) {
	for args, want := range map[string]disruption.Limits{
		"":                              disruption.DefaultLimits(),
		"--max-concurrent-moves=6":      {RestartsPerNamespace: 1, Restarts: 3, Migrations: 7, Moves: 6},
		"--max-concurrent-migrations=1": {RestartsPerNamespace: 1, Restarts: 3, Migrations: 1, Moves: 2},
	} {
		var options operator.Options
		flags := pflag.NewFlagSet("manager", pflag.ContinueOnError)
		bindDisruption(flags, &options)
		if err := flags.Parse(strings.Fields(args)); err != nil {
			t.Fatal(err)
		}
		fitMigrationsToMoves(flags, &options.Disruption)
		if options.Disruption != want || options.DisruptionNamespace != "kube-system" {
			t.Errorf("%q gives %+v in %s, want %+v", args, options.Disruption, options.DisruptionNamespace, want)
		}
	}
}
