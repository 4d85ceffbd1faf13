package cli

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/cli/report"
)

func simulated(t *testing.T, policy string, flags ...string) (summary report.Summary) {
	t.Helper()
	printed := execute(t, policy, append([]string{"simulate", "-f", "-", "-o", "json"}, flags...)...).succeeds(t)
	must(t, json.Unmarshal([]byte(printed.out), &summary))
	return summary
}

func TestSimulateKeepsToThePolicy(t *testing.T) {
	flags := []string{"--start", "max", "--load", "steady", "--peak", "300", "--intervals", "150"}
	held := simulated(t, sample(t), flags...)
	if held.Last.CPU.Cmp(held.First.CPU) != 0 ||
		!strings.Contains(strings.Join(held.Notes, " "), "set spec.restartWindow") {
		t.Errorf("with no restart window, KubeVirt's CPU went from %s to %s", &held.First.CPU, &held.Last.CPU)
	}
	windowed := sample(t, "# restartWindow", "restartWindow")
	trimmed := simulated(t, windowed, flags...)
	app := trimmed.Applications[0]
	if trimmed.Last.CPU.Value() > 6 || trimmed.Saved.CoreHours <= 0 || app.Missed > app.Met/10 {
		t.Errorf("with a window, an oversized shop ended as %+v", trimmed)
	}
	if trimmed.Restarts != 2 {
		t.Errorf("its two VMs were restarted %d times", trimmed.Restarts)
	}
	if again := simulated(t, windowed, flags...); again.Saved != trimmed.Saved || again.Changes != trimmed.Changes {
		t.Errorf("a second run gave %+v", again)
	}
}

func TestSimulateCountsTheHarmOfAJobThatNoSizeHolds(t *testing.T) {
	flags := []string{"--job-memory", "5Gi", "--history", "0", "--intervals", "200"}
	summary := simulated(t, sample(t), flags...)
	if summary.Kills == 0 || summary.Migrations == 0 || summary.Restarts != 0 {
		t.Errorf("a job of 5Gi on a VM of at most 4Gi, with no restart window, gave %+v", summary.Harm)
	}
	text := execute(t, sample(t), append([]string{"simulate", "-f", "-"}, flags...)...).succeeds(t).out
	want := fmt.Sprintf("Restarts: 0, migrations: %d, kills for lack of memory: %d", summary.Migrations, summary.Kills)
	if !strings.Contains(text, want) || !strings.Contains(text, "The VMs had no history.") {
		t.Errorf("it printed:\n%s", text)
	}
}

func TestSimulateScalesAPool(t *testing.T) {
	policy := sample(t, "{virtualMachine: shop-web}", "{pool: shop-web}\n      replicas: {min: 1, max: 6}",
		`{min: "1", max: "4"}`, `{min: "1", max: "1"}`)
	summary := simulated(t, policy, "--load", "steady", "--peak", "700", "--intervals", "60")
	web, app := summary.Targets[0], summary.Applications[0]
	if strings.Contains(web.First, " x ") || !strings.Contains(web.Last, " x ") || app.Met <= app.Missed {
		t.Errorf("a pool of one core under 700 requests a second ended as %+v", summary)
	}
}

const databasePolicy = `
apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: reports}
spec:
  vms: [{name: db, xen: {domain: db}, cpu: {min: 200m, max: 4}, memory: {min: 512Mi, max: 4Gi}}]
---
apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata: {name: reports}
spec:
  clusterRef: {name: reports}
  vms: [db]
  slo: {responseTime: 40ms}
  metrics: {responseTime: "a[$window]", throughput: "b[$window]", errorRatio: "c[$window]"}
  parameters:
  - {preset: mysql/innodb_buffer_pool_size, min: 128Mi, max: 2Gi, live: {mysql: {secretRef: {name: login}}}}
  - {name: flush, choices: [fsync, O_DIRECT], live: {http: {port: 80, path: /flush}}}
`

func TestSimulateTunesADatabaseUnderARecordedLoad(t *testing.T) {
	load := write(t, filepath.Join(t.TempDir(), "load.csv"),
		"\ufeffZeit;Anfragen\r\n"+strings.Repeat("12:00;200,5\r\n", 60))
	summary := simulated(t, databasePolicy, "--load", load, "--times", "ignore")
	pool, app := summary.Targets[1], summary.Applications[0]
	if pool.First != "128Mi" || pool.Last == "128Mi" || app.Met < 40 || summary.Intervals > 60 {
		t.Errorf("a starved database ended as %+v", summary)
	}
}

func TestSimulateRunsOnTheFilesOwnDayAndHour(t *testing.T) {
	load := write(t, filepath.Join(t.TempDir(), "load.csv"),
		"time,rps\n03/04/2026 09:00,50\n03/04/2026 09:30,60\n")
	execute(t, databasePolicy, "simulate", "-f", "-", "--load", load).fails(t, "--times day-first")
	for _, history := range []string{"0", "1d", "4d"} {
		summary := simulated(t, databasePolicy, "--load", load, "--times", "month-first", "--history", history)
		if summary.From.Format("Mon 15") != "Wed 09" || summary.To.Sub(summary.From).Round(time.Hour) != time.Hour {
			t.Errorf("an hour of Wednesday morning ran from %s to %s", summary.From, summary.To)
		}
	}
}

func TestSimulateRefusesWhatItCannotRun(t *testing.T) {
	cluster := filepath.Join(samples, "vmcluster.yaml")
	for want, args := range map[string][]string{
		"no AppTuning refers to VMCluster shop":       {"-f", cluster},
		"VMCluster shop does not exist":               {"-f", filepath.Join(samples, "apptuning.yaml")},
		"there is no VMCluster or AppTuning in":       {"-f", filepath.Join(samples, "shop.yaml")},
		"two objects have this name":                  {"-f", samples, "-f", cluster},
		"--load must be daily, steady, shifts, spike": {"-f", samples, "--load", "weekly"},
		"--history must be at most 5w":                {"-f", samples, "--history", "6w"},
		"--job-cpu must be from 0":                    {"-f", samples, "--job-cpu", "-1"},
		"--job-memory must be from 1Mi":               {"-f", samples, "--job-memory", "3"},
		"512Mi or 2Gi for memory":                     {"-f", samples, "--leak", "2GB"},
		"--leak must be from 1Mi":                     {"-f", samples, "--leak", "-5Mi"},
		"give --intervals from 1 to 100000":           {"-f", samples, "--intervals", "100001"},
		"--peak must be from 0":                       {"-f", samples, "--peak", "NaN"},
	} {
		execute(t, "", append([]string{"simulate"}, args...)...).fails(t, want)
	}
}

func TestReportOfASimulation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.html")
	execute(t, "", "report", "-f", samples, "--intervals", "1", "--output-file", path).succeeds(t)
	if page := readFile(t, path); !strings.Contains(page, "shop (simulated)") || strings.Count(page, "<figure") != 8 {
		t.Errorf("the page is:\n%s", page)
	}
}
