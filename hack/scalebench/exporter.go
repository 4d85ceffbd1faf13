package main

import (
	"bufio"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

// exporter serves the metrics of tenants under steady load.
type exporter struct {
	*blueprint

	started time.Time
	tenants atomic.Int64
}

func (e *exporter) ServeHTTP(reply http.ResponseWriter, _ *http.Request) {
	out, now := bufio.NewWriter(reply), time.Now()
	defer out.Flush()
	elapsed := now.Sub(e.started).Seconds()
	for _, app := range e.scenario.Problem.Apps {
		input := e.scenario.Input(app, e.config, 0)
		result := e.scenario.Workloads[app.Name].Model.Evaluate(input)
		for tenant := range int(e.tenants.Load()) {
			emit := func(name, labels string, value float64) {
				fmt.Fprintf(out, "%s{namespace=%q,%s} %g %d\n", name, namespace(tenant), labels, value, now.UnixMilli())
			}
			of := fmt.Sprintf("app=%q", app.Name)
			emit("arrivals_total", of, input.Load*elapsed)
			emit("requests_total", of, result.Throughput*elapsed)
			emit("request_seconds_total", of, result.ResponseTime*result.Throughput*elapsed)
			for _, p := range app.Parameters {
				emit("setting", fmt.Sprintf("vm=%q,name=%q", p.VM, p.Name), float64(input.Parameters[p.Name]))
			}
			for tier, vm := range app.VMs {
				size, of := input.VMs[tier], fmt.Sprintf("name=%q", vm)
				cpu, memory := result.Tiers[tier].Utilization(size)
				for id := range size.CPU / 1000 {
					emit("kubevirt_vmi_vcpu_seconds_total", fmt.Sprintf(`%s,id="%d"`, of, id), cpu*elapsed)
				}
				emit("kubevirt_vmi_memory_available_bytes", of, float64(size.Memory<<20))
				emit("kubevirt_vmi_memory_usable_bytes", of, (1-memory)*float64(size.Memory<<20))
			}
		}
	}
}
