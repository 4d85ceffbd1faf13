package disruption

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=cotuner-disruption,verbs=get;create;update

const (
	// DefaultNamespace holds the Lease. Every cluster has it, so shards meet there wherever they are installed.
	DefaultNamespace = metav1.NamespaceSystem

	leaseName        = "cotuner-disruption"
	ledgerAnnotation = "cotuner.io/permits"
	emptyLedger      = "{}"
)

// conflictBackoff outlasts a rush of other shards, as when a window opens.
var conflictBackoff = wait.Backoff{Steps: 30, Duration: 5 * time.Millisecond, Factor: 1.1, Jitter: 2}

// store keeps the ledger in one Lease, whose optimistic lock makes counting and taking one step.
type store struct {
	client client.Client
	key    client.ObjectKey
	clock  clock.PassiveClock
	// retrying lets one of this process's callers retry at a time, or they would go on undoing each other's work.
	retrying chan struct{}
}

// update runs edit on the latest ledger, and again if another wrote first. It writes only what has changed.
func (s *store) update(ctx context.Context, edit func(*ledger, time.Time) error) error {
	attempt := func() error { return s.attempt(ctx, edit) }
	if err := attempt(); !apierrors.IsConflict(err) {
		return err
	}
	select {
	case s.retrying <- struct{}{}:
		defer func() { <-s.retrying }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return retry.RetryOnConflict(conflictBackoff, attempt)
}

func (s *store) attempt(ctx context.Context, edit func(*ledger, time.Time) error) error {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: s.key.Namespace, Name: s.key.Name}}
	if err := s.client.Get(ctx, s.key, lease); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading Lease %s, which holds the limits on disruption: %w", s.key, err)
	}
	before, found := lease.Annotations[ledgerAnnotation]
	if !found {
		before = emptyLedger
	}
	var l ledger
	if err := json.Unmarshal([]byte(before), &l); err != nil {
		// What is under way comes back with its next Hold.
		log.FromContext(ctx).Error(err, "Starting the disruption permits afresh", "lease", s.key.String())
		l = ledger{}
	}
	now := s.clock.Now()
	l.expire(now)
	if err := edit(&l, now); err != nil {
		return err
	}
	after, err := encode(&l)
	if err != nil || after == before {
		return err
	}
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, ledgerAnnotation, after)
	return s.write(ctx, lease)
}

// write uses an update to create the Lease too, as only then can the right to create it be confined to its name.
func (s *store) write(ctx context.Context, lease *coordinationv1.Lease) error {
	creating := lease.ResourceVersion == ""
	err := s.client.Update(ctx, lease)
	switch {
	case err == nil:
		return nil
	case creating && (apierrors.IsInvalid(err) || apierrors.IsAlreadyExists(err)):
		// Another has created it meanwhile, so the update lacks a version.
		return apierrors.NewConflict(coordinationv1.Resource("leases"), lease.Name, err)
	}
	return fmt.Errorf("writing Lease %s, which holds the limits on disruption: %w", s.key, err)
}

func encode(l *ledger) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(l)
	return strings.TrimSpace(text.String()), err
}
