package prometheus

import (
	"math"
	"os"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
)

func TestTheErrorRatioIsZeroBeforeTheFirstError(t *testing.T) {
	text, err := os.ReadFile("../../config/samples/apptuning.yaml")
	must(t, err)
	var sample v1alpha1.AppTuning
	must(t, yaml.Unmarshal(text, &sample))
	h := newHistory(t)
	for _, series := range [][2]string{{"storefront", "200"}, {"failing", "200"}, {"failing", "503"}} {
		h.storeSeries(t, map[string]string{"__name__": "http_requests_total", "app": series[0], "code": series[1]},
			counter(15*second, 2*time.Minute))
	}
	share := func(part, app string) string {
		return `sum(rate(http_requests_total{app="` + app + `", ` + part + `}[$window]))` +
			` / sum(rate(http_requests_total{app="` + app + `"}[$window]))`
	}
	for query, want := range map[string]float64{
		string(sample.Spec.Metrics.ErrorRatio):  0,
		share(`code=~"5.."`, "storefront"):      0,
		share(`code=~"5.."`, "failing"):         0.5,
		"1 - " + share(`code="204"`, "failing"): 1,
	} {
		if got, err := h.value(t, query, time.Minute, 2*time.Minute); err != nil || math.Abs(got-want) > 1e-9 {
			t.Errorf("%s gave %g, %v; want %g", query, got, err, want)
		}
	}
	for _, misspelt := range []string{
		share(`status=~"5.."`, "failing"), share(`code=~"5..", rout="/"`, "failing"), share(`code=~"5.."`, "stroefront"),
		`sum(rate(http_request_total{code=~"5.."}[$window])) / sum(rate(http_requests_total[$window]))`,
	} {
		_, err := h.value(t, misspelt, time.Minute, 2*time.Minute)
		wantFault(t, err, fault.Empty, "names")
	}
}
