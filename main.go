// Command cotuner tunes VMs and the applications on them together.
package main

import (
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"cotuner.io/cotuner/internal/cli"
)

// version is set by the linker.
var version = "dev"

func main() {
	if err := cli.New(version).ExecuteContext(signals.SetupSignalHandler()); err != nil {
		os.Exit(1)
	}
}
