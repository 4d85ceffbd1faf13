package live

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// hook is a URL that answers GET with the value and takes a new one by PUT.
type hook struct{ httpClient }

func hookRoute(to endpoint, path string) route {
	return func(context.Context) (session, error) { return hook{newHTTPClient(to, path)}, nil }
}

func (h hook) targets() []string { return []string{h.url.String()} }

func (h hook) get(ctx context.Context, target string) (string, error) {
	body, err := h.do(ctx, httpRequest{method: http.MethodGet})
	if statusOf(err) == http.StatusAccepted {
		return "", fmt.Errorf("%w: %s answered HTTP 202", ErrPending, target)
	}
	return strings.TrimPrefix(string(body), "\ufeff"), err
}

func (hook) check(context.Context, string, string, string) error { return nil }

func (h hook) set(ctx context.Context, target, value string) error {
	_, err := h.do(ctx, httpRequest{method: http.MethodPut, contentType: "text/plain; charset=utf-8", body: []byte(value)})
	switch code := statusOf(err); code {
	case http.StatusCreated:
		return nil
	case http.StatusAccepted:
		return fmt.Errorf("%w: %s answered HTTP 202", ErrPending, target)
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return fmt.Errorf("%w: %s answered HTTP %d to %s; narrow the parameter's bounds", ErrRejected, target, code, shown(value))
	}
	return err
}
