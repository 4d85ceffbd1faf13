//go:build xen

package xenlab

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/lab"
)

const agentAccount = lab.Release + "-xen-agent"

// rig is the real operator, API server and Prometheus, joined to a real Xen.
type rig struct {
	cluster
	xen   *hypervisor
	relay *relay
	// cut ends dom0's way to the API server.
	cut func()
	// failure is repeated after the lab's long logs, where a reader of their end finds it.
	failure string
}

func (r *rig) Fatalf(format string, args ...any) {
	r.Helper()
	r.failure = fmt.Sprintf(format, args...)
	r.Fatal(r.failure)
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{relay: newRelay(t)}
	t.Cleanup(func() {
		if r.failure != "" {
			t.Log(r.failure)
		}
	})
	r.xen = boot(t, r.relay.listener.Addr().String())
	mirror := newMirror(t)
	ctx, l := lab.ForTest(t, lab.Options{
		Prometheus: controlplane.PrometheusOptions{
			Targets:        []string{mirror.Listener.Addr().String()},
			ScrapeInterval: time.Second,
		},
		Set: []string{"xenAgent.enabled=true"},
	})
	r.cluster = cluster{T: t, Lab: l, ctx: ctx}
	t.Cleanup(func() {
		if t.Failed() {
			r.logObjects()
			state, err := r.xen.run(context.WithoutCancel(ctx),
				"xl list -v; xl dmesg | tail -n 40; tail -n 40 /var/log/*.log /var/log/xen/*")
			t.Logf("dom0 (%v):\n%s", err, state)
		}
	})

	check(t, l.Wait(ctx, "dom0", patience, r.xen.booted))
	r.reconnect()
	r.xen.put(t, must(l.WriteKubeconfig(ctx, lab.Namespace, agentAccount, "https://"+apiServerInDom0))(t), "kubeconfig")
	must(l.Kubectl(ctx, "create", "namespace", namespace))(t)
	r.kubectl("create", "serviceaccount", "prometheus")
	r.kubectl("create", "clusterrolebinding", "prometheus", "--clusterrole", lab.Release+"-metrics-reader",
		"--serviceaccount", namespace+":prometheus")
	go mirror.follow(ctx, r.xen.metrics, must(l.Token(ctx, namespace, "prometheus"))(t))
	return r
}

func (r *rig) reconnect() { r.cut = r.relay.connect(r.ctx, must(url.Parse(r.Config.Host))(r.T).Host) }

func (r *rig) sh(format string, args ...any) string {
	r.Helper()
	return must(r.xen.run(r.ctx, fmt.Sprintf(format, args...)))(r.T)
}

// startAgent runs cotuner in dom0, under the chart's ServiceAccount for agents.
func (r *rig) startAgent(name, wrapper string, args ...string) {
	r.Helper()
	r.sh("setsid %s /share/cotuner %s --kubeconfig /share/kubeconfig >>/var/log/%s.log 2>&1 & echo $! >/run/%[3]s.pid",
		wrapper, strings.Join(args, " "), name)
}

func (r *rig) killAgent(name string) {
	r.Helper()
	r.sh("kill -9 $(cat /run/%s.pid)", name)
}

// shown is a domain as xl itself shows it, read without the agent's code. Its ID is 0 if it is absent.
type shown struct{ ID, Memory, VCPUs, Cap int }

func (r *rig) show(name string) (domain shown) {
	r.Helper()
	// Each call takes a good part of dom0's one emulated CPU.
	time.Sleep(time.Second)
	text := r.sh(`{ xl list; xl sched-credit2; xl sched-credit; } | awk -v name=%s '
		$1 == name && NF == 6 { id = $2; memory = $3; vcpus = $4 }
		$1 == name && NF == 4 { cap = $4 }
		END { print "shown", id+0, memory+0, vcpus+0, cap+0 }'`, name)
	must(
		fmt.Sscanf(text[strings.LastIndex(text, "shown"):], "shown %d %d %d %d", &domain.ID, &domain.Memory,
			&domain.VCPUs, &domain.Cap),
	)(
		r.T,
	)
	return domain
}

// burn makes the busy guest spin, with 1, or rest, with 0.
func (r *rig) burn(on int) {
	r.Helper()
	r.sh("xenstore-write /local/domain/$(xl domid busy)/data/burn %d", on)
}

// ask sends a request as the operator would, and does not wait.
func (r *rig) ask(name, spec string) {
	r.Helper()
	r.kubectl("patch", "xendomain", name, "--type", "json", "--patch",
		`[{"op": "add", "path": "/spec", "value": `+spec+`}]`)
}

// answered waits for the answer to a domain's request, and returns an error if it has another reason.
func (r *rig) answered(name, want string) error {
	r.Helper()
	r.wait("the answer for "+name, func() bool { return protocol.Answer(r.domain(name)) != nil })
	if answer := protocol.Answer(r.domain(name)); answer.Reason != want {
		return fmt.Errorf("the answer for %s is %s (%s), want %s", name, answer.Reason, answer.Message, want)
	}
	return nil
}

func (r *rig) wantAnswer(name, want string) {
	r.Helper()
	if err := r.answered(name, want); err != nil {
		r.Fatalf("%v", err)
	}
}

func (r *rig) request(name, spec, want string) {
	r.Helper()
	r.ask(name, spec)
	r.wantAnswer(name, want)
}

// awaitReport waits until a guest has booted far enough for the agent to trust its reporter.
func (r *rig) awaitReport(name string) {
	r.Helper()
	r.wait("a report from "+name, func() bool {
		status := r.domain(name).Status
		return status.Floor != nil && len(status.Obstacles) == 0
	})
}
