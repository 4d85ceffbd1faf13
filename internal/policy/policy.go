// Package policy checks a VMCluster and its AppTunings beyond what the API server can, and fills in their defaults.
package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/policy/schedule"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/tuner"
)

// Cluster is a valid VMCluster with its applications.
type Cluster struct {
	*v1alpha1.VMCluster

	// SharedGeneration is that of the last edit which concerned every group. See Edits.
	SharedGeneration int64
	Interval, Settle time.Duration
	// Cadence is what Interval has been Fitted to.
	Cadence prometheus.Cadence
	// RequiredHistory is how much of a VM's past must be known before anything is saved on it.
	RequiredHistory time.Duration
	Restarts        schedule.Window
	// Prices are the defaults, until the caller sets its own.
	Prices price.Prices
	// Apps are sorted by name.
	Apps []App
	// Lost holds the entries of spec.vms that an older cluster has.
	Lost map[string]*fault.Fault
	// Requests are the approvals and reverts among its annotations.
	Requests []Request
	// Tenant is nil where the policy's author is trusted. PlacementRefused says why its placement was dropped.
	Tenant           *Tenant
	PlacementRefused *fault.Fault

	freezes []Freeze
}

// App is an AppTuning. One with a Fault has no parameters, and keeps its VMs from shrinking.
type App struct {
	*v1alpha1.AppTuning

	Fault      *fault.Fault
	SLO        tuner.SLO
	Parameters []parameter.Parameter
}

// Resolve checks objects that have passed the API server's validation and defaulting, and then Select.
func Resolve(object *v1alpha1.VMCluster, apps []v1alpha1.AppTuning) (*Cluster, *fault.Fault) {
	restarts, err := schedule.Parse(object.Spec.RestartWindow)
	if err != nil {
		return nil, fault.From(err, fault.InvalidSpec).About("spec.restartWindow")
	}
	required, err := requiredHistory(object.Spec.History)
	if err != nil {
		return nil, fault.From(err, fault.InvalidSpec).About("spec.history.required")
	}
	cluster := &Cluster{
		VMCluster: object, Restarts: restarts, RequiredHistory: required, Lost: map[string]*fault.Fault{},
		SharedGeneration: object.Generation, Prices: price.Default(),
		Interval: object.Spec.Interval.Duration, Settle: object.Spec.Interval.Duration / 3,
	}
	if object.Spec.Settle != nil {
		cluster.Settle = object.Spec.Settle.Duration
	}
	if invalid := checkClaims(object.Spec.VMs); invalid != nil {
		return nil, invalid
	}

	slices.SortFunc(apps, func(a, b v1alpha1.AppTuning) int { return strings.Compare(a.Name, b.Name) })
	for i := range apps {
		app := App{AppTuning: &apps[i]}
		if err := app.resolve(object); err != nil {
			app.Reject(fault.From(err, fault.InvalidSpec))
		}
		cluster.Apps = append(cluster.Apps, app)
	}
	cluster.rejectExcess()
	cluster.resolveFreezes()
	cluster.Requests = Requests(object)
	return cluster, nil
}

// checkClaims refuses entries that name one machine twice.
func checkClaims(vms []v1alpha1.VM) *fault.Fault {
	owners := make(map[string]string, len(vms))
	for _, vm := range vms {
		if vm.Target().Selector != nil {
			return fault.New(fault.InvalidSpec, "spec.vms: the selector of %s has not been filled in", vm.Name)
		}
		claims, rivals := VMClaims(vm)
		if vm.Replicas != nil && slices.Contains(claims[1:], claims[0]) {
			return fault.New(fault.InvalidSpec,
				"spec.vms: the standby list of %s has the entry's own machine; take it out", vm.Name)
		}
		for _, rival := range rivals {
			if owner, taken := owners[rival]; taken {
				return fault.New(fault.InvalidSpec, "spec.vms: %s and %s name the same VM; keep one", owner, vm.Name)
			}
		}
		for _, claim := range claims {
			owners[claim] = vm.Name
		}
	}
	return nil
}

// requiredHistory has a default of its own, as a CRD that was not upgraded supplies none.
func requiredHistory(spec v1alpha1.History) (time.Duration, error) {
	if spec.Required == "" {
		return tuner.DefaultRequiredHistory, nil
	}
	required, err := model.ParseDuration(spec.Required)
	return time.Duration(required), err
}

// Auto reports whether targets may be written.
func (c *Cluster) Auto() bool { return c.Spec.Mode == v1alpha1.ModeAuto && !c.Spec.Suspend }

// Measured is the part of an interval that is measured. It ends the cadence's delay before the interval does.
func (c *Cluster) Measured() time.Duration { return c.Interval - c.Settle - c.Cadence.Delay }

// Patience is how long a change may wait, and a parameter take to show: a kubelet needs a minute or two to
// pass on a ConfigMap.
func (c *Cluster) Patience() time.Duration { return max(3*time.Minute, 2*c.Interval) }

// MayRestart reports whether the restart window will stay open for long enough to judge a restart and undo it.
func (c *Cluster) MayRestart(now time.Time) bool {
	const usualRestart = 5 * time.Minute
	reserve := min(2*c.Interval+usualRestart, c.Restarts.Length/2)
	return c.Restarts.Open(now) && c.Restarts.Open(now.Add(reserve))
}

// Leaving reports whether the cluster is deleted and waits for its originals.
func (c *Cluster) Leaving() bool { return c.DeletionTimestamp != nil }

// Leaving reports whether the application is deleted and waits for its originals.
func (a *App) Leaving() bool { return a.DeletionTimestamp != nil }

// Reject takes the application out of tuning.
func (a *App) Reject(why *fault.Fault) { a.Fault, a.Parameters = why, nil }

func (a *App) resolve(cluster *v1alpha1.VMCluster) (err error) {
	pools := map[string]bool{}
	var names []string
	for _, vm := range cluster.Spec.VMs {
		names = append(names, vm.Name)
		pools[vm.Name] = vm.Replicas != nil || vm.Target().Pool != ""
	}
	for _, name := range a.Spec.VMs {
		if !slices.Contains(names, name) {
			return fmt.Errorf("spec.vms: VMCluster %s has no VM %q; it has %s", cluster.Name, name,
				strings.Join(names[:min(len(names), 20)], ", "))
		}
	}

	percent, err := strconv.ParseFloat(strings.TrimSuffix(a.Spec.SLO.MaxErrorRatio, "%"), 64)
	if err != nil {
		return fmt.Errorf("spec.slo.maxErrorRatio: %w", err)
	}
	a.SLO = tuner.SLO{
		ResponseTime:  a.Spec.SLO.ResponseTime.Seconds(),
		MaxErrorRatio: percent / 100,
		Throughput:    float64(a.Spec.SLO.Throughput),
	}

	if a.Parameters, err = parameter.Resolve(a.AppTuning); err != nil {
		return err
	}
	owners := map[string]string{}
	for _, p := range a.Parameters {
		if pools[p.VM] && !p.ReachesEachReplica() {
			return fmt.Errorf(
				"parameter %s: %s has replicas, and each must be asked: "+
					"leave out the live route's host, or use $vm in effectiveValue",
				p.Name, p.VM)
		}
		for _, claim := range settingClaims(cluster.Name, p) {
			if owner, taken := owners[claim]; taken {
				return fmt.Errorf("parameters %s and %s both set %s; keep one, or give each a place of its own", owner,
					p.Name, claim)
			}
			owners[claim] = p.Name
		}
	}
	return nil
}
