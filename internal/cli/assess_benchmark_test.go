//go:build linux

package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/cli/assess"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/estate"
	"cotuner.io/cotuner/test/lab"
	"cotuner.io/cotuner/test/standin"
)

// BenchmarkAssess runs bin/cotuner on 1,000 VMs in 25 namespaces, of which a real Prometheus holds 14 days.
// It leaves the page in bin/bench-assessment.html.
func BenchmarkAssess(b *testing.B) {
	const mostCPU, mostMiB = 5 * time.Second, 300
	vms := make([]estate.VM, 1000)
	for i := range vms {
		vms[i] = estate.VM{
			Namespace: fmt.Sprint("team-", i%25), Name: fmt.Sprint("vm-", i), Size: estate.Size(1<<(i%3), 4<<(i%4)),
		}
	}
	ctx, stop := lab.Interruptible(b.Context())
	defer stop()
	l, err := lab.Start(ctx, lab.Options{
		Prometheus: controlplane.PrometheusOptions{RawBackfill: func(out io.Writer) { writeFortnights(out, vms) }},
		KubeVirt:   &standin.Options{Nodes: 40},
	})
	must(b, err)
	defer func() { must(b, l.Stop()) }()
	l.StopManager()
	must(b, estate.Create(ctx, l.Client, vms))

	for _, format := range []string{formatJSON, formatHTML} {
		command := exec.CommandContext(ctx, "../../bin/cotuner", "assess", "-A", "-o", format,
			"--kubeconfig", l.Kubeconfig)
		command.Stderr = os.Stderr
		began, before := time.Now(), prometheusCPU(b, l.PrometheusURL)
		out, err := command.Output()
		must(b, err)
		own := command.ProcessState.UserTime() + command.ProcessState.SystemTime()
		peak := command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
		b.Logf("-o %s: %.1f s of its own CPU and %d MiB; %.0f s of Prometheus's CPU; %.0f s in all", format,
			own.Seconds(), peak, prometheusCPU(b, l.PrometheusURL)-before, time.Since(began).Seconds())
		if own > mostCPU || peak > mostMiB {
			b.Errorf("it may take %s and %d MiB", mostCPU, mostMiB)
		}
		if format == formatHTML {
			must(b, os.WriteFile("../../bin/bench-assessment.html", out, 0o666))
			continue
		}
		var report assess.Report
		must(b, json.Unmarshal(out, &report))
		if report.Total.BackTest.VMs != len(vms) || len(report.Faults) > 0 {
			b.Errorf("not every VM was judged: %+v, %v", report.Total, report.Faults)
		}
	}
}

// writeFortnights gives each VM a daily wave of its own height, with noise. To keep the file small, it has two
// scrapes in five minutes.
func writeFortnights(out io.Writer, vms []estate.VM) {
	const step, day = 150, 24 * 3600
	random, now := rand.New(rand.NewPCG(1, 1)), time.Now().Unix()
	for _, vm := range vms {
		labels := fmt.Sprintf(`{namespace=%q,name=%q,node="past"`, vm.Namespace, vm.Name)
		height, full := math.Pow(random.Float64(), 3), 0.05+0.6*math.Pow(random.Float64(), 2)
		total := vm.Size.Memory * resources.MiB
		var busy float64
		for at := now - 14*day - 3600; at < now; at += step {
			wave := max(math.Sin(2*math.Pi*float64(at%day)/day), 0.1) * (0.7 + 0.3*random.Float64())
			busy += step * height * wave
			for id := range vm.Size.CPU / 1000 {
				fmt.Fprintf(out, "kubevirt_vmi_vcpu_seconds_total%s,id=\"%d\"} %.2f %d\n", labels, id, busy, at)
			}
			usable := int64(float64(total) * (1 - full*(1+0.4*wave)))
			fmt.Fprintf(out, "kubevirt_vmi_memory_available_bytes%s} %d %d\n", labels, total, at)
			fmt.Fprintf(out, "kubevirt_vmi_memory_usable_bytes%s} %d %d\n", labels, usable, at)
			fmt.Fprintf(out, "kubevirt_vmi_memory_unused_bytes%s} %d %d\n", labels, usable*9/10, at)
		}
	}
}

func prometheusCPU(b *testing.B, address string) (seconds float64) {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, address+"/metrics", nil)
	must(b, err)
	response, err := http.DefaultClient.Do(request)
	must(b, err)
	defer response.Body.Close()
	exposed, err := io.ReadAll(response.Body)
	must(b, err)
	_, value, _ := strings.Cut(string(exposed), "\nprocess_cpu_seconds_total ")
	_, err = fmt.Sscan(value, &seconds)
	must(b, err)
	return seconds
}
