package cli

import (
	"fmt"
	"io"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/assess"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/test/estate"
)

// xenPast is 8 days of two domains with 4 cores and 8Gi, of which they use a tenth. Only one reports its memory.
func xenPast(now time.Time) func(io.Writer) {
	return func(out io.Writer) {
		for _, domain := range []string{"mail", "mute"} {
			for seconds := 0.0; seconds < 8*24*3600; seconds += 45 {
				figures := map[string]float64{
					protocol.MetricCPUUsed: 0.4 * seconds, protocol.MetricCPUAllowed: 4 * seconds,
					protocol.MetricCPUSize: 4, protocol.MetricMemorySize: 8 << 30,
				}
				if domain == "mail" {
					figures[protocol.MetricMemory] = 0.1
				}
				for name, figure := range figures {
					fmt.Fprintf(out, "%s{domain_namespace=\"xen\",domain=%q} %f %d\n", name, domain, figure,
						now.Unix()-8*24*3600+int64(seconds))
				}
			}
		}
	}
}

func coversXen(t *testing.T, o office, _ assess.Report) {
	ctx := t.Context()
	o.kubectl(t, "create namespace xen", "create serviceaccount -n xen tenant",
		"create role -n xen domains --verb=list --resource=xendomains.cotuner.io",
		"create rolebinding -n xen domains --role=domains --serviceaccount=xen:tenant")
	kubeconfig, err := o.WriteKubeconfig(ctx, "xen", "tenant", o.Config.Host)
	must(t, err)
	host := &v1alpha1.XenHost{ObjectMeta: metav1.ObjectMeta{Name: "dom0"}}
	host.Spec.Domains = []v1alpha1.XenGrant{{Namespace: "xen", Name: "mail"}, {Namespace: "xen", Name: "mute"}}
	must(t, o.Client.Create(ctx, host))
	defer o.kubectl(t, "delete xenhost dom0", "delete xendomains -n xen --all")
	const status = `{"status":{"host":"dom0","state":"Running","boot":"1","size":{"cpu":"4","memory":"8Gi"},` +
		`"floor":{"cpu":"100m","memory":"256Mi"},"ceiling":{"cpu":"4","memory":"8Gi"},"conditions":[` +
		`{"type":"Applied","status":"True","reason":"Applied","message":"","observedGeneration":1,` +
		`"lastTransitionTime":"2026-01-01T00:00:00Z"}]}}`
	for _, grant := range host.Spec.Domains {
		o.kubectl(t, "wait -n xen --for=create --timeout=2m xendomain/"+grant.Name,
			"patch -n xen --subresource=status --type=merge --patch="+status+" xendomain/"+grant.Name)
	}
	if mail := row(t, o.report(t, "-n xen"), "mail"); mail.TakesText() != "blocked (VMUnreachable)" ||
		mail.MonthlySaving != 0 || mail.BlockedSaving < 90 {
		t.Errorf("a host that has not reported must block the saving, but got %+v", mail)
	}
	o.kubectl(t, fmt.Sprintf(
		`patch xenhost dom0 --subresource=status --type=merge --patch={"status":{"reportedAt":%q}}`,
		time.Now().Format(time.RFC3339)))

	report := o.report(t, "-n xen")
	mail, mute := row(t, report, "mail"), row(t, report, "mute")
	if mail.TakesText() != "live" || mail.MonthlySaving < 90 || mail.SchedulerSaving != mail.MonthlySaving {
		t.Errorf("a domain shrinks live, and its host gets all back, but got %+v", mail)
	}
	if sizeOf(mute.Recommended) != estate.Size(1, 8) || mute.MarksText() != "partly measured" {
		t.Errorf("memory that is not measured must be kept, but got %+v", mute)
	}
	wantFault(t, report, "no memory use from the last day for xen/mute")
	wantFault(t, report, "holds at most 8 days of any VM, and the back-test needs 14 days")

	report = o.report(t, "-n xen --kubeconfig "+kubeconfig+" --prometheus "+o.PrometheusURL)
	wantFault(t, report, "you may not list xenhosts.cotuner.io in the cluster")
	if got := row(t, report, "mail").MonthlySaving; got != mail.MonthlySaving {
		t.Errorf("its tenant is told of %v, and the administrator of %v", got, mail.MonthlySaving)
	}
}
