//go:build apps

package live

import (
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/test/appslab/servers"
)

var (
	//go:embed testdata/Probe.java
	probeSource string
	//go:embed testdata/Jolokia.java
	jolokiaSource string
)

// realTomcat is reached over one of the two transports.
type realTomcat struct {
	*servers.Tomcat
	jolokia bool
}

func (s realTomcat) routeAt(t *testing.T, port int32, credentials Credentials, name, attribute string) Route {
	spec := v1alpha1.LiveRoute{Tomcat: httpServerAt(port, ""), MBean: &v1alpha1.MBean{Name: name, Attribute: attribute}}
	if s.jolokia {
		spec.Tomcat, spec.Jolokia = nil, spec.Tomcat
	}
	return localRoute(t, spec, credentials)
}

func (s realTomcat) login() Credentials {
	return Credentials{Username: servers.JMXUser, Password: s.Password}
}

func (s realTomcat) route(t *testing.T, name, attribute string) Route {
	return s.routeAt(t, s.AdminPort, s.login(), name, attribute)
}

func threadPoolOn(port int32) string {
	return fmt.Sprintf(`Catalina:type=ThreadPool,name="http-nio-127.0.0.1-%d"`, port)
}

func contextAt(path string) string {
	return "Catalina:j2eeType=WebModule,name=//localhost" + path + ",J2EEApplication=none,J2EEServer=none"
}

func (s realTomcat) get(t *testing.T, port int32, path string) string {
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, servers.URL(port, path), http.NoBody))(t)
	request.SetBasicAuth(servers.JMXUser, s.Password)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return ""
	}
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body))(t))
}

// meddle sets an attribute as an administrator would, and returns Tomcat's answer.
func (s realTomcat) meddle(t *testing.T, name, attribute, value string) string {
	return s.get(t, s.AdminPort,
		"/manager/jmxproxy/?"+url.Values{"set": {name}, "att": {attribute}, "val": {value}}.Encode())
}

// wantThreads checks how many requests Tomcat really runs at once.
func (s realTomcat) wantThreads(t *testing.T, want int) {
	t.Helper()
	eventually(t, fmt.Sprintf("Tomcat runs %d requests at once", want), func() bool {
		running := make([]int, want+8)
		var requests sync.WaitGroup
		for i := range running {
			requests.Go(func() { running[i], _ = strconv.Atoi(s.get(t, s.Port, "/hold")) })
		}
		requests.Wait()
		return slices.Max(running) == want
	})
}

func TestTomcat(t *testing.T) {
	tomcat := must(servers.NewTomcat(t.Context(), t.TempDir(),
		servers.Webapp{Context: "ROOT", Source: probeSource},
		servers.Webapp{Context: "blog", Source: probeSource},
		servers.Webapp{Context: "jolokia", Source: jolokiaSource, Libraries: map[string]string{
			"libjolokia-core-java": "/usr/share/java/jolokia-core.jar",
			"libjson-simple-java":  "/usr/share/java/json-simple.jar",
		}}))(t)
	t.Cleanup(tomcat.Stop)
	restart := func(executor bool, properties string) error {
		tomcat.Stop()
		tomcat.Executor = executor
		return tomcat.Start(t.Context(), properties)
	}
	overBoth := func(name string, test func(*testing.T, realTomcat)) {
		t.Run(name+" over the proxy", func(t *testing.T) { test(t, realTomcat{Tomcat: tomcat}) })
		t.Run(name+" over Jolokia", func(t *testing.T) { test(t, realTomcat{Tomcat: tomcat, jolokia: true}) })
	}

	if err := restart(false, ""); err != nil {
		t.Fatal(err)
	}
	overBoth("a Connector's pool", testConnectorPool)
	overBoth("a limit that Tomcat refused", testRefusedLimit)
	overBoth("the manager's pool", testManagersPool)
	overBoth("virtual threads", testVirtualThreads)
	overBoth("session timeout", testSessionTimeout)
	overBoth("named MBeans", testNamedMBeans)
	overBoth("logins", testLogins)
	t.Run("a forwarded port", func(t *testing.T) { testForwardedPort(t, realTomcat{Tomcat: tomcat}) })

	if err := restart(true, "maxThreads=25"); err != nil {
		t.Fatal(err)
	}
	t.Run("a restart takes the file's value", func(t *testing.T) {
		wantValue(t, realTomcat{Tomcat: tomcat}.route(t, "", maxThreads), "25")
	})
	overBoth("an Executor", testExecutor)

	t.Run("the value that an Executor rejects would stop the next start", func(t *testing.T) {
		wantError(t, restart(true, "maxThreads=24"), nil, "has exited")
	})
}

// Debian's Java is too old to start with virtual threads, so this sets the attribute of a running Connector.
func testVirtualThreads(t *testing.T, s realTomcat) {
	threads := s.route(t, "", maxThreads)
	write(t, threads, "30")
	s.meddle(t, threadPoolOn(s.Port), useVirtualThreads, "true")
	wantError(t, readError(t, threads), ErrConflict, "virtual threads")
	wantError(t, threads.Write(t.Context(), "40"), ErrConflict, "virtual threads")
	s.meddle(t, threadPoolOn(s.Port), useVirtualThreads, "false")
	wantValue(t, threads, "30")
}

func testConnectorPool(t *testing.T, s realTomcat) {
	threads := s.route(t, "", maxThreads)
	write(t, threads, "30")
	s.wantThreads(t, 30)
	write(t, s.route(t, threadPoolOn(s.Port), minSpareThreads), "10")
	write(t, threads, "3")
	s.wantThreads(t, 3)
	for _, bad := range []string{"0", "-5", "4.5", "many", "99999999999"} {
		wantError(t, threads.Write(t.Context(), bad), ErrRejected, "")
		wantValue(t, threads, "3")
	}
	if err := threads.Write(t.Context(), " 12.0\n"); err != nil {
		t.Fatal(err)
	}
	s.wantThreads(t, 12)
}

func testRefusedLimit(t *testing.T, s realTomcat) {
	threads := s.route(t, "", maxThreads)
	write(t, threads, "20")
	write(t, s.route(t, threadPoolOn(s.Port), minSpareThreads), "10")
	if answer := s.meddle(t, threadPoolOn(s.Port), maxThreads, "4"); !strings.HasPrefix(answer, "Error - ") {
		t.Fatalf("Tomcat took a limit below minSpareThreads: %s", answer)
	}
	s.wantThreads(t, 20)
	// Tomcat now reports 4 for both numbers, so 6 looks safe to set, but the pool still has 10 spare threads.
	write(t, threads, "6")
	s.wantThreads(t, 6)
}

func testManagersPool(t *testing.T, s realTomcat) {
	admin := s.route(t, threadPoolOn(s.AdminPort), maxThreads)
	for _, name := range []string{"", "Catalina:type=ThreadPool,name=*", "*:type=Connector,*"} {
		write(t, s.route(t, name, maxThreads), "17")
		wantValue(t, admin, "4")
	}
	onlyAdmin := fmt.Sprintf("*:type=Connector,port=%d,*", s.AdminPort)
	wantError(t, readError(t, s.route(t, onlyAdmin, maxThreads)), nil, "a Connector of its own")
}

func testForwardedPort(t *testing.T, s realTomcat) {
	forwarded := serve(t,
		httputil.NewSingleHostReverseProxy(must(url.Parse(servers.URL(s.AdminPort, "")))(t)).ServeHTTP).Port
	wantError(t, s.routeAt(t, forwarded, s.login(), "", maxThreads).Write(t.Context(), "9"), nil, threadPoolOn(s.Port))
	write(t, s.routeAt(t, forwarded, s.login(), threadPoolOn(s.Port), maxThreads), "9")
	s.jolokia = true
	wantError(t, readError(t, s.routeAt(t, forwarded, s.login(), "", maxThreads)), nil, "several thread pools")
}

func testSessionTimeout(t *testing.T, s realTomcat) {
	timeout := s.route(t, "", sessionTimeout)
	write(t, timeout, "12")
	for _, path := range []string{"/session", "/blog/session"} {
		if got := s.get(t, s.Port, path); got != "720" {
			t.Errorf("%s has a timeout of %s seconds, want 720", path, got)
		}
	}
	wantValue(t, s.route(t, contextAt("/manager"), sessionTimeout), "30")
	wantValue(t, s.route(t, contextAt("/jolokia"), sessionTimeout), "30")
	for _, bad := range []string{"0", "-1", "0.5"} {
		wantError(t, timeout.Write(t.Context(), bad), ErrRejected, "whole number of minutes")
	}

	write(t, s.route(t, contextAt("/blog"), sessionTimeout), "45")
	got, err := timeout.Read(t.Context())
	wantError(t, err, ErrDiverged, "45")
	if got != "12" {
		t.Errorf("Read() = %s, want the first context's 12", got)
	}
	write(t, timeout, "12")
}

func testNamedMBeans(t *testing.T, s realTomcat) {
	pool := threadPoolOn(s.Port)
	keepAlive := s.route(t, pool, "keepAliveTimeout")
	write(t, keepAlive, "15000")
	wantError(t, keepAlive.Write(t.Context(), "soon"), ErrRejected, "refused")
	wantValue(t, keepAlive, "15000")
	write(t, s.route(t, "Catalina:type=Host,host=localhost", "unpackWARs"), "false")
	wantError(t, s.route(t, pool, "currentThreadCount").Write(t.Context(), "500"), ErrRejected, "writable")

	for _, bean := range [][2]string{
		{pool, "MaxThreads"}, {"Catalina:type=Nothing", "size"}, {"Catalina:type=Nothing,*", "size"}, {"a:b", "c"},
	} {
		err := s.route(t, bean[0], bean[1]).Write(t.Context(), "1")
		wantError(t, err, nil, "check live.mbean")
		if strings.Contains(err.Error(), "Exception") {
			t.Errorf("the error quotes the server: %v", err)
		}
	}
}

func testLogins(t *testing.T, s realTomcat) {
	as := func(user, password string) Route {
		return s.routeAt(t, s.AdminPort, Credentials{Username: user, Password: password}, "", maxThreads)
	}
	wantError(t, readError(t, as(servers.ScriptUser, s.Password)), nil, "manager-jmx")
	// The fifth failure would lock the account.
	for range 4 {
		wantError(t, as(servers.SpareJMXUser, "wrong").Write(t.Context(), "20"), ErrUnauthorized, "Secret")
	}
	write(t, as(servers.SpareJMXUser+"\n", s.Password+"\r\n"), "20")
}

func testExecutor(t *testing.T, s realTomcat) {
	const executor = "Catalina:type=Executor,name=shared"
	for i, name := range []string{"", threadPoolOn(s.Port), "*:type=Connector,*", executor} {
		write(t, s.route(t, name, maxThreads), strconv.Itoa(40-i))
		s.wantThreads(t, 40-i)
	}
	threads := s.route(t, "", maxThreads)
	wantError(t, threads.Write(t.Context(), "24"), ErrRejected, "would not start")
	wantValue(t, threads, "37")

	s.meddle(t, executor, maxThreads, "2")
	wantError(t, readError(t, threads), ErrDiverged, "refused")
	write(t, threads, "26")
	s.wantThreads(t, 26)
}
