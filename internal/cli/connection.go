package cli

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/platform/kubevirt"
)

// kubeFlags are the flags with which kubectl finds a cluster and a namespace.
type kubeFlags struct {
	kubeconfig    string
	overrides     clientcmd.ConfigOverrides
	allNamespaces bool
}

func (k *kubeFlags) bind(command *cobra.Command) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&k.overrides, flags, clientcmd.RecommendedConfigOverrideFlags(""))
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = flag.Name != clientcmd.FlagContext && flag.Name != clientcmd.FlagNamespace
	})
	flags.StringVar(&k.kubeconfig, "kubeconfig", "", "kubeconfig file; by default $KUBECONFIG or ~/.kube/config")
	command.Flags().AddFlagSet(flags)
	complete(command, clientcmd.FlagContext, func(*cobra.Command) []string {
		config, _ := k.loader().RawConfig()
		return slices.Sorted(maps.Keys(config.Contexts))
	})
	complete(command, clientcmd.FlagNamespace, k.namespaceNames)
}

// bindNames lets a command's arguments be policies, and completes their names.
func (k *kubeFlags) bindNames(command *cobra.Command) {
	k.bind(command)
	command.ValidArgsFunction = func(command *cobra.Command, _ []string, _ string) (
		names []string, _ cobra.ShellCompDirective,
	) {
		_, policies, _ := k.policies(command, nil)
		for _, p := range policies {
			names = append(names, p.Key.Name)
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func (k *kubeFlags) bindAllNamespaces(command *cobra.Command) {
	command.Flags().BoolVarP(&k.allNamespaces, "all-namespaces", "A", false, "look in every namespace")
}

func complete(command *cobra.Command, flag string, values func(*cobra.Command) []string) {
	suggest := func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return values(command), cobra.ShellCompDirectiveNoFileComp
	}
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, suggest))
}

func (k *kubeFlags) namespaceNames(command *cobra.Command) (names []string) {
	var namespaces corev1.NamespaceList
	if c, err := k.connect(); err == nil && c.api.List(command.Context(), &namespaces) == nil {
		for _, namespace := range namespaces.Items {
			names = append(names, namespace.Name)
		}
	}
	return names
}

func (k *kubeFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &k.overrides)
}

// connection is a cluster that cannot be written to.
type connection struct {
	api    client.Client
	config *rest.Config
	// unguarded can send a POST, which a query through the service proxy is.
	unguarded *rest.Config
	namespace string
}

func (k *kubeFlags) connect() (*connection, error) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	loader := k.loader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; set KUBECONFIG or give --kubeconfig")
	} else if err != nil {
		return nil, err
	}
	config.QPS = -1
	c := &connection{unguarded: config, config: rest.CopyConfig(config)}
	c.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnly{next} })
	if c.namespace, _, err = loader.Namespace(); err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(kubevirt.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	c.api, err = client.New(c.config, client.Options{Scheme: scheme, FieldOwner: v1alpha1.FieldManager})
	return c, err
}

// readOnly keeps the operator's code, which these commands share, from changing anything.
type readOnly struct{ next http.RoundTripper }

func (r readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && request.URL.Query().Get("dryRun") != metav1.DryRunAll {
		return nil, errors.New("this command may only read")
	}
	return r.next.RoundTrip(request)
}

// objects lists the VMClusters and AppTunings that the flags cover.
func (k *kubeFlags) objects(
	command *cobra.Command, options ...client.ListOption,
) (*connection, manifest.Objects, error) {
	c, err := k.connect()
	if err != nil {
		return nil, manifest.Objects{}, err
	}
	namespace := c.namespace
	if k.allNamespaces {
		namespace = metav1.NamespaceAll
	}
	objects, err := manifest.List(command.Context(), c.api, namespace, options...)
	return c, objects, notInstalled(err)
}

func notInstalled(err error) error {
	if meta.IsNoMatchError(err) {
		return errors.New("this cluster lacks CoTuner's CRDs; install the chart, or check --context")
	}
	return err
}

// policies returns the named policies, or all for no name. There is at least one.
func (k *kubeFlags) policies(command *cobra.Command, names []string) (*connection, []manifest.Policy, error) {
	// Most often the name is a VMCluster's, and the others need not be fetched.
	if len(names) == 1 && !strings.Contains(names[0], "/") {
		c, objects, err := k.objects(command, client.MatchingFields{"metadata.name": names[0]})
		if err != nil {
			return nil, nil, err
		}
		if len(objects.Clusters) > 0 {
			policies, err := k.pick(c, objects, names)
			return c, policies, err
		}
	}
	c, objects, err := k.objects(command)
	if err != nil {
		return nil, nil, err
	}
	policies, err := k.pick(c, objects, names)
	return c, policies, err
}

func (k *kubeFlags) pick(c *connection, objects manifest.Objects, names []string) ([]manifest.Policy, error) {
	all := objects.Policies()
	switch {
	case len(all) == 0 && k.allNamespaces:
		return nil, errors.New("there is no VMCluster in any namespace; write one with init")
	case len(all) == 0:
		return nil, fmt.Errorf("there is no VMCluster in namespace %s; "+
			"give another with --namespace, or write one with init", c.namespace)
	}
	return manifest.Select(all, names...)
}
