// Package agent runs in a Xen host's dom0. It reports on the domains that the host's XenHost grants,
// and carries out the requests in their XenDomains.
package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/platform/xen/xl"
	"cotuner.io/cotuner/internal/resources"
)

// Agent looks after one host. It is a prometheus.Collector of its domains' utilisation.
type Agent struct {
	// Host names the agent's XenHost.
	Host string
	// Client reads from the API server itself. Cache may lag, so nothing is done on its word alone.
	Client client.Client
	Cache  client.Reader
	Driver xl.Driver
	Clock  clock.PassiveClock

	usage
	ledger ledger
	jobs   map[types.NamespacedName]*job
}

// pass is what one round over the host works from.
type pass struct {
	*Agent
	now   time.Time
	host  *v1alpha1.XenHost
	xen   xl.Host
	spare resources.Size
}

// Pass reads the host, moves each request one step on and reports. It returns whether any work is
// in progress. Without the API server's word on what is granted, it touches nothing.
func (a *Agent) Pass(ctx context.Context) (busy bool, err error) {
	host := &v1alpha1.XenHost{}
	if err := a.Client.Get(ctx, client.ObjectKey{Name: a.Host}, host); err != nil {
		a.publish(nil)
		return false, fmt.Errorf("reading XenHost %s: %w", a.Host, err)
	}
	// Objects and jobs are read before the host, so that the snapshot shows all that they tell of.
	objects, err := a.objects(ctx, host)
	if err != nil {
		a.publish(nil)
		return false, err
	}
	a.collectJobs(objects)

	p := &pass{Agent: a, now: a.Clock.Now(), host: host}
	guests, err := p.read(ctx)
	if err != nil {
		a.publish(nil)
		setCondition(&host.Status.Conditions, host.Generation, p.now, protocol.Ready, metav1.ConditionFalse,
			fault.XLFailed, err.Error())
		return false, errors.Join(err, a.Client.Status().Update(ctx, host))
	}
	a.publish(guests)

	var errs []error
	for _, guest := range guests {
		if object := objects[protocol.Key(guest.grant)]; object != nil {
			wasWorking := object.Status.Operation != nil
			// After a conflict, the next pass works from the newer object.
			if err := p.serveDomain(ctx, object, guest); err != nil && !apierrors.IsConflict(err) {
				errs = append(errs, fmt.Errorf("XenDomain %s: %w", protocol.Key(guest.grant), err))
			}
			busy = busy || object.Status.Host == a.Host && (wasWorking || object.Status.Operation != nil)
		}
	}
	return busy, errors.Join(append(errs, p.reportHost(ctx, guests))...)
}

// open reports whether there is anything left to do for a domain.
func open(object *v1alpha1.XenDomain) bool {
	return object.Status.Operation != nil || protocol.Answer(object) == nil
}

// objects reads the XenDomains of the host's grants. Only those with work to do cost a call.
func (a *Agent) objects(
	ctx context.Context, host *v1alpha1.XenHost,
) (map[types.NamespacedName]*v1alpha1.XenDomain, error) {
	objects := map[types.NamespacedName]*v1alpha1.XenDomain{}
	for _, grant := range host.Spec.Domains {
		key, object := protocol.Key(grant), &v1alpha1.XenDomain{}
		err := a.Cache.Get(ctx, key, object)
		if err == nil && (open(object) || a.jobs[key] != nil) {
			object = &v1alpha1.XenDomain{}
			err = a.Client.Get(ctx, key, object)
		}
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading XenDomain %s: %w", key, err)
		}
		if err == nil {
			objects[key] = object
		}
	}
	return objects, nil
}

// read takes stock of the host, in the same few calls however many domains it has.
func (p *pass) read(ctx context.Context) ([]*guest, error) {
	snapshot, err := p.Driver.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	p.xen = snapshot.Host
	p.ledger.update(snapshot.Domains, p.now)
	p.spare = p.ledger.spare(snapshot, p.host.Spec).Minus(p.starting())

	guests := p.resolve(snapshot.Domains)
	var running []xl.Domain
	for _, guest := range guests {
		if guest.state == v1alpha1.XenDomainRunning {
			running = append(running, guest.Domain)
		}
	}
	reports, err := p.Driver.Reports(ctx, running)
	if err != nil {
		return nil, err
	}
	p.measure(guests, reports, p.now)
	return guests, nil
}

// serveDomain reports on one domain and works on its request, unless another host answers for it.
func (p *pass) serveDomain(ctx context.Context, object *v1alpha1.XenDomain, guest *guest) error {
	if mine, err := p.claims(ctx, object, guest); !mine || err != nil {
		return err
	}
	t := &task{pass: p, guest: guest, object: object, saved: object.Status.DeepCopy()}
	t.describe()
	var err error
	switch {
	case object.Status.Operation != nil:
		err = t.follow(ctx)
	case open(object):
		err = t.begin(ctx)
	}
	return errors.Join(err, t.save(ctx))
}

// task is the work of one pass on one domain.
type task struct {
	*pass
	guest  *guest
	object *v1alpha1.XenDomain
	saved  *v1alpha1.XenDomainStatus
}

// save writes the status if it has changed. It fails if the object has, so two agents never both act.
func (t *task) save(ctx context.Context) error {
	if equality.Semantic.DeepEqual(t.saved, &t.object.Status) {
		return nil
	}
	t.saved = t.object.Status.DeepCopy()
	return t.Client.Status().Update(ctx, t.object)
}

func (p *pass) reportHost(ctx context.Context, guests []*guest) error {
	status := &p.host.Status
	status.ObservedGeneration = p.host.Generation
	status.ReportedAt = &metav1.Time{Time: p.Clock.Now()}
	status.XenVersion = p.xen.Version
	status.Capacity = protocol.Quantities(resources.Size{CPU: p.xen.CPUs * core, Memory: p.xen.TotalMemory})
	status.Spare = protocol.Quantities(p.spare)
	status.Domains = nil
	for _, guest := range guests {
		if guest.state != v1alpha1.XenDomainStopped {
			status.Domains = append(status.Domains, v1alpha1.XenBinding{
				Name: guest.grant.Name, Namespace: guest.grant.Namespace, XLName: xlName(guest.grant), UUID: guest.uuid,
			})
		}
	}
	ready, reason, message := metav1.ConditionTrue, fault.Reason("Reporting"),
		fmt.Sprintf("%d of %d granted domains are on the host", len(status.Domains), len(guests))
	if p.xen.Xapi {
		ready, reason, message = metav1.ConditionFalse, xapi.Reason, xapi.Message
	}
	setCondition(&status.Conditions, p.host.Generation, p.now, protocol.Ready, ready, reason, message)
	return p.Client.Status().Update(ctx, p.host)
}

func setCondition(conditions *[]metav1.Condition, generation int64, now time.Time,
	kind string, status metav1.ConditionStatus, reason fault.Reason, message string,
) {
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: kind, Status: status, Reason: string(reason), Message: message,
		ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now),
	})
}
