package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/platform/xen/xl"
)

// powerTimeout is how long a guest has to shut down or reboot. It is never forced.
const powerTimeout = 5 * time.Minute

// timeouts leave a job the time to end by its own timeout first.
var timeouts = map[v1alpha1.XenOperationKind]time.Duration{
	v1alpha1.XenResize:  protocol.ResizeTimeout,
	v1alpha1.XenStart:   xl.CreateTimeout + time.Minute,
	v1alpha1.XenStop:    powerTimeout,
	v1alpha1.XenRestart: powerTimeout,
	v1alpha1.XenMigrate: xl.MigrateTimeout + time.Minute,
}

// begin takes up a new request. A refusal answers it; after any other error it is tried again.
func (t *task) begin(ctx context.Context) error {
	return t.answerRefusal(ctx, t.object.Generation, t.dispatch(ctx))
}

func (t *task) dispatch(ctx context.Context) error {
	spec := t.object.Spec
	switch {
	case spec.CPU == nil && spec.Memory == nil && spec.RunState == "" && spec.Host == "":
		t.answer(t.object.Generation, metav1.ConditionTrue, "NoRequest", "nothing is asked for")
		return nil
	case t.guest.handsOff != nil:
		return t.guest.handsOff
	case spec.NotAfter != nil && t.now.After(spec.NotAfter.Time):
		return fault.New("Expired",
			"the request was too old when the agent saw it; if this repeats, check the host's clock")
	case t.guest.state == v1alpha1.XenDomainTransitioning:
		// The next passes will show what became of the domain.
		return nil
	case spec.Boot != "" && spec.Boot != t.guest.boot:
		return bootEnded
	}
	return t.carryOut(ctx)
}

func (t *task) carryOut(ctx context.Context) error {
	spec, stopped := t.object.Spec, t.guest.state == v1alpha1.XenDomainStopped
	elsewhere := spec.Host != "" && spec.Host != t.Host
	switch {
	case stopped && spec.RunState == v1alpha1.XenRunStateRunning && elsewhere:
		return t.leaveToPeer(ctx)
	case stopped && spec.RunState == v1alpha1.XenRunStateRunning:
		return t.start(ctx)
	case stopped && spec.RunState == v1alpha1.XenRunStateStopped:
	case t.guest.state != v1alpha1.XenDomainRunning:
		return fault.New(fault.NotRunning, "the domain is %s, not Running", t.guest.state)
	case spec.CPU != nil || spec.Memory != nil:
		return t.resize(ctx)
	case spec.RunState == v1alpha1.XenRunStateStopped:
		return t.stop(ctx)
	case spec.RunState == v1alpha1.XenRunStateRestarted:
		return t.restart(ctx)
	case elsewhere:
		return t.migrate(ctx)
	}
	t.done(t.object.Generation)
	return nil
}

var bootEnded = fault.New(fault.BootEnded,
	"the request was made for a boot of the guest that has ended, so it no longer holds")

// follow moves the operation in progress on.
func (t *task) follow(ctx context.Context) error {
	operation := *t.object.Status.Operation
	late := t.now.Sub(operation.StartedAt.Time) > timeouts[operation.Kind]
	var err error
	if operation.Kind == v1alpha1.XenResize {
		err = t.followResize(ctx, operation, late)
	} else {
		err = t.followPower(operation, late)
	}
	return t.answerRefusal(ctx, operation.Generation, err)
}

// record saves an operation before it begins, so that a restarted agent does not repeat it.
func (t *task) record(ctx context.Context, operation v1alpha1.XenOperation) error {
	operation.Generation, operation.StartedAt, operation.Boot = t.object.Generation, metav1.NewTime(t.now), t.guest.boot
	t.object.Status.Operation = &operation
	setCondition(&t.object.Status.Conditions, operation.Generation, t.now, protocol.Applied, metav1.ConditionUnknown,
		"InProgress", fmt.Sprintf("operation %s is in progress", operation.Kind))
	if err := t.save(ctx); err != nil {
		return err
	}
	log.FromContext(ctx).Info("Beginning an operation", "domain", protocol.Key(t.guest.grant).String(),
		"id", t.guest.ID, "operation", operation.Kind, "request", t.object.Spec)
	return nil
}

func (t *task) answerRefusal(ctx context.Context, generation int64, err error) error {
	refusal, ok := errors.AsType[*platform.Refusal](err)
	if !ok {
		return err
	}
	log.FromContext(ctx).Info("Request not carried out", "domain", protocol.Key(t.guest.grant).String(),
		"reason", refusal.Reason, "cause", refusal.Message)
	t.answer(generation, metav1.ConditionFalse, refusal.Reason, refusal.Message)
	return nil
}

func (t *task) done(generation int64) {
	t.answer(generation, metav1.ConditionTrue, "Done", "the request was carried out")
}

func (t *task) answer(generation int64, status metav1.ConditionStatus, reason fault.Reason, message string) {
	t.object.Status.Operation = nil
	setCondition(&t.object.Status.Conditions, generation, t.now, protocol.Applied, status, reason, message)
}

// failed makes an error of xl's the answer to the request. Trying again is for its sender to decide.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return &platform.Refusal{Reason: fault.XLFailed, Message: err.Error()}
}
