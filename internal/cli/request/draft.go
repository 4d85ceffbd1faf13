// Package request writes approvals and reverts from what status shows, sends them, and follows them.
package request

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/calendar"
	"cotuner.io/cotuner/internal/cli/explain"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/resources"
)

// Draft is a request that has yet to be sent, with what it will do.
type Draft struct {
	v1alpha1.Request

	cluster *policy.Cluster
	rows    []row
}

type row struct {
	v1alpha1.Change

	vm  string
	how string
	// size is nil unless the row is of a VM's size.
	size *resources.Size
	// restarts means that it waits for the restart window, and saves that it waits for a freeze.
	restarts, saves bool
	// unsure means that only the operator will know whether it needs the window.
	unsure bool
}

// New fills in a request that has its action, time and target.
func New(cluster *policy.Cluster, asked v1alpha1.Request) (*Draft, error) {
	d := &Draft{Request: asked, cluster: cluster}
	if d.approves() && cluster.Spec.Mode == v1alpha1.ModeAuto {
		return nil, fmt.Errorf("VMCluster %s is in mode Auto, which applies advice by itself", cluster.Name)
	}
	if cluster.Spec.Suspend {
		return nil, fmt.Errorf("VMCluster %s is suspended; unset spec.suspend first", cluster.Name)
	}
	vms := []string{d.VM}
	for _, app := range cluster.Apps {
		if app.Name == d.App {
			vms = app.Spec.VMs
		}
	}
	for _, vm := range cluster.Status.VMs {
		if slices.Contains(vms, vm.Name) && vm.Current != nil {
			d.addVM(vm)
		}
	}
	for _, app := range cluster.Apps {
		for _, p := range app.Parameters {
			if app.Name == d.App || p.VM == d.VM {
				d.addParameter(app, p)
			}
		}
	}
	if d.approves() && len(d.rows) == 0 {
		return nil, fmt.Errorf("no change is advised for %s; explain says what advice waits for", cmp.Or(d.VM, d.App))
	}
	return d, nil
}

func (d *Draft) approves() bool { return d.Action == v1alpha1.RequestApprove }

func (d *Draft) add(r row) {
	if r.From == r.To || r.From == "" || r.To == "" {
		return
	}
	d.rows = append(d.rows, r)
	if d.approves() {
		d.Changes = append(d.Changes, r.Change)
	}
}

func (d *Draft) addVM(vm v1alpha1.VMStatus) {
	goal, how := vm.Original, "live if it can, else by a restart in the window"
	if d.approves() {
		goal = vm.Recommended
		how = map[v1alpha1.Method]string{
			v1alpha1.MethodLive:      "live",
			v1alpha1.MethodMigration: "by a live migration",
			v1alpha1.MethodRestart:   "by a restart",
		}[vm.Method]
	}
	if goal != nil {
		from, to := resources.SizeOf(*vm.Current), resources.SizeOf(*goal)
		d.add(row{
			Change: v1alpha1.Change{Target: vm.Name, From: from.Exact(), To: to.Exact(), Method: vm.Method},
			vm:     vm.Name, how: how, size: &to, saves: to.Max(from) != to,
			restarts: d.approves() && vm.Method == v1alpha1.MethodRestart, unsure: !d.approves(),
		})
	}
	if d.approves() && vm.RecommendedReplicas > 0 {
		from, to := fmt.Sprint("replicas ", vm.Replicas), fmt.Sprint("replicas ", vm.RecommendedReplicas)
		d.add(row{
			Change: v1alpha1.Change{Target: vm.Name, From: from, To: to},
			vm:     vm.Name, how: "by starting or stopping machines", saves: vm.RecommendedReplicas < vm.Replicas,
		})
	}
}

func (d *Draft) addParameter(app policy.App, p parameter.Parameter) {
	i := slices.IndexFunc(app.Status.Parameters, func(s v1alpha1.ParameterStatus) bool { return s.Name == p.Name })
	if i < 0 {
		return
	}
	status := app.Status.Parameters[i]
	r := row{
		Change: v1alpha1.Change{Target: app.Name + "/" + p.Name, From: status.Current, To: status.Original},
		vm:     p.VM, how: "live", restarts: p.NeedsRestart, saves: d.approves(),
	}
	if d.approves() {
		r.To = status.Recommended
	}
	switch {
	case p.NeedsRestart:
		r.how = "by a restart of " + p.VM
	case p.MaxShrink > 0:
		r.how = "live, and down in steps"
	}
	d.add(r)
}

// Write prints what will happen, and when.
func (d *Draft) Write(out io.Writer) {
	var cells [][]string
	for _, r := range d.rows {
		// An approval waits as a whole.
		together := []row{r}
		if d.approves() {
			together = d.rows
		}
		when := d.when(together)
		if r.unsure {
			r.restarts = true
			if later := d.when([]row{r}); later != when {
				when += ", or else " + later
			}
		}
		cells = append(cells, []string{r.Target, resources.Readable(r.From), resources.Readable(r.To), r.how, when})
	}
	explain.Table(out, "TARGET\tFROM\tTO\tHOW\tWHEN", cells)
	if !d.approves() {
		fmt.Fprintf(out, "%s goes back to its original sizes, replicas and parameters, with no less memory than "+
			"its guests now use.\nIt is then left alone until the policy is edited.\n", cmp.Or(d.VM, d.App))
	}
}

// when is the first time at which freezes and the restart window allow all of some changes.
func (d *Draft) when(rows []row) string {
	at, when, window := d.Time.Time, "now", d.cluster.Restarts
	for last := (time.Time{}); !at.Equal(last); {
		last = at
		for _, r := range rows {
			if freeze := d.cluster.FreezeOn(r.vm, at); freeze != nil && r.saves {
				at, when = freeze.End.Time, "after "+freeze.String()
			}
			switch {
			case !r.restarts || d.cluster.MayRestart(at):
			case !window.Exists():
				return "never, without spec.restartWindow"
			default:
				at = window.Next(at)
				when = "in the restart window that opens on " + calendar.Format(at)
			}
		}
		if at.Sub(d.Time.Time) > policy.RequestLife {
			return "it expires first: it could be " + when
		}
	}
	return when
}
