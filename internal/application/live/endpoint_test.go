package live

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
)

func everyRoute(port int32) map[string]v1alpha1.LiveRoute {
	server, bean := httpServerAt(port, "/value"), &v1alpha1.MBean{Attribute: maxThreads}
	return map[string]v1alpha1.LiveRoute{
		"tomcat":     {Tomcat: server, MBean: bean},
		"jolokia":    {Jolokia: server, MBean: bean},
		"http":       {HTTP: server},
		"mysql":      {MySQL: &v1alpha1.MySQLServer{Server: server.Server}, Variables: []string{"max_connections"}},
		"postgresql": {PostgreSQL: &v1alpha1.PostgreSQLServer{Server: server.Server}, Variables: []string{"work_mem"}},
		"redis":      {Redis: &server.Server, Variables: []string{maxmemory}},
	}
}

var login = Credentials{Username: "private-user", Password: "private-password"}

// This calls the check alone; it connects to nothing.
func TestLocalAddresses(t *testing.T) {
	for address, refused := range map[string]bool{
		"127.0.0.1": true, "127.8.9.1": true, "::1": true, "::ffff:127.0.0.1": true, "0.0.0.0": true, "::": true,
		"169.254.169.254": true, "fe80::1%eth0": true, "fd00:ec2::254": true, "100.100.100.200": true,
		"224.0.0.1":  true,
		"10.244.1.7": false, "192.168.0.9": false, "100.64.0.3": false, "fd12::7": false, "2001:db8::1": false,
	} {
		if err := refuseLocal(net.JoinHostPort(address, "80")); errors.Is(err, errLocalAddress) != refused {
			t.Errorf("refuseLocal(%s) = %v, want refused: %t", address, err, refused)
		}
	}
}

func TestEveryRouteRefusesLoopbackByAddressAndName(t *testing.T) {
	server := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the server was called") })
	for _, spec := range everyRoute(server.Port) {
		for _, host := range []string{"127.0.0.1", "localhost"} {
			wantError(t, readError(t, must(Connector{}.Route(spec, host, login))(t)), nil, "use the VM's address")
		}
	}
}

func TestErrorsHoldNeitherRepliesNorCredentials(t *testing.T) {
	for _, reply := range []string{
		"private-banner\r\n",
		"HTTP/1.1 200 OK\r\nprivate-header\r\n\r\n",
		"HTTP/1.1 500 private-status\r\n\r\nprivate-body",
		"HTTP/1.1 200 OK\r\n\r\nprivate-body",
		"HTTP/1.1 200 OK\r\n\r\nError - private-trace",
		"HTTP/1.1 200 OK\r\n\r\n" + `{"status": 500, "error": "private-trace"}`,
		"\x0f\x00\x00\x00\xff\x6a\x04private-host",
		"E\x00\x00\x00\x1bC28000\x00Mprivate-host\x00\x00\x00",
		"E\x00\x00\x00\x0eCprivate\x00\x00",
		"-ERR private-host\r\n",
		"-WRONGPASS private-user\r\n",
		"+OK\r\n$12\r\nprivate-body\r\n",
	} {
		for name, spec := range everyRoute(replay(t, reply)) {
			err := localRoute(t, spec, login).Write(t.Context(), "5")
			if err == nil || strings.Contains(err.Error(), "private") {
				t.Errorf("%s, answered with %q: got error %v", name, reply, err)
			}
		}
	}
}

func TestA401IsNeverRetried(t *testing.T) {
	var calls atomic.Int32
	routes := everyRoute(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	}).Port)
	for _, name := range []string{"tomcat", "jolokia", "http"} {
		wantError(t, localRoute(t, routes[name], login).Write(t.Context(), "5"), ErrUnauthorized, "Secret")
		if got := calls.Swap(0); got != 1 {
			t.Errorf("%s made %d calls, want 1", name, got)
		}
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	server := serve(t,
		http.RedirectHandler(fmt.Sprintf("http://127.0.0.1:%d/", elsewhere.Port), http.StatusFound).ServeHTTP)
	wantError(t, readError(t, localRoute(t, v1alpha1.LiveRoute{HTTP: server}, login)), nil,
		"redirects are not followed")
}

func TestAnEndlessReplyIsCutOff(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<16))
		}
	})
	wantError(t, readError(t, localRoute(t, v1alpha1.LiveRoute{HTTP: server}, login)), nil, "more than 256 KiB")
}

func TestTLSWithATokenLeavesNoConnection(t *testing.T) {
	var open atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Authorization"))
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		open.Add(map[http.ConnState]int32{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	server.StartTLS()
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	named := func(serverName string, ca []byte) Route {
		hook := httpServerAt(portOf(server.Listener), "/value")
		hook.TLS = &v1alpha1.TLS{ServerName: serverName}
		return localRoute(t, v1alpha1.LiveRoute{HTTP: hook}, Credentials{Token: "token\n", CA: ca})
	}

	wantValue(t, named("", ca), "Bearer token")
	wantValue(t, named("example.com", ca), "Bearer token")
	wantError(t, readError(t, named("other.test", ca)), nil, "tls.serverName")
	wantError(t, readError(t, named("", nil)), nil, "ca.crt")
	eventually(t, "every connection is closed", func() bool { return open.Load() == 0 })
}
