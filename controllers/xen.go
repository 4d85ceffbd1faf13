package controllers

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
)

// +kubebuilder:rbac:groups=cotuner.io,resources=xendomains,verbs=create
// +kubebuilder:rbac:groups=cotuner.io,resources=xenhosts/status;xendomains/status,verbs=update

// XenReconciler says what no agent can: that an agent has gone, or that a domain has no grant.
// It also creates the XenDomain of each grant, so that users need not keep one in Git.
type XenReconciler struct {
	Client client.Client
	Clock  clock.PassiveClock
	// Namespaces confines it as it does the manager. Empty means all.
	Namespaces []string
}

// xenRecheck is how often silence is looked for. Heartbeats themselves wake nothing.
const xenRecheck = protocol.StaleAfter / 6

// SetupXen adds the controllers of XenHost and XenDomain to a manager that is confined to namespaces.
func SetupXen(mgr manager.Manager, namespaces []string) error {
	r := &XenReconciler{
		Client:     client.WithFieldOwner(mgr.GetClient(), v1alpha1.FieldManager),
		Clock:      clock.RealClock{},
		Namespaces: namespaces,
	}
	onSpec := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	if err := builder.ControllerManagedBy(mgr).
		For(&v1alpha1.XenHost{}, onSpec).
		Complete(reconcile.Func(r.ReconcileHost)); err != nil {
		return err
	}
	return builder.ControllerManagedBy(mgr).For(&v1alpha1.XenDomain{}, onSpec).
		Watches(&v1alpha1.XenHost{}, handler.EnqueueRequestsFromMapFunc(r.grants), onSpec).
		Complete(reconcile.Func(r.ReconcileDomain))
}

func (r *XenReconciler) grants(_ context.Context, host client.Object) []reconcile.Request {
	var requests []reconcile.Request
	for _, grant := range host.(*v1alpha1.XenHost).Spec.Domains {
		if len(r.Namespaces) == 0 || slices.Contains(r.Namespaces, grant.Namespace) {
			requests = append(requests, reconcile.Request{NamespacedName: protocol.Key(grant)})
		}
	}
	return requests
}

// ReconcileHost marks a host whose agent is silent. The agent's next report overwrites the mark.
func (r *XenReconciler) ReconcileHost(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	host := &v1alpha1.XenHost{}
	if err := r.Client.Get(ctx, request.NamespacedName, host); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	silence := protocol.Silence(host, r.Clock.Now())
	ready := meta.FindStatusCondition(host.Status.Conditions, protocol.Ready)
	// An agent that cannot read its host has said why itself.
	if silence == "" || ready != nil && ready.Reason == string(fault.XLFailed) {
		return reconcile.Result{RequeueAfter: xenRecheck}, nil
	}
	return r.mark(ctx, host, &host.Status.Conditions, metav1.ConditionUnknown, fault.AgentUnreachable, silence)
}

// ReconcileDomain creates a granted XenDomain, and marks one that no agent answers for.
func (r *XenReconciler) ReconcileDomain(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, domain := request.NamespacedName, &v1alpha1.XenDomain{}
	err := r.Client.Get(ctx, key, domain)
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	missing, status := err != nil, &domain.Status
	host, err := r.grantor(ctx, key, status.Host)
	switch {
	case err != nil || missing && host == nil:
		return reconcile.Result{}, err
	case missing:
		domain.Namespace, domain.Name = key.Namespace, key.Name
		err := r.Client.Create(ctx, domain)
		if apierrors.IsNotFound(err) {
			// The namespace is still to come.
			return reconcile.Result{RequeueAfter: xenRecheck}, nil
		}
		return reconcile.Result{}, client.IgnoreAlreadyExists(err)
	case host == nil || host.Name != status.Host:
		// Nothing is known of a domain once its host has withdrawn the grant.
		*status = v1alpha1.XenDomainStatus{
			ObservedGeneration: domain.Generation,
			Conditions:         status.Conditions,
			Operation:          status.Operation,
		}
	}

	if host == nil {
		return r.mark(ctx, domain, &status.Conditions, metav1.ConditionFalse, fault.NotGranted,
			protocol.NotGranted(key))
	}
	if silence := protocol.Silence(host, r.Clock.Now()); silence != "" {
		return r.mark(ctx, domain, &status.Conditions, metav1.ConditionUnknown, fault.AgentUnreachable, silence)
	}
	if status.Host == "" {
		return r.mark(ctx, domain, &status.Conditions, metav1.ConditionUnknown, "AwaitingAgent",
			"the domain is granted, and no agent has reported on it yet")
	}
	return reconcile.Result{RequeueAfter: xenRecheck}, nil
}

// grantor finds a host that grants a domain, the named one first. It gives nil if there is none.
func (r *XenReconciler) grantor(
	ctx context.Context, key client.ObjectKey, preferred string,
) (*v1alpha1.XenHost, error) {
	hosts := &v1alpha1.XenHostList{}
	// The hosts are only read, so the cache need not copy them all for each domain.
	if err := r.Client.List(ctx, hosts, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var found *v1alpha1.XenHost
	for i := range hosts.Items {
		host := &hosts.Items[i]
		if _, granted := protocol.Grant(host, key); !granted {
			continue
		}
		if host.Name == preferred {
			return host, nil
		}
		if found == nil || host.Name < found.Name {
			found = host
		}
	}
	return found, nil
}

// mark sets Ready. It yields to an agent that has written in the meantime.
func (r *XenReconciler) mark(ctx context.Context, object client.Object, conditions *[]metav1.Condition,
	status metav1.ConditionStatus, reason fault.Reason, message string,
) (reconcile.Result, error) {
	ready := metav1.Condition{
		Type:               protocol.Ready,
		Status:             status,
		Reason:             string(reason),
		Message:            message,
		ObservedGeneration: object.GetGeneration(),
	}
	if meta.SetStatusCondition(conditions, ready) {
		switch err := r.Client.Status().Update(ctx, object); {
		case apierrors.IsConflict(err):
			return reconcile.Result{RequeueAfter: time.Second}, nil
		case err != nil:
			return reconcile.Result{}, err
		}
	}
	return reconcile.Result{RequeueAfter: xenRecheck}, nil
}
