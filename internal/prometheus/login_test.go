package prometheus

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/fault"
)

const one = `"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[1,"1"]}]}`

// google plays Google's managed service, which wants a token and refuses any parameter that it does not know.
func google(requests *atomic.Int32) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		refuse := func(code int, message string) {
			w.WriteHeader(code)
			fmt.Fprintf(w, `{"error": {"code": %d, "message": %q, "status": "INVALID_ARGUMENT"}}`, code, message)
		}
		if r.Header.Get("Authorization") != "Bearer granted" {
			refuse(http.StatusUnauthorized, secret)
			return
		}
		if r.FormValue("query") != "vector(1)" {
			refuse(http.StatusBadRequest, secret)
			return
		}
		for name := range r.Form {
			if !slices.Contains([]string{"query", "time", "timeout", "start", "end", "step"}, name) {
				refuse(http.StatusBadRequest, fmt.Sprintf("Unknown name %q: Cannot bind query parameter.", name))
				return
			}
		}
		fmt.Fprint(w, "{"+one+"}")
	}
}

func grantTokens(w http.ResponseWriter, r *http.Request) {
	if _, password, _ := r.BasicAuth(); password != "right" {
		http.Error(w, password, http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, `{"access_token": "granted", "token_type": "Bearer", "expires_in": 3600}`)
}

func oauth2Of(tokenURL string) string {
	return "oauth2: {client_id: cotuner, client_secret_file: secret, token_url: '" + tokenURL + "'}"
}

func TestGooglesManagedServiceWithOAuth2(t *testing.T) {
	var requests atomic.Int32
	dir := t.TempDir()
	writeFile(t, dir, "secret", secret)
	source := load(t, dir, "url: '"+serve(t, google(&requests))+"', "+oauth2Of(serve(t, grantTokens)))
	wantFault(t, askOne(t, source), fault.Unreachable, "refused a token, with HTTP 401")

	writeFile(t, dir, "secret", "right\r\n")
	for range 3 {
		must(t, askOne(t, source))
	}
	if got := requests.Load(); got != 4 {
		t.Errorf("three queries took %d requests; only the first should take two", got)
	}
	_, err := source.Value(t.Context(), Query{Text: "vector(2)"}, time.Now())
	wantFault(t, err, fault.BadQuery, "refused")
}

func TestARefusedQueryDoesNotSwitchTheSafeguardsOff(t *testing.T) {
	source := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("query") != "vector(1)" || r.FormValue("partial_response") != "false" {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error": {"message": "partial_response"}}`)
			return
		}
		fmt.Fprint(w, "{"+one+"}")
	}))
	_, err := source.Value(t.Context(), Query{Text: "vector(2)"}, time.Now())
	wantFault(t, err, fault.BadQuery, "refused")
	must(t, askOne(t, source))
}

func TestATokenServerThatHangsHoldsUpNoQueryAndIsAskedAgain(t *testing.T) {
	var tokens, requests atomic.Int32
	hangsOnce := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if tokens.Add(1) > 1 {
			grantTokens(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	dir := t.TempDir()
	writeFile(t, dir, "secret", "right")
	source := load(t, dir, "timeout: 300ms, url: '"+serve(t, google(&requests))+"', "+oauth2Of(hangsOnce))
	wantFault(t, askOne(t, source), fault.Unreachable, "in time")
	for deadline := time.Now().Add(30 * second); askOne(t, source) != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the source never recovered")
		}
	}
}

func TestThroughAProxy(t *testing.T) {
	var passed atomic.Int32
	target := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{"+one+"}") })
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) { passed.Add(1) }})
	defer proxy.Close()
	source := load(t, t.TempDir(), "url: '"+target+"', proxy_url: '"+proxy.URL+"'")
	must(t, askOne(t, source))
	if passed.Load() != 1 {
		t.Errorf("%d requests passed the proxy", passed.Load())
	}
	proxy.Close()
	wantFault(t, askOne(t, source), fault.Unreachable, "proxy_url")
}
