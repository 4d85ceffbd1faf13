package prometheus

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"sync/atomic"

	"github.com/prometheus/client_golang/api"
)

// safeguards are the parameters that other servers need to answer as Prometheus does, which ignores them.
var safeguards = url.Values{
	// Thanos otherwise answers from whichever stores are up.
	"partial_response": {"false"},
	// VictoriaMetrics otherwise answers for 30 s earlier than it was asked, and moves the steps of a range.
	"nocache": {"1"},
}

// partialFlag is how a VictoriaMetrics cluster marks an incomplete answer. It cannot match inside a JSON string.
var partialFlag = regexp.MustCompile(`"isPartial"\s*:\s*true`)

// client evens out the differences between servers.
type client struct {
	api.Client

	// strict is set once the server has refused the safeguards, as Google's does any parameter that it does not know.
	strict *atomic.Bool
}

// Do implements api.Client.
func (c client) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	if c.strict.Load() {
		return c.send(ctx, request)
	}
	guarded := request.Clone(ctx)
	if guarded.URL.RawQuery != "" {
		guarded.URL.RawQuery += "&"
	}
	guarded.URL.RawQuery += safeguards.Encode()
	response, body, err := c.send(ctx, guarded)
	if err != nil || response.StatusCode != http.StatusBadRequest || !isGoogleError(body) {
		return response, body, err
	}
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, nil, err
		}
	}
	response, body, err = c.send(ctx, request)
	if err == nil && response.StatusCode == http.StatusOK {
		c.strict.Store(true)
	}
	return response, body, err
}

// send returns when ctx ends, which the request for an OAuth2 token does not.
func (c client) send(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	type answer struct {
		response *http.Response
		body     []byte
		err      error
	}
	answered := make(chan answer, 1)
	go func() {
		response, body, err := c.Client.Do(ctx, request) //nolint:bodyclose // The client has closed it.
		answered <- answer{response, body, err}
	}()
	select {
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	case a := <-answered:
		if a.err == nil && partialFlag.Match(a.body) {
			return nil, nil, errPartialFlag
		}
		return a.response, a.body, a.err
	}
}

// isGoogleError recognises a body that has an object where Prometheus has its message.
func isGoogleError(body []byte) bool {
	var answer struct {
		Error *struct{} `json:"error"`
	}
	return json.Unmarshal(body, &answer) == nil && answer.Error != nil
}
