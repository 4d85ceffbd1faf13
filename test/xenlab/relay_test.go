//go:build xen

package xenlab

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// relay carries dom0's connections to the API server, so that the test can cut them.
type relay struct {
	listener net.Listener
	link     atomic.Pointer[link]
}

type link struct {
	target string
	ctx    context.Context
}

func newRelay(t *testing.T) *relay {
	t.Helper()
	r := &relay{listener: must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)}
	t.Cleanup(func() { r.listener.Close() })
	go func() {
		for {
			connection, err := r.listener.Accept()
			if err != nil {
				return
			}
			go r.carry(connection)
		}
	}()
	return r
}

// connect carries connections to target until cut is called.
func (r *relay) connect(ctx context.Context, target string) (cut func()) {
	ctx, cut = context.WithCancel(ctx)
	r.link.Store(&link{target: target, ctx: ctx})
	return cut
}

func (r *relay) carry(near net.Conn) {
	defer near.Close()
	link := r.link.Load()
	far, err := new(net.Dialer).DialContext(link.ctx, "tcp", link.target)
	if err != nil {
		return
	}
	defer context.AfterFunc(link.ctx, func() { far.Close() })()
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near) // Either end's closing ends both.
	}()
	_, _ = io.Copy(near, far)
}

// mirror reads the agent's secured metrics with a token, and serves the latest answer to the lab's
// Prometheus, which has no credentials and would not wait for an emulated CPU.
type mirror struct {
	*httptest.Server
	latest atomic.Pointer[[]byte]
}

func newMirror(t *testing.T) *mirror {
	t.Helper()
	m := &mirror{}
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if latest := m.latest.Load(); latest != nil {
			_, _ = w.Write(*latest) // Prometheus notes a failed scrape itself.
			return
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(m.Close)
	return m
}

func (m *mirror) follow(ctx context.Context, agent, token string) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if status, body, err := scrape(ctx, agent, token); err == nil && status == http.StatusOK {
			m.latest.Store(&body)
		} else {
			m.latest.Store(nil)
		}
	}, 3*time.Second)
}

// The agent signs its own certificate, and compressing is slow under emulation.
var scraper = &http.Client{
	Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableCompression: true},
	Timeout:   time.Minute,
}

func scrape(ctx context.Context, agent, token string) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+agent+"/metrics", http.NoBody)
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := scraper.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}
