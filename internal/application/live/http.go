package live

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

const (
	// maxHeldBytes is the most that is kept in memory of one reply. Every pass may be waiting on a server at once.
	maxHeldBytes = 256 << 10
	// maxStreamedBytes leaves room for the JMX proxy's dump of a few hundred contexts, which is read line by line.
	maxStreamedBytes = 4 << 20
)

// httpClient calls one URL.
type httpClient struct {
	endpoint
	url url.URL
	// A bare transport follows no redirects and, with Proxy unset, ignores the environment.
	transport *http.Transport
}

func newHTTPClient(to endpoint, path string) httpClient {
	scheme := "http"
	if to.tls != nil {
		scheme = "https"
	}
	return httpClient{
		endpoint:  to,
		url:       url.URL{Scheme: scheme, Host: to.address, Path: path},
		transport: &http.Transport{DialContext: to.dial, TLSClientConfig: to.tls, MaxResponseHeaderBytes: 64 << 10},
	}
}

type httpRequest struct {
	method      string
	query       url.Values
	contentType string
	body        []byte
}

// statusError is an HTTP reply other than 200 and 204.
type statusError struct {
	url  string
	code int
}

func (e statusError) Error() string {
	fix := "see the server's log"
	switch {
	case e.code == http.StatusForbidden:
		fix = "give the account the role that it needs (manager-jmx on Tomcat), and allow the operator's address"
	case e.code == http.StatusNotFound, e.code == http.StatusMethodNotAllowed:
		fix = "check the route's port and path"
	case e.code/100 == 3:
		fix = "redirects are not followed, so give the final port, path and tls"
	}
	return fmt.Sprintf("%s answered HTTP %d; %s", e.url, e.code, fix)
}

// statusOf returns the HTTP status behind err, or 0.
func statusOf(err error) int {
	status, _ := errors.AsType[statusError](err)
	return status.code
}

// do returns the body of a short reply.
func (c httpClient) do(ctx context.Context, r httpRequest) ([]byte, error) {
	reply, err := c.open(ctx, r, maxHeldBytes)
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	body, err := io.ReadAll(reply)
	if err != nil {
		return nil, c.explainBody(err)
	}
	return body, nil
}

// open returns the body of a reply, which fails after limit bytes. The caller closes it.
func (c httpClient) open(ctx context.Context, r httpRequest, limit int64) (io.ReadCloser, error) {
	target := c.url
	target.RawQuery = r.query.Encode()
	request, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if r.contentType != "" {
		request.Header.Set("Content-Type", r.contentType)
	}
	if c.credentials.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.credentials.Token)
	} else if c.credentials.Username != "" {
		request.SetBasicAuth(c.credentials.Username, c.credentials.Password)
	}

	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, c.explain(err)
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNoContent {
		return http.MaxBytesReader(nil, response.Body, limit), nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return nil, fmt.Errorf("%w: %s answered HTTP 401; correct the route's Secret", ErrUnauthorized, &c.url)
	}
	return nil, statusError{url: c.url.String(), code: response.StatusCode}
}

// explainBody rewords a failure to read a reply's body.
func (c httpClient) explainBody(err error) error {
	if overflow, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Errorf("%s answered with more than %d KiB; check the route's path", &c.url, overflow.Limit>>10)
	}
	return c.explain(err)
}

func (c httpClient) close() { c.transport.CloseIdleConnections() }
