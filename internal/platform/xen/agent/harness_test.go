package agent_test

import (
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform/xen/agent"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/platform/xen/xl"
	"cotuner.io/cotuner/internal/platform/xen/xltest"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/controlplane"
)

var (
	api     client.Client
	counter atomic.Int64
)

func TestMain(m *testing.M) {
	env, err := controlplane.New("config/crd/bases")
	if err != nil {
		log.Fatal(err)
	}
	config, err := env.Start()
	if err == nil {
		err = v1alpha1.AddToScheme(scheme.Scheme)
	}
	if err == nil {
		api, err = client.New(config, client.Options{})
	}
	if err == nil {
		m.Run()
	}
	if err := errors.Join(err, env.Stop()); err != nil {
		log.Fatal(err)
	}
}

// site is one simulated host and its real agent, which makes a pass only when the test says so.
type site struct {
	*testing.T
	namespace string
	clock     *clocktesting.FakeClock
	xl        *xltest.Host
	agent     *agent.Agent
}

// newSite grants each guest to a new namespace, and makes the two passes that a fresh report takes.
func newSite(t *testing.T, guests ...xltest.Guest) *site {
	t.Helper()
	s := &site{T: t, namespace: fmt.Sprint("test-", counter.Add(1)), clock: clocktesting.NewFakeClock(time.Now())}
	s.check(api.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}))
	s.boot(s.namespace, guests...)
	for _, guest := range guests {
		s.grant(guest)
		s.createDomain(guest.Name)
	}
	s.passes(2)
	return s
}

func (s *site) boot(name string, guests ...xltest.Guest) {
	s.Helper()
	s.xl = xltest.NewHost(guests...)
	s.agent = &agent.Agent{Host: name}
	s.restartAgent()
	s.check(api.Create(s.Context(), &v1alpha1.XenHost{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

// newPeer adds an empty host that shares storage with s, and grants the same guest.
func (s *site) newPeer(guest xltest.Guest) *site {
	s.Helper()
	peer := &site{T: s.T, namespace: s.namespace, clock: s.clock}
	peer.boot(s.namespace + "-peer")
	peer.grant(guest)
	peer.passes(1)
	s.xl.Edit(func() { s.xl.Peers["peer.example"] = peer.xl })
	s.editHost(func(spec *v1alpha1.XenHostSpec) {
		spec.Peers = []v1alpha1.XenPeer{{Name: peer.agent.Host, Address: "peer.example"}}
	})
	s.passes(1)
	return peer
}

func (s *site) restartAgent() {
	s.agent = &agent.Agent{
		Host: s.agent.Host, Client: api, Cache: api, Driver: xl.Driver{Machine: s.xl}, Clock: s.clock,
	}
}

func (s *site) grant(guest xltest.Guest) {
	s.Helper()
	file := "/etc/xen/" + guest.Name + ".cfg"
	s.xl.Edit(func() { s.xl.ConfigFiles[file] = guest })
	s.editHost(func(spec *v1alpha1.XenHostSpec) {
		spec.Domains = append(spec.Domains,
			v1alpha1.XenGrant{Name: guest.Name, Namespace: s.namespace, ConfigFile: file})
	})
}

func (s *site) createDomain(name string) {
	s.Helper()
	s.check(api.Create(s.Context(),
		&v1alpha1.XenDomain{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}}))
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// passes makes some passes, five seconds apart.
func (s *site) passes(count int) {
	s.Helper()
	for range count {
		s.clock.Step(5 * time.Second)
		_, err := s.agent.Pass(s.Context())
		s.check(err)
	}
}

func (s *site) host() *v1alpha1.XenHost {
	s.Helper()
	host := &v1alpha1.XenHost{}
	s.check(api.Get(s.Context(), client.ObjectKey{Name: s.agent.Host}, host))
	return host
}

func (s *site) editHost(change func(*v1alpha1.XenHostSpec)) {
	s.Helper()
	host := s.host()
	change(&host.Spec)
	s.check(api.Update(s.Context(), host))
}

func (s *site) domain(name string) *v1alpha1.XenDomain {
	s.Helper()
	domain := &v1alpha1.XenDomain{}
	s.check(api.Get(s.Context(), client.ObjectKey{Namespace: s.namespace, Name: name}, domain))
	return domain
}

// ask makes a request that differs from the last, as the operator's do.
func (s *site) ask(name string, request v1alpha1.XenDomainSpec) {
	s.Helper()
	domain := s.domain(name)
	s.clock.Step(time.Millisecond)
	request.NotAfter = &metav1.MicroTime{Time: s.clock.Now().Add(24 * time.Hour)}
	domain.Spec = request
	s.check(api.Update(s.Context(), domain))
}

// until makes passes, in next to no time, while jobs run in the background.
func (s *site) until(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("never saw %s", what)
		}
		_, err := s.agent.Pass(s.Context())
		s.check(err)
	}
}

// wantAnswer waits for the answer to the request of the domain web.
func (s *site) wantAnswer(reason string) {
	s.Helper()
	s.until("an answer", func() bool { return protocol.Answer(s.domain("web")) != nil })
	if answer := protocol.Answer(s.domain("web")); answer.Reason != reason {
		s.Fatalf("the answer is %s (%s), want %s", answer.Reason, answer.Message, reason)
	}
}

// wantWrites checks the commands since it was last called, leaving out those that only read.
func (s *site) wantWrites(want ...string) {
	s.Helper()
	var got []string
	for _, call := range s.xl.TakeCalls() {
		if !slices.Contains([]string{"info", "list", "-f"}, call.Args[1]) && !slices.Contains(call.Args, "--dryrun") {
			got = append(got, strings.Join(call.Args, " "))
		}
	}
	equal(s, want, got)
}

func equal[T any](s *site, want, got T) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Fatalf("(-want +got):\n%s", diff)
	}
}

func (s *site) size() resources.Size { return protocol.Size(s.domain("web").Status.Size) }

func (s *site) spare() resources.Size { return protocol.Size(s.host().Status.Spare) }

func readyReason(conditions []metav1.Condition) string {
	return meta.FindStatusCondition(conditions, protocol.Ready).Reason
}

func cpu(amount string) v1alpha1.XenDomainSpec {
	return v1alpha1.XenDomainSpec{CPU: new(resource.MustParse(amount))}
}

func memory(amount string) v1alpha1.XenDomainSpec {
	return v1alpha1.XenDomainSpec{Memory: new(resource.MustParse(amount))}
}

var web = xltest.NewGuest("web")

func with(guest xltest.Guest, change func(*xltest.Guest)) xltest.Guest {
	change(&guest)
	return guest
}

func silent(guest *xltest.Guest)  { guest.Silent = true }
func stalled(guest *xltest.Guest) { guest.Stalled = true }
