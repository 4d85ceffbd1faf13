package cli

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/assess"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/estate"
	"cotuner.io/cotuner/test/lab"
	"cotuner.io/cotuner/test/standin"
)

// office is a cluster with the estate in it, and some VMs of other shapes in namespace shapes.
type office struct{ *lab.Lab }

func startOffice(t *testing.T) office {
	now, large, light := time.Now(), estate.Size(4, 16), estate.Steady(0.3, 1.2)
	vms := append(estate.Office(now),
		estate.VM{Namespace: "shapes", Name: "silent", Size: large},
		estate.VM{Namespace: "shapes", Name: "off", Size: large, Use: light, Options: []standin.Option{
			standin.WithRunStrategy(virtv1.RunStrategyHalted),
		}},
		estate.VM{Namespace: "shapes", Name: "pinned", Size: estate.Size(1, 2), Use: estate.Steady(0.3, 1.9),
			Options: []standin.Option{standin.WithHostDisk()}})
	typed := estate.VM{Namespace: "shapes", Name: "typed", Size: large, Use: light, Options: []standin.Option{
		standin.WithInstancetype("s4"),
	}}
	members := []estate.VM{
		{Namespace: "shapes", Name: "farm-0", Size: estate.Size(2, 8), Use: light},
		{Namespace: "shapes", Name: "farm-1", Size: estate.Size(2, 8), Use: light},
	}
	past := estate.Past(slices.Concat(vms, members, []estate.VM{typed}), now)
	registry := prometheus.NewRegistry()
	exporter := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	t.Cleanup(exporter.Close)
	ctx, l := lab.ForTest(t, lab.Options{
		Prometheus: controlplane.PrometheusOptions{
			Backfill: past, RawBackfill: xenPast(now), Targets: []string{exporter.Listener.Addr().String()},
		},
		KubeVirt: &standin.Options{},
	})
	estate.Serve(ctx, registry, l.KubeVirt, estate.Office(now))
	must(t, estate.Create(ctx, l.Client, vms))
	must(t, l.Client.Create(ctx, standin.NewPool("shapes", "farm", 2, estate.Size(2, 8))))
	for cores := int64(1); cores <= 16; cores *= 2 {
		size := estate.Size(cores, 4*cores)
		must(t, l.Client.Create(ctx, standin.NewInstancetype("shapes", fmt.Sprint("s", cores), size)))
	}
	must(t, estate.Create(ctx, l.Client, []estate.VM{typed}))
	o := office{l}
	o.kubectl(t, "wait -n shapes virtualmachine/farm-0 virtualmachine/farm-1 --for=create --timeout=2m")
	o.kubectl(t, "wait -n shapes virtualmachine/farm-0 virtualmachine/farm-1 --for=condition=Ready --timeout=2m")
	return o
}

func (o office) kubectl(t *testing.T, lines ...string) {
	t.Helper()
	for _, line := range lines {
		_, err := o.Kubectl(t.Context(), strings.Fields(line)...)
		must(t, err)
	}
}

func (o office) run(t *testing.T, line string) outcome {
	t.Helper()
	return execute(t, "", strings.Fields("assess --kubeconfig "+o.Kubeconfig+" "+line)...)
}

func (o office) report(t *testing.T, line string) (report assess.Report) {
	t.Helper()
	must(t, json.Unmarshal([]byte(o.run(t, "-o json "+line).succeeds(t).out), &report))
	return report
}

func sizeOf(size v1alpha1.Size) resources.Size {
	return resources.Size{CPU: size.CPU.MilliValue(), Memory: resources.Mebibytes(size.Memory)}
}

func row(t *testing.T, report assess.Report, name string) assess.VM {
	t.Helper()
	i := slices.IndexFunc(report.VMs, func(vm assess.VM) bool { return vm.Name == name })
	if i < 0 {
		t.Fatalf("%s is not among %+v", name, report.VMs)
	}
	return report.VMs[i]
}

func wantFault(t *testing.T, report assess.Report, text string) {
	t.Helper()
	if !slices.ContainsFunc(report.Faults, func(f *fault.Fault) bool { return strings.Contains(f.Message, text) }) {
		t.Errorf("no fault says %q: %v", text, report.Faults)
	}
}

func TestAssess(t *testing.T) {
	o := startOffice(t)
	whole := o.report(t, "-A")
	// The last removes the operator.
	for _, test := range []struct {
		name string
		run  func(*testing.T, office, assess.Report)
	}{
		{"marks each VM and says what its change takes", marksEachVM},
		{"ranks by money and adds it up", addsUpMoney},
		{"counts the days that old advice fell short", backTests},
		{"writes each format", writesEachFormat},
		{"takes a namespace and a selector", selects},
		{"counts no saving that an owner would not let stand", setsApartWhatIsRuledOut},
		{"gives a tenant all that can be known", servesATenant},
		{"saves nothing on a past that was refused", namesARefusal},
		{"covers Xen domains, whoever may see their hosts", coversXen},
		{"advises what Recommend does", agreesWithTheOperator},
		{"needs no operator", needsNoOperator},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, o, whole) })
	}
}

func marksEachVM(t *testing.T, _ office, whole assess.Report) {
	got := map[string]string{}
	for _, vm := range whole.VMs {
		trend := map[bool]string{true: "saves", false: "costs"}[vm.MonthlySaving > 0]
		if vm.MonthlySaving == 0 {
			trend = "stays"
		}
		got[vm.Name] = fmt.Sprint(trend, "; ", vm.TakesText(), "; ", vm.Marks)
		if vm.Evidence == "" {
			t.Errorf("%s has no evidence", vm.Name)
		}
	}
	want := map[string]string{
		"erp": "saves; restart; []", "ledger": "saves; restart; []", "reports": "saves; restart; []",
		"imported": "saves; restart; []", "old-wiki": "saves; restart; [idle]",
		"search": "costs; live migration; [undersized]", "chat": "stays; -; [too new]",
		"silent": "stays; -; [unmeasured]", "off": "stays; -; [stopped]",
		"pinned": "costs; restart (NotMigratable); [undersized]",
		"farm":   "saves; restart; []", "typed": "saves; restart (NoWayBack); []",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if ledger := row(t, whole, "ledger"); sizeOf(ledger.Recommended).Memory < 12<<10 ||
		!strings.Contains(ledger.Evidence, "nightly at 02:00") {
		t.Errorf("the nightly job of 12Gi is not planned for: %+v", ledger)
	}
	wantFault(t, whole, "no use from the last day for shapes/silent")
}

func addsUpMoney(t *testing.T, o office, whole assess.Report) {
	var sum, byNamespace float64
	for i, vm := range whole.VMs {
		saved := sizeOf(vm.Current).Minus(sizeOf(vm.Recommended)).Times(int64(vm.Machines))
		if want := whole.Prices.Monthly(saved); vm.MonthlySaving != want {
			t.Errorf("%s saves %v, want %v", vm.Name, vm.MonthlySaving, want)
		}
		if i > 0 && vm.MonthlySaving > whole.VMs[i-1].MonthlySaving {
			t.Errorf("%s is ranked too low", vm.Name)
		}
		sum += vm.MonthlySaving
	}
	for _, namespace := range whole.Namespaces {
		byNamespace += namespace.MonthlySaving
	}
	if whole.Total.MonthlySaving != sum || byNamespace != sum || row(t, whole, "farm").Machines != 2 {
		t.Errorf("the VMs save %v and the namespaces %v, but the total is %+v", sum, byNamespace, whole.Total)
	}
	// It gives up 3 cores, of which KubeVirt had asked for a tenth, and 15 GiB less what it keeps above 1Gi.
	wiki := row(t, whole, "old-wiki")
	if want := wiki.MonthlySaving - 0.9*3*20; wiki.SchedulerSaving != want {
		t.Errorf("the scheduler gets back %v, want %v", wiki.SchedulerSaving, want)
	}
	imported := row(t, whole, "imported")
	if sizeOf(imported.Recommended).CPU >= 4000 || imported.SchedulerSaving != imported.MonthlySaving {
		t.Errorf("CPUs that are reserved in full must come back in full: %+v", imported)
	}
	if typed := row(t, whole, "typed"); typed.BlockedSaving < 20 {
		t.Errorf("what an obstacle holds back must be shown apart: %+v", typed)
	}
	priced := o.report(t, "-n intranet --core-price 40 --gib-price 10 --currency eur")
	if got := row(t, priced, "old-wiki").MonthlySaving; got != 2*wiki.MonthlySaving ||
		priced.Prices.Currency != "EUR" || strings.Contains(priced.PricesNote, "default") {
		t.Errorf("at twice the prices it saves %v: %s", got, priced.PricesNote)
	}
}

func backTests(t *testing.T, _ office, whole assess.Report) {
	if test := row(t, whole, "reports").BackTest; test.Short.Memory != 1 ||
		test.ShortAnyway != (assess.ShortDays{}) {
		t.Errorf("the closing of the month is not seen as a shortage: %+v", test)
	}
	wiki := row(t, whole, "old-wiki")
	if test := wiki.BackTest; test.Days != 7 || test.Short != (assess.ShortDays{}) ||
		int(test.Saving) != int(wiki.MonthlySaving*168/730) {
		t.Errorf("a steady VM that saves %v a month has the back-test %+v", wiki.MonthlySaving, test)
	}
	if test := row(t, whole, "chat").BackTest; test != nil {
		t.Errorf("a VM of two days has the back-test %+v", test)
	}
}

func writesEachFormat(t *testing.T, o office, whole assess.Report) {
	const prices = "A core costs 20 USD and a GiB 5 USD for a month of 730 hours (default prices)."
	t.Log(o.run(t, "-A").succeeds(t, prices, "8 CPU, 64Gi", "2 x 2 CPU, 8Gi", "the scheduler gets back", "week ago",
		"state cpu.maxSockets", "Not known:"))
	o.run(t, "-n finance -o html").succeeds(t, prices, "<!DOCTYPE html>", "nightly at 02:00")
	rows, err := csv.NewReader(strings.NewReader(o.run(t, "-A -o csv").succeeds(t, prices).out)).ReadAll()
	if err != nil || len(rows) != 1+len(whole.VMs) || rows[1][1] != "erp" {
		t.Errorf("%v: %q", err, rows)
	}
	o.run(t, "-n finance -o json").succeeds(t, `"current": {`, `"cpu": "8"`, `"memory": "64Gi"`, `"monthlySaving": `)
}

func selects(t *testing.T, o office, _ assess.Report) {
	o.kubectl(t, "label -n intranet virtualmachine/chat team=a", "label -n shapes virtualmachine/farm-1 team=a")
	report := o.report(t, "-A -l team=a")
	if len(report.VMs) != 2 || row(t, report, "farm").Machines != 2 {
		t.Errorf("want chat and the whole pool, got %+v", report.VMs)
	}
	wantFault(t, o.report(t, "-n intranet -l team=a"),
		"a saving needs 7 days; unless they are all new, raise its retention")
	o.run(t, "-n default").fails(t, "no VM matches in namespace default")
	o.run(t, "-l =").fails(t, "--selector")
}

func setsApartWhatIsRuledOut(t *testing.T, o office, whole assess.Report) {
	const owner = `{"apiVersion":"apps/v1","kind":"Deployment","name":"boss","uid":"1","controller":true}`
	const own = `patch -n finance virtualmachine/ledger --type=merge -p {"metadata":{"ownerReferences":[%s]}}`
	o.kubectl(t, fmt.Sprintf(own, owner), "label -n finance virtualmachine/erp cotuner.io/opt-out=restarts",
		"label -n shapes virtualmachinepool/farm cotuner.io/opt-out=tuning")
	report := o.report(t, "-A")
	o.kubectl(t, fmt.Sprintf(own, ""), "label -n finance virtualmachine/erp cotuner.io/opt-out-",
		"label -n shapes virtualmachinepool/farm cotuner.io/opt-out-")
	for name, want := range map[string]fault.Reason{"erp": fault.OptedOut, "farm": fault.OptedOut, "ledger": "Controlled"} {
		vm, possible := row(t, report, name), row(t, whole, name).MonthlySaving
		if vm.MonthlySaving != 0 || vm.BlockedSaving != possible || vm.Obstacle == nil || vm.Obstacle.Reason != want {
			t.Errorf("%s could save %v but for %s, and shows %+v", name, possible, want, vm)
		}
	}
}

func servesATenant(t *testing.T, o office, whole assess.Report) {
	o.kubectl(t, "create serviceaccount -n finance tenant",
		"create clusterrole vms --verb=list --resource=virtualmachines.kubevirt.io",
		"create clusterrole vmis --verb=list --resource=virtualmachineinstances.kubevirt.io",
		"create clusterrole namespaces --verb=list --resource=namespaces",
		"create rolebinding -n finance vms --clusterrole=vms --serviceaccount=finance:tenant",
		"create rolebinding -n finance vmis --clusterrole=vmis --serviceaccount=finance:tenant",
		"create rolebinding -n intranet vms --clusterrole=vms --serviceaccount=finance:tenant")
	kubeconfig, err := o.WriteKubeconfig(t.Context(), "finance", "tenant", o.Config.Host)
	must(t, err)
	line := "-A --kubeconfig " + kubeconfig + " --prometheus " + o.PrometheusURL
	report := o.report(t, line)
	for _, vm := range report.VMs {
		want := row(t, whole, vm.Name)
		if vm.MonthlySaving != want.MonthlySaving || vm.TakesText() != want.TakesText() {
			t.Errorf("the tenant gets %+v, and the administrator %+v", vm, want)
		}
	}
	if len(report.VMs) != 4 {
		t.Errorf("want the 4 VMs of finance, got %d", len(report.VMs))
	}
	for _, text := range []string{"only namespace finance was tried", "list nodes in", "list pods in"} {
		wantFault(t, report, text)
	}

	o.kubectl(t, "create clusterrolebinding namespaces --clusterrole=namespaces --serviceaccount=finance:tenant")
	report = o.report(t, line)
	wantFault(t, report, "list virtualmachines.kubevirt.io in namespaces cotuner-system, default,")
	wantFault(t, report, "list virtualmachineinstances.kubevirt.io in namespace intranet")
	if wiki := row(t, report, "old-wiki"); wiki.MonthlySaving != 0 || wiki.MarksText() != "unmeasured" {
		t.Errorf("a VM whose instance cannot be seen has %+v", wiki)
	}
	o.run(t, "-n shapes --kubeconfig "+kubeconfig).fails(t,
		"you may not list virtualmachines.kubevirt.io in namespace shapes")
}

func namesARefusal(t *testing.T, o office, _ assess.Report) {
	address, err := url.Parse(o.PrometheusURL)
	must(t, err)
	// Only the later days of finance are refused, so the earlier ones alone would vouch for a saving.
	picky := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		query := request.FormValue("query")
		var end float64
		_, _ = fmt.Sscan(request.FormValue("end"), &end)
		if strings.Contains(query, "finance") && time.Since(time.Unix(int64(end), 0)) < 4*24*time.Hour {
			http.Error(reply, "no", http.StatusForbidden)
			return
		}
		request.Method, request.URL.RawQuery = http.MethodGet, request.Form.Encode()
		request.Body, request.ContentLength = nil, 0
		httputil.NewSingleHostReverseProxy(address).ServeHTTP(reply, request)
	}))
	defer picky.Close()
	report := o.report(t, "-A --prometheus "+picky.URL)
	wantFault(t, report, "there is no advice for finance/")
	wantFault(t, report, "HTTP 403; check its authorization")
	if erp := row(t, report, "erp"); erp.MonthlySaving != 0 || erp.BackTest != nil || erp.MarksText() != "unmeasured" ||
		row(t, report, "old-wiki").MonthlySaving <= 0 {
		t.Errorf("got %+v", report.VMs)
	}
	o.run(t, "-n finance --prometheus "+picky.URL).fails(t, "the past of no VM could be read", "HTTP 403")
	picky.Close()
	o.run(t, "-A --prometheus "+picky.URL).fails(t, "cannot be reached", "--prometheus-sources")
}

func agreesWithTheOperator(t *testing.T, o office, whole assess.Report) {
	const policy = `{"apiVersion": "cotuner.io/v1alpha1", "kind": "VMCluster", "metadata": {"name": "all"}, "spec": {
		"goal": "Utilization", "interval": "5s", "vms": [{"name": "all", "kubevirt": {"selector": {}}}]}}`
	for _, namespace := range []string{"finance", "intranet"} {
		must(t, o.Apply(t.Context(), policy, "--namespace", namespace))
	}
	var difference string
	err := o.Wait(t.Context(), "the same advice", patience, func(ctx context.Context) (bool, error) {
		var clusters v1alpha1.VMClusterList
		err := o.Client.List(ctx, &clusters)
		operator, assessed := map[string]resources.Size{}, map[string]resources.Size{}
		for _, cluster := range clusters.Items {
			for _, vm := range cluster.Status.VMs {
				operator[vm.Name] = sizeOf(ptr.Deref(vm.Recommended, v1alpha1.Size{}))
			}
		}
		for _, vm := range estate.Office(whole.Time) {
			assessed[vm.Name] = sizeOf(row(t, whole, vm.Name).Recommended)
		}
		difference = cmp.Diff(operator, assessed)
		return difference == "", err
	})
	if err != nil {
		t.Errorf("%v: %s", err, difference)
	}
}

func needsNoOperator(t *testing.T, o office, whole assess.Report) {
	o.StopManager()
	o.kubectl(t, "delete configmap -n cotuner-system --all",
		"delete crd xendomains.cotuner.io xenhosts.cotuner.io vmclusters.cotuner.io apptunings.cotuner.io --wait=false")
	if got := o.report(t, "-A --prometheus "+o.PrometheusURL).Total; got.MonthlySaving != whole.Total.MonthlySaving {
		t.Errorf("the total is %+v, and was %+v", got, whole.Total)
	}
	o.run(t, "-A").fails(t, "no Prometheus was found; give --prometheus")
	for _, namespace := range []string{"finance", "intranet"} {
		must(t, o.Client.Create(t.Context(), &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "prometheus-operated"},
			Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
		}))
	}
	o.run(t, "-A").fails(t, "http://prometheus-operated.finance.svc:9090, http://prometheus-operated.intranet.svc:9090")
	o.kubectl(t, "delete service -n finance prometheus-operated")
	o.run(t, "-A").fails(t, "Asking http://prometheus-operated.intranet.svc:9090")
}
