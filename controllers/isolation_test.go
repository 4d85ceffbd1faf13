package controllers_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/operator"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

// hookTo gives the shop's parameter a live route to a handler.
func (s *shop) hookTo(handler http.HandlerFunc) *v1alpha1.HTTPServer {
	server := httptest.NewServer(handler)
	s.t.Cleanup(server.Close)
	hook := &v1alpha1.HTTPServer{
		Path:   "/threads",
		Server: v1alpha1.Server{Port: int32(server.Listener.Addr().(*net.TCPAddr).Port)},
	}
	s.app.Spec.Parameters[0].Live, s.app.Spec.Parameters[0].EffectiveValue = &v1alpha1.LiveRoute{HTTP: hook}, ""
	return hook
}

func allowLocal(options *operator.Options) { options.AllowLocalTargets = true }

func TestOneSlowEndpointDelaysNoOtherCluster(t *testing.T) {
	s := newShop(t)
	s.stop()
	var waiting atomic.Int64
	s.hookTo(func(_ http.ResponseWriter, request *http.Request) {
		waiting.Add(1)
		defer waiting.Add(-1)
		<-request.Context().Done()
	})
	startOperator(t, s.namespace, labels.Everything(), allowLocal)
	s.create(s.cluster.DeepCopy(), &s.app, standin.NewVM(s.namespace, "other", resources.Size{CPU: 1000, Memory: 1024}))
	s.await("the slow server to be called", func() bool { return waiting.Load() > 0 })

	s.cluster = v1alpha1.VMCluster{ObjectMeta: metav1.ObjectMeta{Name: "quick"}, Spec: s.cluster.Spec}
	s.cluster.Spec.VMs = []v1alpha1.VM{{Name: "other", KubeVirt: &v1alpha1.KubeVirtTarget{VirtualMachine: "other"}}}
	s.create(&s.cluster)
	s.awaitIntervals(8)
	var slow v1alpha1.VMCluster
	s.must(api.Get(t.Context(), s.key("shop"), &slow))
	// Taking turns would give each the same number.
	if slow.Status.Intervals > 4 {
		t.Errorf("the slow cluster had %d intervals while the quick one had 8", slow.Status.Intervals)
	}
}

func TestSecretsAndBodiesStayOutOfStatusAndEvents(t *testing.T) {
	const password, body = "hunter2-password", "confidential-body"
	s := newShop(t)
	var calls atomic.Int64
	hook := s.hookTo(func(reply http.ResponseWriter, _ *http.Request) {
		reply.WriteHeader([]int{http.StatusOK, http.StatusInternalServerError, http.StatusFound}[calls.Add(1)%3])
		fmt.Fprint(reply, body, password)
	})
	hook.SecretRef = &v1alpha1.LocalRef{Name: "login"}
	s.create(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "login", Labels: map[string]string{v1alpha1.CredentialsLabel: "true"}},
		StringData: map[string]string{"username": "tuner", "password": password},
	}, &s.cluster, &s.app)
	s.await("loopback to be refused", func() bool {
		return len(s.app.Status.Parameters) > 0 &&
			strings.Contains(strings.ToLower(s.app.Status.Parameters[0].Message), "local")
	})
	if calls.Load() > 0 {
		t.Error("a loopback target was called without the administrator's leave")
	}

	s.stop()
	startOperator(t, s.namespace, labels.Everything(), allowLocal)
	s.await("each kind of answer", func() bool {
		var events eventsv1.EventList
		s.must(api.List(t.Context(), &events, client.InNamespace(s.namespace)))
		shown, err := yaml.Marshal([]any{s.cluster.Status, s.app.Status, events.Items, s.record()})
		s.must(err)
		if strings.Contains(string(shown), password) || strings.Contains(string(shown), body) {
			t.Fatalf("leaked:\n%s", shown)
		}
		return calls.Load() > 6
	})
}

func TestAStandbyTakesOverFromTheLeader(t *testing.T) {
	s := newShop(t)
	s.stop()
	elect := func(options *operator.Options) {
		options.LeaderElection, options.LeaderElectionNamespace = true, s.namespace
	}
	leader := func() string {
		var lease coordinationv1.Lease
		s.must(client.IgnoreNotFound(api.Get(t.Context(), s.key("cotuner"), &lease)))
		return ptr.Deref(lease.Spec.HolderIdentity, "")
	}
	stopFirst := startOperator(t, s.namespace, labels.Everything(), elect)
	s.cluster.Spec.Mode = v1alpha1.ModeAuto
	s.create(&s.cluster, &s.app)
	s.awaitIntervals(1)
	startOperator(t, s.namespace, labels.Everything(), elect)
	s.awaitIntervals(1)

	first := leader()
	stopFirst()
	s.await("another leader", func() bool { return leader() != "" && leader() != first })
	s.awaitIntervals(1)
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionSLOMet, "Met", "")
}
