package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cotuner.io/cotuner/test/controlplane"
)

func TestStatusExplainAndReportOfTheShop(t *testing.T) {
	t.Parallel()
	eventually(t, func() outcome { return inShop(t, "", "status", "-A", "shop", "-o", "wide") }, "NAMESPACE", "Missed",
		"9 CPU, 9Gi", "set mode: Auto", "0 USD/month", "(default prices)")
	eventually(t, func() outcome { return inShop(t, "", "explain", "-n", "shop", "storefront") }, "200ms",
		"storefront/maxThreads  50", "DECISION", "Saved:", "225 USD a month", "following it")
	inShop(t, "", "status", "-n", "shop", "-o", "name").succeeds(t, "vmcluster.cotuner.io/shop\n")
	inShop(t, "", "report", "-n", "shop").succeeds(t, "<h1>shop</h1>", "<svg", "storefront/maxThreads", "225 USD")
	inShop(t, "", "report", "-n", "shop", "--core-price", "10", "--currency", "eur").succeeds(t, "135 EUR")

	inShop(t, "", "explain", "-n", "shop", "shpo").fails(t, `no VMCluster or AppTuning "shpo"; name one of shop`)
	inShop(t, "", "status").fails(t, "no VMCluster in namespace default", "--namespace")
	inShop(t, "", "status", "--context", "elsewhere").fails(t, `"elsewhere" does not exist`)
	inShop(t, "", "status", "-o", "xml").fails(t, "use one of json, yaml, wide, name")
	inShop(t, "", "report", "-n", "shop", "--peak", "5").fails(t, "--peak is for a simulation")
}

func TestEveryDashboardQueryReturnsData(t *testing.T) {
	t.Parallel()
	queries, err := shop(t).CheckDashboard(t.Context(), "shop", "shop", patience)
	if err != nil || queries < 10 {
		t.Errorf("%d queries: %v", queries, err)
	}
}

func TestKubectlRunsAndCompletesThePlugin(t *testing.T) {
	t.Parallel()
	l, dir := shop(t), t.TempDir()
	binary, err := filepath.Abs("../../bin/cotuner")
	must(t, err)
	must(t, os.Symlink(binary, filepath.Join(dir, "kubectl-cotuner")))
	must(t, os.Symlink(binary, filepath.Join(dir, "kubectl_complete-cotuner")))
	program, err := controlplane.Tool("kubectl")
	must(t, err)
	for line, want := range map[string]string{
		"cotuner status -n shop -o name":       "vmcluster.cotuner.io/shop",
		"cotuner export --help":                "kubectl cotuner export [NAME]",
		"__complete cotuner exp":               "explain",
		"__complete cotuner explain -n shop s": "shop\n",
		"__complete cotuner status -n sh":      "shop\n",
	} {
		kubectl := exec.CommandContext(t.Context(), program, strings.Fields(line)...)
		path := dir + string(os.PathListSeparator) + os.Getenv("PATH")
		kubectl.Env = []string{"PATH=" + path, "HOME=" + dir, "KUBECONFIG=" + l.Kubeconfig}
		if out, err := kubectl.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("kubectl %s: %v, want %q in:\n%s", line, err, want, out)
		}
	}
}
