package soak

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
)

// fuse stands between the world and one reconcile with its passes. Once it has blown, nothing more gets out, which to
// the world is the same as the process dying.
type fuse struct {
	mutex sync.Mutex
	// writesLeft counts down to the write at which it blows. It never does if that starts at zero.
	writesLeft int
	// lands lets that last write through, with its answer lost.
	lands bool
	blown bool

	// targetWrites lists what reached VMs, settings and servers.
	targetWrites []string
}

var errDead = errors.New("the connection is lost")

// admit reports whether a request gets out, and whether its answer gets back.
func (f *fuse) admit(write bool, target string) (out, back bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	out = !f.blown
	if write && out {
		f.writesLeft--
		f.blown = f.writesLeft == 0
		out = !f.blown || f.lands
		if out && target != "" {
			f.targetWrites = append(f.targetWrites, target)
		}
	}
	return out, !f.blown
}

func (f *fuse) isBlown() bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.blown
}

type fuseKey struct{}

func (f *fuse) attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, fuseKey{}, f)
}

type fusedTransport struct{ next http.RoundTripper }

func throughFuses(next http.RoundTripper) http.RoundTripper { return fusedTransport{next} }

func (t fusedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	f, fused := request.Context().Value(fuseKey{}).(*fuse)
	if !fused {
		return t.next.RoundTrip(request)
	}
	target, path := "", request.URL.Path
	if strings.Contains(path, "/virtualmachines/") || strings.HasSuffix(path, "/configmaps/settings") {
		target = path
	}
	out, back := f.admit(request.Method != http.MethodGet, target)
	if !out {
		return nil, errDead
	}
	response, err := t.next.RoundTrip(request)
	if err != nil || back {
		return response, err
	}
	return nil, errors.Join(errDead, response.Body.Close())
}
