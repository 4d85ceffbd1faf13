package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/prometheus"
)

// prometheusFlags find the Prometheus that the operator asks.
type prometheusFlags struct {
	address, sourcesFile, operatorNamespace string
}

func (p *prometheusFlags) bind(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&p.address, "prometheus", "",
		"URL of Prometheus; by default the operator's. A *.svc host is reached through the API server")
	flags.StringVar(&p.sourcesFile, "prometheus-sources", "",
		"file of Prometheus sources as the manager takes it, for one that needs a login")
	flags.StringVar(&p.operatorNamespace, "operator-namespace", "cotuner-system",
		"where the operator's sources are looked up")
	command.MarkFlagsMutuallyExclusive("prometheus", "prometheus-sources")
}

func (p *prometheusFlags) source(ctx context.Context, c *connection, name string) (application.Querier, error) {
	if p.sourcesFile != "" {
		sources, err := prometheus.LoadSources(p.sourcesFile)
		if err != nil {
			return nil, err
		}
		return sources.Get(name)
	}
	address := p.address
	if address == "" {
		var err error
		if address, err = p.operatorAddress(ctx, c.api, name); err != nil {
			return nil, err
		}
	}
	proxied, isService := throughProxy(address, c.config)
	if !isService {
		return prometheus.NewSource(name, address, http.DefaultTransport)
	}
	transport, err := rest.TransportFor(c.unguarded)
	if err != nil {
		return nil, err
	}
	return prometheus.NewSource(name, proxied, transport)
}

// operatorAddress takes only the URL of a source, as its credentials are files in the operator's pod.
func (p *prometheusFlags) operatorAddress(ctx context.Context, api client.Reader, name string) (string, error) {
	var configMaps corev1.ConfigMapList
	ours := client.MatchingLabels{"app.kubernetes.io/name": "cotuner"}
	err := api.List(ctx, &configMaps, client.InNamespace(p.operatorNamespace), ours)
	for _, configMap := range configMaps.Items {
		if text, found := configMap.Data["sources.yaml"]; found {
			return prometheus.AddressOf([]byte(text), name)
		}
	}
	return "", fmt.Errorf("the operator's Prometheus cannot be looked up in namespace %s (%w); "+
		"give --prometheus or --operator-namespace",
		p.operatorNamespace, cmp.Or(err, errors.New("it has no ConfigMap of sources")))
}

var serviceHost = regexp.MustCompile(`^([a-z0-9-]+)\.([a-z0-9-]+)\.svc(\.cluster\.local)?\.?$`)

// throughProxy returns the address at which the API server passes requests on to a Service.
func throughProxy(address string, config *rest.Config) (string, bool) {
	service, err := url.Parse(address)
	if err != nil {
		return "", false
	}
	host := serviceHost.FindStringSubmatch(service.Hostname())
	server, _, err := rest.DefaultServerUrlFor(config)
	if host == nil || err != nil {
		return "", false
	}
	port := cmp.Or(service.Port(), map[string]string{"http": "80", "https": "443"}[service.Scheme])
	// Rooting the path first keeps its dots from leading out of the proxy, with the user's credentials.
	inside := (&url.URL{Path: "/"}).JoinPath(service.EscapedPath()).EscapedPath()
	name, namespace := service.Scheme+":"+host[1]+":"+port, host[2]
	proxied := server.JoinPath("api/v1/namespaces", namespace, "services", name, "proxy", inside)
	proxied.RawQuery = service.RawQuery
	return proxied.String(), true
}
