package cli

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// daemonFlags are common to the commands that run until they are stopped.
type daemonFlags struct {
	kubeconfig string
	logLevel   string
}

func (d *daemonFlags) bind(flags *pflag.FlagSet) {
	flags.StringVar(&d.kubeconfig, "kubeconfig", "",
		"kubeconfig file; by default $KUBECONFIG, ~/.kube/config or the pod's service account")
	flags.StringVar(&d.logLevel, "log-level", "info", "debug, info or error")
}

// start sends all logs to standard error as JSON, and finds the API server.
func (d *daemonFlags) start() (*rest.Config, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(d.logLevel)); err != nil {
		return nil, fmt.Errorf("--log-level %q is not debug, info or error", d.logLevel)
	}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	log.SetLogger(logger)
	klog.SetLogger(logger)

	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = d.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the API server: %w", err)
	}
	return config, nil
}
