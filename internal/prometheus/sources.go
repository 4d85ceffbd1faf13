// Package prometheus reads numbers from Prometheus, present and past, and says why when an answer cannot be trusted.
package prometheus

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

const (
	defaultTimeout = 15 * time.Second
	// connectionGrace lets a query time out before its connection does, which explains less.
	connectionGrace = time.Second
)

// Sources are the Prometheus servers that the administrator has named.
type Sources map[string]*Source

// Source is one server with the Prometheus query API. It is safe for concurrent use.
type Source struct {
	server

	// namespaceLabels name the namespace that a series belongs to. They matter only if the source is confined.
	namespaceLabels []string
	confined        bool

	shared  memo[question, *sharedAnswer]
	surveys memo[survey, arrivals]
}

type server struct {
	name string
	// bulk allows larger answers than api.
	api, bulk promv1.API
	timeout   time.Duration
}

type sourcesFile struct {
	Sources map[string]sourceConfig `yaml:"sources"`
}

type sourceConfig struct {
	URL             string                  `yaml:"url"`
	Timeout         time.Duration           `yaml:"timeout"`
	NamespaceLabels []string                `yaml:"namespace_labels"`
	HTTP            config.HTTPClientConfig `yaml:",inline"`
}

// The YAML decoder quotes a value of the wrong type, or one that starts with *. Either may be a password.
var quotedValue = regexp.MustCompile("(?s) `.*`| '.*' referenced")

func decodeSources(text []byte) (sourcesFile, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	var file, next sourcesFile
	err := decoder.Decode(&file)
	for err == nil {
		err = decoder.Decode(&next)
		if len(next.Sources) > 0 {
			return file, errors.New("list all sources in one YAML document")
		}
	}
	if errors.Is(err, io.EOF) {
		return file, nil
	}
	return file, errors.New(quotedValue.ReplaceAllString(err.Error(), ""))
}

// LoadSources reads a sources file. Files that it names are relative to it, and are read again for each request.
func LoadSources(path string) (Sources, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the Prometheus sources: %w", err)
	}
	file, err := decodeSources(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(file.Sources) == 0 {
		return nil, fmt.Errorf("%s names no source; write sources: {default: {url: http://prometheus.monitoring:9090}}",
			path)
	}
	sources := Sources{}
	for _, name := range slices.Sorted(maps.Keys(file.Sources)) {
		settings := file.Sources[name]
		settings.HTTP.SetDirectory(filepath.Dir(path))
		sources[name], err = newSource(name, settings)
		if err != nil {
			return nil, fmt.Errorf("%s: source %q: %w", path, name, err)
		}
	}
	return sources, nil
}

// Get returns the source with the given name.
func (s Sources) Get(name string) (*Source, error) {
	if source, ok := s[name]; ok {
		return source, nil
	}
	return nil, unknownSource(name, maps.Keys(s))
}

// AddressOf returns the URL of one source in the text of a sources file.
func AddressOf(text []byte, name string) (string, error) {
	file, err := decodeSources(text)
	if source, found := file.Sources[name]; found || err != nil {
		return source.URL, err
	}
	return "", unknownSource(name, maps.Keys(file.Sources))
}

func unknownSource(name string, known iter.Seq[string]) error {
	return fmt.Errorf("there is no Prometheus source %q; the administrator has set up: %s", name,
		strings.Join(slices.Sorted(known), ", "))
}

func newSource(name string, settings sourceConfig) (*Source, error) {
	address, err := baseAddress(settings.URL)
	if err != nil {
		return nil, err
	}
	if settings.Timeout < 0 {
		return nil, errors.New("timeout must be positive, such as 30s")
	}
	if settings.HTTP.FollowRedirects {
		return nil, errors.New(
			"follow_redirects could send credentials elsewhere; remove it and set url to the final address")
	}
	if err := settings.HTTP.Validate(); err != nil {
		return nil, err
	}
	for _, label := range settings.NamespaceLabels {
		if !model.LegacyValidation.IsValidLabelName(label) {
			return nil, fmt.Errorf("namespace_labels has %q, which is not the name of a label", label)
		}
	}
	timeout := cmp.Or(settings.Timeout, defaultTimeout)
	httpClient, err := config.NewClientFromConfig(settings.HTTP, name,
		config.WithUserAgent("cotuner"), config.WithDialContextFunc(dialWithin(timeout+connectionGrace)))
	if err != nil {
		return nil, err
	}
	return sourceOver(name, address, httpClient, timeout, settings.NamespaceLabels)
}

// NewSource returns the server at an address, reached through a transport that holds any credentials.
func NewSource(name, address string, transport http.RoundTripper) (*Source, error) {
	address, err := baseAddress(address)
	if err != nil {
		return nil, err
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return sourceOver(name, address, &http.Client{Transport: transport, CheckRedirect: stay}, defaultTimeout, nil)
}

func sourceOver(
	name, address string, httpClient *http.Client, timeout time.Duration, namespaceLabels []string,
) (*Source, error) {
	if len(namespaceLabels) == 0 {
		namespaceLabels = []string{defaultNamespaceLabel}
	}
	source := &Source{server: server{name: name, timeout: timeout}, namespaceLabels: namespaceLabels}
	strict := new(atomic.Bool)
	for into, most := range map[*promv1.API]int64{&source.api: maxAnswerBytes, &source.bulk: maxBulkBytes} {
		limited := *httpClient
		limited.Transport = sizeLimit{httpClient.Transport, most}
		plain, err := api.NewClient(api.Config{Address: address, Client: &limited})
		if err != nil {
			return nil, err
		}
		*into = promv1.NewAPI(client{plain, strict})
	}
	return source, nil
}

func baseAddress(text string) (string, error) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
		return "", errors.New("url must be an http or https address, such as http://prometheus.monitoring:9090")
	}
	if address.User != nil {
		return "", errors.New("url must not hold credentials; move them to basic_auth")
	}
	parameters := address.Query()
	for name := range safeguards {
		parameters.Del(name)
	}
	address.RawQuery = parameters.Encode()
	return address.String(), nil
}
