package prometheus

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestLoadSourcesRefuses(t *testing.T) {
	source := func(fields string) string { return "sources:\n  main: {url: 'http://localhost', " + fields + "}" }
	for text, says := range map[string]string{
		"":                                       "names no source",
		"sources: {}":                            "names no source",
		"source: {}":                             "line 1: field source not found",
		"sources: {a: {}, a: {}}":                "already defined",
		"sources: {main: }":                      `source "main": url must be`,
		"sources: {main: {url: 'localhost:90'}}": "url must be",
		"sources: {main: {url: 'http://me:" + secret + "@localhost'}}": "move them to basic_auth",
		"sources: {main: {url: 'http://me:" + secret + "'}}":           "url must be",
		source("basicAuth: {}"):                                        "line 2: field basicAuth not found",
		source("basic_auth: {pasword: " + secret + "}"):                "field pasword not found",
		source("basic_auth: " + secret):                                "line 2: cannot unmarshal",
		source("basic_auth: {password: *" + secret + "}"):              "unknown anchor",
		source("basic_auth: {username: a}, authorization: {}"):         "at most one",
		source("http_headers: {X-Scope-OrgID: " + secret + "}"):        "line 2: cannot unmarshal",
		source("http_headers: {Authorization: {values: [a]}}"):         "not allowed",
		source("tls_config: {ca_file: none.pem}"):                      "none.pem",
		source("tls_config: {cert_file: none.pem}"):                    "key",
		source("follow_redirects: true"):                               "final address",
		source("timeout: 30"):                                          "time.Duration",
		source("timeout: -1s"):                                         "positive",
		source("") + "\n---\nsources: {b: {url: 'http://localhost'}}":  "one YAML document",
	} {
		_, err := LoadSources(writeFile(t, t.TempDir(), "sources.yaml", text))
		if err == nil || !strings.Contains(err.Error(), says) || !strings.Contains(err.Error(), "sources.yaml") ||
			strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v; want it to name the file, say %q and quote no secret", text, err, says)
		}
	}
	if _, err := LoadSources(filepath.Join(t.TempDir(), "none.yaml")); err == nil ||
		!strings.Contains(err.Error(), "none.yaml") {
		t.Errorf("got %v for a missing file", err)
	}
}

func TestGetListsTheKnownNames(t *testing.T) {
	sources, err := LoadSources(writeFile(t, t.TempDir(), "sources.yaml",
		"\ufeff---\r\n# Saved on Windows\r\nsources:\r\n  b:\r\n    url: http://localhost\r\n  a:\r\n"+
			"    url: HTTPS://localhost/\r\n---\r\n"))
	must(t, err)
	if _, err := sources.Get("c"); err == nil || !strings.HasSuffix(err.Error(), ": a, b") {
		t.Errorf("got %v", err)
	}
}
