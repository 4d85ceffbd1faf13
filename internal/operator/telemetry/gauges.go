package telemetry

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// gauges lists all that are declared below.
var gauges []*prometheus.Desc

func gauge(name, help string, labels ...string) *prometheus.Desc {
	desc := prometheus.NewDesc("cotuner_"+name, help, append([]string{"namespace", "vmcluster"}, labels...), nil)
	gauges = append(gauges, desc)
	return desc
}

var (
	vmCPU          = gauge("vm_cpu_cores", "CPU of one replica, current and recommended.", "vm", "kind")
	vmMemory       = gauge("vm_memory_bytes", "Memory of one replica, current and recommended.", "vm", "kind")
	vmReplicas     = gauge("vm_replicas", "Running replicas.", "vm")
	parameterValue = gauge("parameter_value",
		"A parameter in base units, or its place among its choices; current and recommended.", "app", "parameter",
		"kind")
	responseTime = gauge("app_response_time_seconds", "Response time: measured, objective and forecast.", "app", "kind")
	load         = gauge("app_load_requests_per_second", "Load: measured and forecast.", "app", "kind")
	sloMet       = gauge("app_slo_met",
		"1 if the last interval met the SLO and 0 if it missed. Absent if unknown or idle.",
		"app")
	measured      = gauge("app_measured", "1 if the last interval gave a sample.", "app")
	forecastError = gauge("app_forecast_error_ratio",
		"Recent relative error in load, of the SVR and of the naive forecast.", "app", "forecaster")
	forecastTrusted = gauge("app_forecast_trusted", "1 while the forecast beats the naive one and is acted on.", "app")

	unitPrice = gauge("price", "Price of a core or a GiB for a month, and whether it is the default.",
		"resource", "currency", "default")
	monthlyCost   = gauge("monthly_cost", "What a month costs at the present sizes.", "currency")
	monthlySaving = gauge("monthly_saving",
		"A month's saving, saved and possible; as the guests give it up and as the scheduler gets it back.",
		"kind", "view", "currency")
	savedAmount = gauge("saved_amount", "Money saved so far.", "currency")
)

type reading struct {
	gauge  *prometheus.Desc
	value  float64
	labels []string
}

type sheet []reading

func (s *sheet) add(gauge *prometheus.Desc, value float64, labels ...string) {
	*s = append(*s, reading{gauge, value, labels})
}

func (s *sheet) addFlag(gauge *prometheus.Desc, set bool, labels ...string) {
	if set {
		s.add(gauge, 1, labels...)
	} else {
		s.add(gauge, 0, labels...)
	}
}

func (s *sheet) addSize(vm, kind string, size resources.Size) {
	s.add(vmCPU, float64(size.CPU)/1000, vm, kind)
	s.add(vmMemory, float64(size.Memory<<20), vm, kind)
}

func (s *sheet) addMoney(report cycle.Report, prices price.Prices) {
	totals, currency, usual := report.Totals(), prices.Currency, price.Default()
	s.add(unitPrice, prices.Core, "core", currency, strconv.FormatBool(prices.Core == usual.Core))
	s.add(unitPrice, prices.GiB, "gib", currency, strconv.FormatBool(prices.GiB == usual.GiB))
	s.add(monthlyCost, prices.Monthly(totals.Allocated), currency)
	for kind, saving := range map[string]record.Saving{"saved": totals.Made, "possible": totals.Possible} {
		s.add(monthlySaving, prices.Monthly(saving.Guests), kind, "guests", currency)
		s.add(monthlySaving, prices.Monthly(saving.Scheduler), kind, "scheduler", currency)
	}
	s.add(savedAmount, prices.OfHours(report.Savings.CoreHours, report.Savings.GiBHours), currency)
}

func readings(report cycle.Report, prices price.Prices) []reading {
	var s sheet
	s.addMoney(report, prices)
	for _, vm := range report.VMs {
		s.add(vmReplicas, float64(vm.Replicas), vm.Name)
		if vm.Missing == nil {
			s.addSize(vm.Name, "current", vm.Size)
		}
		if vm.Recommended != nil {
			s.addSize(vm.Name, "recommended", *vm.Recommended)
		}
	}
	for _, app := range report.Apps {
		s.addApp(app)
	}
	return s
}

func (s *sheet) addApp(app cycle.AppReport) {
	s.add(responseTime, app.Spec.SLO.ResponseTime.Seconds(), app.Name, "objective")
	sample, report := app.Last.Sample, app.Last.Report
	s.addFlag(measured, sample != nil, app.Name)
	if sample != nil {
		s.add(load, sample.Load(), app.Name, "measured")
	}
	if sample != nil && !sample.Silent {
		s.add(responseTime, sample.ResponseTime, app.Name, "measured")
	}
	if report.Verdict == tuner.Met || report.Verdict == tuner.Missed {
		s.addFlag(sloMet, report.Verdict == tuner.Met, app.Name)
	}
	if forecast := report.Forecast; forecast != nil {
		s.add(load, forecast.Load, app.Name, "forecast")
		s.add(responseTime, forecast.ResponseTime, app.Name, "forecast")
		s.add(forecastError, forecast.Error, app.Name, "svr")
		s.add(forecastError, forecast.NaiveError, app.Name, "naive")
		s.addFlag(forecastTrusted, forecast.Trusted, app.Name)
	}
	for _, parameter := range app.Parameters {
		if parameter.Current != nil {
			s.add(parameterValue, parameter.Scale.InBaseUnits(*parameter.Current), app.Name, parameter.Name, "current")
		}
		if parameter.Recommended != nil {
			s.add(parameterValue, parameter.Scale.InBaseUnits(*parameter.Recommended), app.Name, parameter.Name,
				"recommended")
		}
	}
}
