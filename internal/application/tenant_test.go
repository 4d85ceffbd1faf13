package application

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
)

// tenant is a session of the namespace default, with the administrator's leave for some networks.
func (f files) tenant(networks map[string][]netip.Prefix) *Session {
	cluster := policy.Cluster{VMCluster: &v1alpha1.VMCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "default"}}}
	cluster.Confine(policy.Leave{Networks: networks})
	session := f.session()
	session.Tenant, session.Connector = cluster.Tenant, live.Connector{AllowLocal: true}
	return session
}

func wantReason(t *testing.T, got *fault.Fault, want fault.Reason) {
	t.Helper()
	if got == nil && want != "" || got != nil && got.Reason != want {
		t.Errorf("got %v, want the reason %q", got, want)
	}
}

func TestATenant(t *testing.T) {
	f := newFiles(t)
	t.Run("gets only the ConfigMaps that have opted in", f.testOptIn)
	t.Run("has only its own machines called", f.testAddresses)
	t.Run("is confined on every kind of route", f.testRoutes)
}

func (f files) testOptIn(t *testing.T) {
	named, own := setting(t, "theirs", "a"), resolve(t, "name: a, min: 1, max: 9")
	f.put(t, "theirs", "app.yaml", "a: 7\n")
	// The name of an application's own ConfigMap follows from its name, which the tenant chooses.
	f.put(t, "shop-tuned", "a", "7")
	for _, p := range []parameter.Parameter{named, own} {
		stored := f.tenant(nil).ReadFile(t.Context(), p)
		wantReason(t, stored.Fault, "ConfigMapNotShared")
		if err := f.tenant(nil).WriteFile(t.Context(), p, 8); err == nil || stored.Value != nil {
			t.Errorf("%s was read or written", p.File)
		}
	}
	f.want(t, "theirs", "app.yaml", "a: 7\n")
	f.want(t, "shop-tuned", "a", "7")

	configMap := func(name string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
	}
	label := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"cotuner.io/tunable": "true"}}}`))
	must(t, f.Patch(t.Context(), configMap("theirs"), label))
	must(t, f.tenant(nil).WriteFile(t.Context(), named, 8))
	f.want(t, "theirs", "app.yaml", "a: 8\n")

	// One that CoTuner made before tenancy was turned on needs no label by hand.
	must(t, f.Delete(t.Context(), configMap("shop-tuned")))
	must(t, f.session().WriteFile(t.Context(), own, 1))
	must(t, f.tenant(nil).WriteFile(t.Context(), own, 2))
	f.want(t, "shop-tuned", "a", "2")
}

// launcher is the pod of one boot of a machine.
type launcher struct {
	namespace, address string
	phase              corev1.PodPhase
	hostNetwork        bool
}

func (f files) launch(t *testing.T, boot string, l launcher) {
	t.Helper()
	owner := metav1.OwnerReference{
		APIVersion: "kubevirt.io/v1", Kind: "VirtualMachineInstance", Name: "vm", UID: types.UID(boot),
		Controller: new(true),
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: l.namespace, GenerateName: "launcher-", OwnerReferences: []metav1.OwnerReference{owner},
		},
		Spec: corev1.PodSpec{HostNetwork: l.hostNetwork, Containers: []corev1.Container{{Name: "vm", Image: "vm"}}},
	}
	must(t, f.Create(t.Context(), pod))
	pod.Status = corev1.PodStatus{Phase: l.phase, PodIP: l.address}
	must(t, f.Status().Update(t.Context(), pod))
}

func (f files) testAddresses(t *testing.T) {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		fmt.Fprint(w, 7)
	}))
	defer server.Close()
	port := server.Listener.Addr().(*net.TCPAddr).Port

	// The server is at here, and nothing ever leads to elsewhere.
	const here, elsewhere, running = "127.0.0.1", "127.0.0.2", corev1.PodRunning
	ownPod, otherPod := launcher{"default", here, running, false}, launcher{"default", elsewhere, running, false}
	leave := func(namespace, network string) map[string][]netip.Prefix {
		return map[string][]netip.Prefix{namespace: {netip.MustParsePrefix(network)}}
	}
	for name, test := range map[string]struct {
		host, reported string
		pod            launcher
		granted        bool
		networks       map[string][]netip.Prefix
		called         bool
	}{
		"at the pod's address":        {reported: here, pod: ownPod, called: true},
		"at that address by name":     {host: here, reported: here, pod: ownPod, called: true},
		"at the address of a grant":   {reported: here, pod: otherPod, granted: true, called: true},
		"on the namespace's network":  {reported: here, pod: otherPod, networks: leave("default", here+"/32"), called: true},
		"on another network":          {reported: here, pod: otherPod, networks: leave("default", elsewhere+"/32")},
		"on another tenant's network": {reported: here, pod: otherPod, networks: leave("other", here+"/32")},
		"at another host":             {host: here, reported: elsewhere, pod: otherPod},
		"beside a grant":              {host: here, reported: elsewhere, pod: otherPod, granted: true},
		"at a host, with no address":  {host: here, pod: otherPod},
		"where only the guest says":   {reported: here, pod: otherPod},
		"at a pod that has ended":     {reported: here, pod: launcher{"default", here, corev1.PodSucceeded, false}},
		"at the node of its pod":      {reported: here, pod: launcher{"default", here, running, true}},
		"at another namespace's pod":  {reported: here, pod: launcher{"kube-public", here, running, false}},
	} {
		t.Run(name, func(t *testing.T) {
			f.launch(t, name, test.pod)
			p := resolve(t, fmt.Sprintf("name: a, min: 1, max: 9, live: {http: {host: %q, port: %d, path: /a}}",
				test.host, port))
			machine := platform.Machine{Boot: name, Address: test.reported, AddressGranted: test.granted}
			want := hostNotAllowed
			if test.called {
				want = ""
			}
			calls.Store(0)
			session := f.tenant(test.networks)
			_, problem := session.ReadServer(t.Context(), p, machine, time.Now())
			wantReason(t, problem, want)
			wantReason(t, session.WriteServer(t.Context(), p, machine, 7), want)
			if called := calls.Load() > 0; called != test.called {
				t.Errorf("the server got %d calls", calls.Load())
			}
		})
	}
}

func (f files) testRoutes(t *testing.T) {
	// The server hangs up on each connection, once it has counted it.
	var connections atomic.Int64
	server := httptest.NewUnstartedServer(nil)
	server.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
			_ = conn.Close()
		}
	}
	server.Start()
	defer server.Close()
	address := server.Listener.Addr().(*net.TCPAddr)
	here := address.IP.String()

	const mbean, variables = "mbean: {name: 'a:b=c', attribute: d}", "variables: [hz]"
	routes := map[string]string{
		"tomcat": "{%s}, " + mbean, "jolokia": "{%s}, " + mbean, "http": "{%s, path: /a}",
		"mysql": "{%s}, " + variables, "postgresql": "{%s}, " + variables, "redis": "{%s}, " + variables,
	}
	// Its other two fields name the setting.
	if kinds := reflect.TypeFor[v1alpha1.LiveRoute]().NumField() - 2; len(routes) != kinds {
		t.Fatalf("%d of the %d kinds of route are listed", len(routes), kinds)
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: "login", Labels: map[string]string{v1alpha1.CredentialsLabel: "true"},
		},
		StringData: map[string]string{"username": "tuner", "password": "secret"},
	}
	must(t, f.Create(t.Context(), secret))
	for kind, route := range routes {
		for name, test := range map[string]struct {
			host    string
			machine platform.Machine
			want    fault.Reason
		}{
			"at a host of its choice":   {here, platform.Machine{}, hostNotAllowed},
			"where only the guest says": {"", platform.Machine{Boot: "no pod", Address: here}, hostNotAllowed},
			"at its own address": {
				"", platform.Machine{Address: here, AddressGranted: true}, fault.ServerUnreachable,
			},
		} {
			t.Run(kind+" "+name, func(t *testing.T) {
				to := fmt.Sprintf("host: %q, port: %d, secretRef: {name: login}", test.host, address.Port)
				p := resolve(t, "name: a, min: 1, max: 9, live: {"+kind+": "+fmt.Sprintf(route, to)+"}")
				connections.Store(0)
				session := f.tenant(nil)
				_, problem := session.ReadServer(t.Context(), p, test.machine, time.Now())
				wantReason(t, problem, test.want)
				wantReason(t, session.WriteServer(t.Context(), p, test.machine, 7), test.want)
				if got := connections.Load(); (got == 0) != (test.want == hostNotAllowed) {
					t.Errorf("the server got %d connections", got)
				}
			})
		}
	}
}
