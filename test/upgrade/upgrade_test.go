//go:build upgrade

package upgrade

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/standin"
)

const (
	groups = 4
	// largePool does not fit in the memory that orders has before the upgrade.
	largePool = 2560
	// byHand is not a value that the tuner would choose.
	byHand = 700
)

func TestAnUpgradeInMidChangeLosesNothing(t *testing.T) {
	s := openShop(t)
	policies := s.formerPolicies()
	// The lab enforces owner references, for which the former release lacks a right.
	s.kubectl("create", "role", "former", "--verb=delete", "--resource=configmaps")
	s.kubectl("create", "rolebinding", "former", "--role=former", "--serviceaccount=cotuner-system:cotuner-manager")
	s.letTheFormerReleaseTune()
	s.checkThePluginReadsItsRecord()
	s.getStuckInMidChange()

	s.must(s.Upgrade(s.ctx, "--reuse-values"))
	s.StopManager()
	s.kubectl("delete", "rolebinding", "former")
	before, upgraded := s.index(), time.Now()
	after := s.firstRecords(groups, func() { s.must(s.StartManager(s.ctx)) })
	s.await("the index", func() bool { return s.index()["/version"] == strconv.Itoa(record.Version) })
	s.checkNothingIsLost(before, after)
	s.checkAccepted(policies)

	s.checkTheChangesAreFollowed()
	s.checkTheChangesEndWell(upgraded)
	s.checkGroupsCanJoin()
	s.checkTheOriginalsAreRestored()
	s.checkNoHarmAndNoMissingRight()
}

func (s *shop) letTheFormerReleaseTune() {
	s.kubectl("apply", "--filename=test/upgrade/testdata/policy.yaml")
	s.await("each parameter to be tuned", func() bool {
		for _, app := range applications {
			if s.value(app.name, app.parameter) == app.original {
				return false
			}
		}
		return s.cluster().Status.Intervals >= 8
	})
}

func (s *shop) checkThePluginReadsItsRecord() {
	for _, command := range []string{"report", "export"} {
		output, err := s.CoTuner(s.ctx, command, namespace, "--namespace", namespace)
		if err != nil || !strings.Contains(output, "storefront") {
			s.t.Errorf("%s gave %v:\n%s", command, err, output)
		}
	}
}

// getStuckInMidChange moves three bounds at once, which the former release follows in one step. The migration of cache
// sticks, db does not come back from its restart, and the buffer pool of orders waits for memory.
func (s *shop) getStuckInMidChange() {
	s.patch("vmcluster/shop", `[{"op": "add", "path": "/spec/suspend", "value": true}]`)
	s.await("the suspension", func() bool {
		ready := meta.FindStatusCondition(s.cluster().Status.Conditions, v1alpha1.ConditionReady)
		return ready.Reason == string(fault.Suspended)
	})
	s.KubeVirt.SetFault(key("cache"), standin.StuckMigration)
	s.KubeVirt.SetFault(key("orders"), standin.StuckMigration)
	s.patch("apptuning/orders", `[
		{"op": "add", "path": "/spec/parameters/0/min", "value": `+strconv.Itoa(largePool)+`},
		{"op": "add", "path": "/spec/parameters/0/max", "value": 4096}]`)
	s.patch("vmcluster/shop", `[
		{"op": "remove", "path": "/spec/suspend"},
		{"op": "add", "path": "/spec/restartWindow", "value": {"schedule": "* * * * *", "duration": "1h"}},
		{"op": "add", "path": "/spec/vms/0/memory/min", "value": "6Gi"},
		{"op": "add", "path": "/spec/vms/1/cpu", "value": {"min": "4", "max": "4"}}]`)
	s.await("the step to stick", func() bool {
		state := s.index()
		return s.dbBoots.Load() == 2 && state["/record/step/restart/vm"] == `"db"` &&
			state["/record/step/requests/cache/cache/at"] != "" &&
			state["/record/step/requests/orders/orders/at"] != "" &&
			state["/record/step/parameters/orders/bufferPool/from"] != ""
	})

	s.patch("configmap/search",
		`[{"op": "add", "path": "/data/`+file+`", "value": "bufferPool=`+strconv.Itoa(byHand)+`\n"}]`)
	s.await("a change by hand to be noticed", s.searchIsHeld)
}

func (s *shop) searchIsHeld() bool {
	state := s.record().Apps["search"].Parameters[sim.BufferPool]
	return state.Hold.Lasting() && s.value("search", sim.BufferPool) == byHand
}

// underWay names the operations that have begun, on the VMs that got stuck.
func (s *shop) underWay() (names []string) {
	for _, op := range s.record().Operations {
		if op.Begun() && slices.Contains([]string{"cache", "db", "orders"}, op.Target.VM) {
			names = append(names, string(op.Kind)+" "+op.Target.VM)
		}
	}
	slices.Sort(names)
	return names
}

func (s *shop) awaitIntervals(app string, count int) {
	s.t.Helper()
	last := s.record().Apps[app].Measured
	s.await("intervals of "+app, func() bool {
		if measured := s.record().Apps[app].Measured; measured.After(last) {
			last, count = measured, count-1
		}
		return count == 0
	})
}

func (s *shop) checkTheChangesAreFollowed() {
	s.awaitIntervals("search", 5)
	want := []string{"Parameter orders", "Resize cache", "Resize orders", "Restart db"}
	if got := s.underWay(); !slices.Equal(got, want) {
		s.t.Errorf("%q are under way, want %q", got, want)
	}
	if pool := s.value("orders", sim.BufferPool); pool >= largePool {
		s.t.Errorf("the pool is %d MiB before its memory has come", pool)
	}
	if !s.searchIsHeld() {
		s.t.Error("the upgrade ended a hold")
	}
}

func (s *shop) checkTheChangesEndWell(upgraded time.Time) {
	s.KubeVirt.SetFault(key("cache"), standin.NoFault)
	s.KubeVirt.SetFault(key("orders"), standin.NoFault)
	s.letBoot()
	s.await("the changes to end", func() bool {
		return s.size("cache").Memory >= 6144 && s.size("db").CPU == 4000 &&
			s.value("orders", sim.BufferPool) >= largePool && len(s.underWay()) == 0
	})
	s.awaitIntervals("storefront", 3)
	whole := s.record()
	for _, decision := range whole.Decisions {
		givenUp := decision.Action == v1alpha1.ActionAbandon || strings.HasPrefix(decision.Reason, "undo")
		if givenUp && !decision.Time.Time.Before(upgraded.Truncate(time.Second)) {
			s.t.Errorf("after the upgrade: %+v", decision)
		}
	}
	for name, vm := range whole.VMs {
		if vm.Hold.Fault != nil {
			s.t.Errorf("%s is held: %v", name, vm.Hold.Fault)
		}
	}
	s.await("the cluster to be ready", func() bool {
		return meta.IsStatusConditionTrue(s.cluster().Status.Conditions, v1alpha1.ConditionReady)
	})
}

func (s *shop) checkGroupsCanJoin() {
	s.patch("apptuning/search", `[{"op": "add", "path": "/spec/vms/-", "value": "cache"}]`)
	s.await("one record to replace two", func() bool {
		var state corev1.ConfigMapList
		s.must(s.Client.List(s.ctx, &state, client.InNamespace(namespace), stateLabel))
		const index = 1
		return len(state.Items) == index+groups-1
	})
	s.awaitIntervals("search", 1)
}

func (s *shop) checkTheOriginalsAreRestored() {
	s.kubectl("delete", "vmcluster", namespace, "--timeout="+patience.String())
	for name, original := range originalSizes {
		if size := s.size(name); size != original {
			s.t.Errorf("%s is left with %s, and had %s", name, size, original)
		}
	}
	for _, app := range applications {
		if value := s.value(app.name, app.parameter); value != app.original {
			s.t.Errorf("%s is left with %d, and had %d", app.name, value, app.original)
		}
	}
}

func (s *shop) checkNoHarmAndNoMissingRight() {
	if restarts := s.dbBoots.Load() - 1; restarts != 1 {
		s.t.Errorf("db was restarted %d times", restarts)
	}
	for name, app := range s.apps {
		if app.State().Kills > 0 {
			s.t.Errorf("%s ran out of memory", name)
		}
	}
	log, err := os.ReadFile(s.ManagerLog())
	s.must(err)
	if line := regexp.MustCompile(`(?i).*(forbidden|panic).*`).Find(log); line != nil {
		s.t.Errorf("the manager logged: %s", line)
	}
}
