package live

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"cotuner.io/cotuner/api/v1alpha1"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func localRoute(t *testing.T, spec v1alpha1.LiveRoute, credentials Credentials) Route {
	t.Helper()
	return must(Connector{AllowLocal: true}.Route(spec, "127.0.0.1", credentials))(t)
}

func httpServerAt(port int32, path string) *v1alpha1.HTTPServer {
	return &v1alpha1.HTTPServer{Server: v1alpha1.Server{Port: port}, Path: path}
}

func portOf(listener net.Listener) int32 { return int32(listener.Addr().(*net.TCPAddr).Port) }

func serve(t *testing.T, handler http.HandlerFunc) *v1alpha1.HTTPServer {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return httpServerAt(portOf(server.Listener), "/value")
}

// replay returns the port of a server that says one thing to every client.
func replay(t *testing.T, reply string) int32 {
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, reply)
			_ = conn.(*net.TCPConn).CloseWrite()
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}()
	return portOf(listener)
}

func wantValue(t *testing.T, r Route, want string) {
	t.Helper()
	if got, err := r.Read(t.Context()); got != want || err != nil {
		t.Fatalf("Read() = %q, %v; want %q", got, err, want)
	}
}

func write(t *testing.T, r Route, value string) {
	t.Helper()
	if err := r.Write(t.Context(), value); err != nil {
		t.Fatalf("Write(%s): %v", value, err)
	}
	wantValue(t, r, value)
}

// wantError checks that err is of that kind alone, or transient if kind is nil, and that it holds text.
func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one that says %q", err, text)
	}
	for _, other := range []error{ErrUnauthorized, ErrPending, ErrRejected, ErrDiverged, ErrConflict} {
		if errors.Is(err, other) != errors.Is(kind, other) {
			t.Fatalf("got error %q, want one of the kind %v", err, kind)
		}
	}
}

func readError(t *testing.T, r Route) error {
	_, err := r.Read(t.Context())
	return err
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, 2*time.Minute, true,
		func(context.Context) (bool, error) {
			return done(), nil
		})
	if err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}
