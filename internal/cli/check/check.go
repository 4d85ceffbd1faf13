// Package check tries everything that a policy relies on, with the operator's own code, and changes nothing.
package check

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/cli/preview"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/prometheus"
)

// Checker holds what a check reads from.
type Checker struct {
	API       client.Reader
	Platforms platform.Set
	Connector live.Connector
	// Prometheus returns the source that a VMCluster names.
	Prometheus func(ctx context.Context, name string) (application.Querier, error)

	// lockouts holds the refused logins of each namespace, so that none is tried twice.
	lockouts map[string]map[string]string
}

// Rejected reports the objects that the API server does not accept.
func Rejected(rejections []*manifest.Rejection) (findings Findings) {
	for _, rejection := range rejections {
		about := recorder{findings: &findings, object: rejection.Document.String()}
		for _, cause := range rejection.Causes {
			about.add(Fault, fault.New(fault.InvalidSpec, "%s", cause))
		}
	}
	return findings
}

// run is the check of one policy.
type run struct {
	*Checker

	findings Findings
	cluster  *policy.Cluster
	metrics  *querier
	// cadence is the slowest of the queries that have been tried.
	cadence prometheus.Cadence
	session *application.Session
	// blocking is the level of what forbids a change, which does no harm while the policy only recommends.
	blocking Level
	// machines holds the running machines of each VM.
	machines map[string][]platform.Machine
	// untried names the selected VMs whose queries are not run.
	untried sets.Set[string]
	// remembered is the operator's record, or an empty one.
	remembered *record.Record
}

// Check tries one policy. The others are those that could claim the same VMs and settings.
func (c *Checker) Check(ctx context.Context, subject manifest.Policy, others manifest.Objects) (Findings, error) {
	r := &run{Checker: c, machines: map[string][]platform.Machine{}, remembered: new(record.Record)}
	top := r.recorder("VMCluster " + subject.Key.Name)
	filled, err := subject.FillSelectors(ctx, others.Clusters, c.Platforms)
	if refusal, refused := errors.AsType[*fault.Fault](err); refused {
		top.add(Fault, asUser(refusal))
		return r.findings, nil
	} else if err != nil {
		return nil, err
	}
	cluster, invalid := filled.Resolve()
	if invalid != nil {
		top.add(Fault, invalid)
		return r.findings, nil
	}
	r.cluster, r.blocking = cluster, Warning
	if cluster.Spec.Mode == v1alpha1.ModeAuto {
		r.blocking = Fault
	}
	r.settleClaims(others)
	r.checkSelectors(top, subject.Cluster)

	stored, err := manifest.Record(ctx, c.API, cluster.VMCluster)
	if err == nil {
		r.remembered = stored
	} else {
		top.add(Fault, fault.From(err, "StateUnreadable"))
	}
	source, err := c.Prometheus(ctx, cluster.Spec.Prometheus)
	r.metrics = &querier{source: source, down: err}
	r.session = &application.Session{
		Client: &preview.Client{Base: c.API}, Connector: c.Connector, Metrics: r.metrics, Namespace: cluster.Namespace,
		Lockouts: r.refusedLogins(),
	}

	for _, vm := range cluster.Spec.VMs {
		if err := r.checkVM(ctx, top.about("VM %s", vm.Name), vm); err != nil {
			return nil, err
		}
	}
	for _, app := range cluster.Apps {
		r.checkApp(ctx, r.recorder("AppTuning "+app.Name), app)
	}
	if err := r.addLoopFaults(ctx, top); err != nil {
		return nil, err
	}
	if r.metrics.down != nil {
		top.about("queries").add(Fault, fault.New("PrometheusUnreachable", "%v", r.metrics.down))
	}
	if why := cluster.Fitted(r.cadence).Lengthened(); why != "" {
		top.about("queries").ok("%s", why)
	}
	r.foldUntried()
	order := map[string]int{top.object: 0}
	for i, app := range cluster.Apps {
		order["AppTuning "+app.Name] = 1 + i
	}
	slices.SortStableFunc(r.findings, func(a, b Finding) int { return order[a.Object] - order[b.Object] })
	return r.findings, nil
}

func (r *run) recorder(object string) recorder {
	return recorder{findings: &r.findings, object: object}
}

// refusedLogins returns those that the operator or this check has met, as each further try helps to lock the account.
func (r *run) refusedLogins() map[string]string {
	if r.lockouts == nil {
		r.lockouts = map[string]map[string]string{}
	}
	known := map[string]string{}
	for _, app := range r.remembered.Apps {
		maps.Copy(known, app.Lockouts)
	}
	maps.Copy(known, r.lockouts[r.cluster.Namespace])
	r.lockouts[r.cluster.Namespace] = known
	return known
}

func (r *run) settleClaims(others manifest.Objects) {
	for i := range others.Clusters {
		other := &others.Clusters[i]
		if other.Namespace != r.cluster.Namespace || !policy.Older(other, r.cluster) {
			continue
		}
		taken := sets.New[string]()
		for _, theirs := range other.Spec.VMs {
			_, rivals := policy.VMClaims(theirs)
			taken.Insert(rivals...)
		}
		for _, vm := range r.cluster.Spec.VMs {
			if claims, _ := policy.VMClaims(vm); taken.HasAny(claims...) {
				r.cluster.Lose(vm.Name, other.Name)
			}
		}
	}
	for i := range others.Apps {
		other := &others.Apps[i]
		for j := range r.cluster.Apps {
			app := &r.cluster.Apps[j]
			if other.Namespace != app.Namespace || !policy.Older(other, app) {
				continue
			}
			for _, claim := range policy.AppClaims(other) {
				if slices.Contains(app.Claims(), claim) {
					app.Lose(claim, other.Name)
				}
			}
		}
	}
}

// describe reports on a snapshot of each group, as the loop would at first sight.
func (r *run) describe(ctx context.Context) (cycle.Report, error) {
	observer := observe.Observer{
		Platforms: r.Platforms, Client: &preview.Client{Base: r.API}, Connector: r.Connector, Clock: clock.RealClock{},
	}
	var reports []cycle.Report
	for _, group := range r.cluster.Groups() {
		blank := &record.Record{Apps: map[string]*record.App{}, VMs: map[string]*record.VM{}}
		for _, vm := range group.VMs {
			if known := r.remembered.VMs[vm.Name]; known != nil {
				blank.VMs[vm.Name] = &record.VM{First: known.First}
			}
		}
		for _, app := range group.Apps {
			refused := record.Logins{Lockouts: maps.Clone(r.session.Lockouts), LockedAt: r.cluster.AppRevision(app)}
			blank.Apps[app.Name] = &record.App{Logins: refused}
		}
		snapshot, err := observer.Observe(ctx, group, blank, r.metrics)
		if err != nil {
			return cycle.Report{}, err
		}
		reports = append(reports, cycle.Describe(snapshot))
	}
	return cycle.Join(r.cluster, reports...), nil
}

// addLoopFaults adds the holds and faults that the operator's own observation of each group finds.
func (r *run) addLoopFaults(ctx context.Context, top recorder) error {
	report, err := r.describe(ctx)
	if err != nil {
		return err
	}
	appsWork := !slices.ContainsFunc(report.Apps, func(app cycle.AppReport) bool { return app.Blocked != nil })
	for _, vm := range report.VMs {
		switch held := vm.Held; {
		case held == nil || vm.Missing != nil || held.Reason == fault.NotCovered && !appsWork:
		case held.Reason == fault.ManagedByGitOps:
			top.about("VM %s", vm.Name).add(r.blocking, held)
		default:
			top.about("VM %s", vm.Name).add(Fault, held)
		}
	}
	for _, app := range report.Apps {
		for _, p := range app.Parameters {
			about := r.recorder("AppTuning "+app.Name).about("parameter %s", p.Name)
			about.add(Fault, p.Broken)
			if p.Held != nil && p.Held.Reason == fault.ManagedByGitOps {
				about.add(r.blocking, p.Held)
			}
		}
	}
	return nil
}
