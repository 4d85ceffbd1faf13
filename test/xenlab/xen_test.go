//go:build xen

package xenlab

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/test/lab"
)

// TestRealXen takes one host through every step, as booting it is slow.
func TestRealXen(t *testing.T) {
	r := newRig(t)
	r.sh("xl create -q /etc/xen/idle.cfg && xl create -q /etc/xen/busy.cfg")
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"a domain that was not granted is left alone", r.grantsAreKept},
		{"a busy guest's cap rises and an idle guest's memory falls", r.tunes},
		{"a request beyond free memory is refused", r.refusesBeyondFreeMemory},
		{"a guest is followed through a reboot", r.followsReboot},
		{"without the API server domains stay and status shows it", r.survivesOutage},
		{"a restarted agent carries on, from a container", r.survivesRestart},
		{"vCPUs come and go", r.changesVCPUs},
		{"caps bite under credit2 and credit", r.capsBite},
		{"a guest is stopped and started", r.stopsAndStarts},
		{"a PVH guest is migrated", r.migrates},
	} {
		passed := t.Run(step.name, func(t *testing.T) {
			r.T = t
			step.run()
		})
		r.T = t
		if !passed {
			return
		}
	}
	if got := r.show("Domain-0"); got != (shown{Memory: 512, VCPUs: 1}) {
		t.Errorf("dom0 was changed: %+v", got)
	}
}

const (
	host = `
apiVersion: cotuner.io/v1alpha1
kind: XenHost
metadata: {name: %s}
spec:
  reserve: {memory: 64Mi}
  peers: [{name: xenlab, address: localhost}, {name: twin, address: localhost}]
  domains: [%s]
`
	idleGrant    = `{name: idle, namespace: shop, configFile: /etc/xen/idle.cfg},`
	busyGrant    = `{name: busy, namespace: shop, configFile: /etc/xen/busy.cfg},`
	standbyGrant = `{name: standby, namespace: shop, configFile: /etc/xen/standby.cfg},`

	ungranted = `
apiVersion: cotuner.io/v1alpha1
kind: XenDomain
metadata: {name: busy, namespace: shop}
spec: {cpu: 100m}
`
	tuning = `
apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: guests, namespace: shop}
spec:
  mode: Auto
  goal: Utilization
  interval: 15s
  settle: 3s
  history: {required: 0s}
  vms:
  - {name: busy, xen: {domain: busy}, cpu: {min: 100m, max: "1"}, memoryOverhead: 64Mi}
  - {name: idle, xen: {domain: idle}, memory: {min: 192Mi, max: 512Mi}, memoryOverhead: 64Mi}
`
)

func (r *rig) grantsAreKept() {
	// As under systemd, the host's name is the XenHost's.
	r.startAgent("agent", "", "xen-agent")
	r.apply(fmt.Sprintf(host, "xenlab", idleGrant))
	r.apply(ungranted)
	r.awaitReport("idle")
	r.wait("NotGranted", func() bool {
		return reason(r.domain("busy").Status.Conditions, protocol.Ready) == "NotGranted"
	})
	if got := r.show("busy"); got.ID == 0 || got.Cap != 0 {
		r.Fatalf("got %+v, want no cap", got)
	}
	r.kubectl("delete", "xendomain", "busy")
	r.apply(fmt.Sprintf(host, "xenlab", idleGrant+busyGrant+standbyGrant))
	r.awaitReport("busy")

	// The agent cannot grant itself anything, nor ask for it.
	for _, resource := range []string{"xenhosts", "xendomains"} {
		answer, _ := r.Kubectl(r.ctx, "auth", "can-i", "update", resource, "--as",
			"system:serviceaccount:"+lab.Namespace+":"+agentAccount)
		if answer != "no\n" {
			r.Errorf("may the agent update %s? %q", resource, answer)
		}
	}
	r.kubectl("apply", "--dry-run=server", "--filename", "config/samples/xen")
	r.wait("metrics to be denied without a token", func() bool {
		status, _, _ := scrape(r.ctx, r.xen.metrics, "")
		return status == http.StatusUnauthorized
	})
}

func (r *rig) tunes() {
	r.sh("xl sched-credit2 -d busy -c 30")
	r.burn(1)
	busyBefore, idleBefore := r.show("busy"), r.show("idle")
	r.apply(tuning)
	r.wait("both changes", func() bool {
		return r.domain("busy").Spec.CPU != nil && r.domain("idle").Spec.Memory != nil
	})
	r.kubectl("patch", "vmcluster", "guests", "--type", "merge", "--patch", `{"spec": {"mode": "Recommend"}}`)
	r.burn(0)
	r.wantAnswer("busy", "Done")
	r.wantAnswer("idle", "Done")
	busy, idle := r.show("busy"), r.show("idle")
	r.Logf("cap %d%% -> %d%%, memory %d MiB -> %d MiB", busyBefore.Cap, busy.Cap, idleBefore.Memory, idle.Memory)
	if busy.Cap <= busyBefore.Cap || busy.Memory != busyBefore.Memory || idle.Memory >= idleBefore.Memory ||
		idle.Cap != 0 {
		r.Fatalf("busy went from %+v to %+v, and idle from %+v to %+v", busyBefore, busy, idleBefore, idle)
	}
}

func (r *rig) refusesBeyondFreeMemory() {
	before := r.show("idle")
	if free := must(strconv.Atoi(r.sh("xl info free_memory")))(r.T); before.Memory+free >= 1024 {
		r.Fatalf("with %d MiB free, 1 GiB is not beyond it", free)
	}
	r.request("idle", `{"memory": "1Gi"}`, "NoRoom")
	r.wantUnchanged("idle", before)
}

func (r *rig) wantUnchanged(name string, want shown) {
	r.Helper()
	if got := r.show(name); got != want {
		r.Fatalf("%s went from %+v to %+v", name, want, got)
	}
}

func (r *rig) followsReboot() {
	before, status := r.show("idle"), r.domain("idle").Status
	r.request("idle", `{"runState": "Restarted"}`, "Done")
	r.awaitReport("idle")
	after := r.domain("idle").Status
	if after.UUID != status.UUID || after.ID == status.ID || after.Boot == status.Boot {
		r.Fatalf("went from %+v to %+v", status, after)
	}
	before.ID = int(after.ID)
	r.wantUnchanged("idle", before)
	r.request("idle", `{"memory": "208Mi", "boot": "`+status.Boot+`"}`, "BootEnded")
	r.request("idle", `{"memory": "208Mi", "boot": "`+after.Boot+`"}`, "Done")
	before.Memory = 208
	r.wantUnchanged("idle", before)
}

func (r *rig) hostReason(name string) string {
	host := &v1alpha1.XenHost{}
	r.get("", name, host)
	return reason(host.Status.Conditions, protocol.Ready)
}

func (r *rig) survivesOutage() {
	before := r.show("idle")
	r.cut()
	r.ask("idle", `{"memory": "256Mi"}`)
	r.wait("status to show the outage", func() bool {
		cluster := &v1alpha1.VMCluster{}
		r.get(namespace, "guests", cluster)
		return r.hostReason("xenlab") == "AgentUnreachable" &&
			reason(r.domain("idle").Status.Conditions, protocol.Ready) == "AgentUnreachable" &&
			strings.Contains(fmt.Sprint(cluster.Status), "the last report on host xenlab")
	})
	r.wantUnchanged("idle", before)
	r.reconnect()
	r.wantAnswer("idle", "Done")
	r.wait("the host to be ready again", func() bool { return r.hostReason("xenlab") == "Reporting" })
}

func (r *rig) survivesRestart() {
	r.killAgent("agent")
	// The new agent must not undo this by replaying the last request.
	r.sh("xl mem-set idle 240m")
	r.ask("busy", `{"cpu": "700m"}`)

	daemonSet := &appsv1.DaemonSet{}
	r.get(lab.Namespace, agentAccount, daemonSet)
	args := strings.ReplaceAll(strings.Join(daemonSet.Spec.Template.Spec.Containers[0].Args, " "), "$(NODE_NAME)",
		"xenlab")
	r.startAgent("agent", "inpod", args)
	r.wantAnswer("busy", "Done")
	r.awaitReport("idle")
	if busy, idle := r.show("busy"), r.show("idle"); busy.Cap != 70 || idle.Memory != 240 {
		r.Fatalf("busy is %+v and idle %+v", busy, idle)
	}
}

func (r *rig) changesVCPUs() {
	for _, step := range []struct{ millicores, vcpus int }{{1500, 2}, {800, 1}} {
		r.awaitReport("busy")
		r.request("busy", fmt.Sprintf(`{"cpu": "%dm"}`, step.millicores), "Done")
		r.wait(fmt.Sprint(step.vcpus, " vCPUs"), func() bool {
			got := r.show("busy")
			return got.VCPUs == step.vcpus && got.Cap == step.millicores/10
		})
	}
}

func (r *rig) capsBite() {
	r.wantCapToBite("credit2", 30)
	// One CPU becomes a pool of its own, under the other scheduler.
	r.sh(
		`xl cpupool-cpu-remove Pool-0 1 && xl cpupool-create 'name="other"' 'sched="credit"' 'cpus=["1"]' && xl cpupool-migrate busy other`,
	)
	r.wantCapToBite("credit", 40)
	r.sh("xl cpupool-migrate busy Pool-0 && xl cpupool-destroy other && xl cpupool-cpu-add Pool-0 1")
}

func (r *rig) wantCapToBite(scheduler string, percent int) {
	r.request("busy", fmt.Sprintf(`{"cpu": "%dm"}`, 10*percent), "Done")
	if row := strings.Fields(r.sh("xl sched-%s -d busy", scheduler)); row[len(row)-1] != strconv.Itoa(percent) {
		r.Fatalf("xl sched-%s shows %v", scheduler, row)
	}
	r.burn(1)
	r.wait("the guest's use to be near its cap", func() bool {
		used := must(strconv.Atoi(r.sh(`sample() { echo $(xl list busy | awk 'END { print $6 }') $(cat /proc/uptime); }
			echo $(sample; sleep 5; sample) | awk '{ printf "%%d", 100 * ($4 - $1) / ($5 - $2) }'`)))(r.T)
		r.Logf("%s: a spinning guest used %d%% of a CPU under a cap of %d%%", scheduler, used, percent)
		return percent/2 < used && used < percent*3/2
	})
	r.burn(0)
	// A vCPU that its cap has parked never runs again if it then changes pools.
	r.sh("xl sched-%s -d busy -c 0 && sleep 1", scheduler)
}

func (r *rig) stopsAndStarts() {
	r.kubectl("delete", "vmcluster", "guests")
	r.request("idle", `{"runState": "Stopped"}`, "Done")
	r.wantUnchanged("idle", shown{})
	r.request("idle", `{"runState": "Running"}`, "Done")
	if got := r.show("idle"); got.Memory != 320 {
		r.Fatalf("got %+v, want the config file's 320 MiB", got)
	}
	r.sh("xl destroy idle")
}
