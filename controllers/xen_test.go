package controllers_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/controllers"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
)

func TestXenStatusShowsWhatNoAgentCan(t *testing.T) {
	succeed := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	ctx, clock := t.Context(), clocktesting.NewFakeClock(time.Now())
	r := &controllers.XenReconciler{Client: api, Clock: clock}
	hostKey, domainKey := client.ObjectKey{Name: "xen-1"}, client.ObjectKey{Namespace: "xen-status", Name: "web"}
	host := &v1alpha1.XenHost{
		ObjectMeta: metav1.ObjectMeta{Name: hostKey.Name},
		Spec:       v1alpha1.XenHostSpec{Domains: []v1alpha1.XenGrant{{Name: "web", Namespace: "xen-status"}}},
	}
	domain := &v1alpha1.XenDomain{}
	reconcileBoth := func() {
		t.Helper()
		hostResult, hostErr := r.ReconcileHost(ctx, reconcile.Request{NamespacedName: hostKey})
		_, domainErr := r.ReconcileDomain(ctx, reconcile.Request{NamespacedName: domainKey})
		succeed(hostErr, domainErr)
		if hostResult.RequeueAfter == 0 {
			t.Fatal("the host will not be looked at again")
		}
	}
	want := func(hostReason, domainReason, message string) {
		t.Helper()
		reconcileBoth()
		*domain = v1alpha1.XenDomain{}
		succeed(api.Get(ctx, hostKey, host), api.Get(ctx, domainKey, domain))
		ofHost, ofDomain := meta.FindStatusCondition(host.Status.Conditions, protocol.Ready), meta.FindStatusCondition(
			domain.Status.Conditions, protocol.Ready)
		if ofHost.Reason != hostReason || ofDomain.Reason != domainReason ||
			!strings.Contains(ofDomain.Message, message) {
			t.Fatalf("host %+v, domain %+v; want %s, and %s with %q", ofHost, ofDomain, hostReason, domainReason,
				message)
		}
	}
	// report plays the agent.
	report := func(conditions *[]metav1.Condition, object client.Object, status metav1.ConditionStatus, reason string) {
		t.Helper()
		meta.SetStatusCondition(conditions,
			metav1.Condition{Type: protocol.Ready, Status: status, Reason: reason, Message: "from the agent"})
		succeed(api.Status().Update(ctx, object))
	}

	// The grant may come before its namespace.
	succeed(api.Create(ctx, host))
	reconcileBoth()
	succeed(api.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "xen-status"}}))
	reconcileBoth()
	want("AgentUnreachable", "AgentUnreachable", "run cotuner xen-agent")

	host.Status.ReportedAt = new(metav1.NewTime(clock.Now()))
	report(&host.Status.Conditions, host, metav1.ConditionTrue, "Reporting")
	want("Reporting", "AwaitingAgent", "")
	domain.Status.Host, domain.Status.State = host.Name, v1alpha1.XenDomainRunning
	report(&domain.Status.Conditions, domain, metav1.ConditionTrue, "Reporting")
	want("Reporting", "Reporting", "")

	clock.Step(protocol.StaleAfter)
	want("AgentUnreachable", "AgentUnreachable", "the last report on host xen-1")
	report(&host.Status.Conditions, host, metav1.ConditionFalse, "XLFailed")
	want("XLFailed", "AgentUnreachable", "from the agent")

	host.Spec.Domains = nil
	succeed(api.Update(ctx, host))
	want("XLFailed", "NotGranted", "spec.domains")
	if domain.Status.Host != "" || domain.Status.State != "" {
		t.Errorf("a domain without a grant still shows %+v", domain.Status)
	}
}
