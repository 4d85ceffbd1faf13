package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
)

type hookProtocol struct{ spec *v1alpha1.HTTPServer }

func newHookProtocol(spec *v1alpha1.LiveRoute) protocol {
	if spec.HTTP == nil {
		return nil
	}
	return hookProtocol{spec.HTTP}
}

func (hookProtocol) complete(v1alpha1.LiveRoute) {}

func (p hookProtocol) validate() error {
	if p.spec.Port == 0 || p.spec.Path == "" {
		return errors.New("set live.http.port and live.http.path")
	}
	return nil
}

func (p hookProtocol) server() v1alpha1.Server { return p.spec.Server }

func (p hookProtocol) settings() []string { return []string{p.spec.Path} }

func (p hookProtocol) route(to endpoint) (Route, error) {
	return route(func(context.Context) (session, error) { return hook{newHTTPClient(to, p.spec.Path)}, nil }), nil
}

// hook is a URL that answers GET with the value and takes a new one by PUT.
type hook struct{ httpClient }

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
	_, err := h.do(ctx, httpRequest{
		method: http.MethodPut, contentType: "text/plain; charset=utf-8", body: []byte(value),
	})
	switch code := statusOf(err); code {
	case http.StatusCreated:
		return nil
	case http.StatusAccepted:
		return fmt.Errorf("%w: %s answered HTTP 202", ErrPending, target)
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return fmt.Errorf("%w: %s answered HTTP %d to %s; narrow the parameter's bounds", ErrRejected, target,
			code, shown(value))
	}
	return err
}
