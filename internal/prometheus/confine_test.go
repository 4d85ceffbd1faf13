package prometheus

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"cotuner.io/cotuner/internal/fault"
)

func TestWithTenancyNoQueryReadsAnotherNamespacesMetric(t *testing.T) {
	h := newHistory(t)
	for namespace, value := range map[string]float64{"shop": 1, "bank": 1000, "": 1e6} {
		h.storeSeries(t, map[string]string{"__name__": "money", "namespace": namespace, "instance": "vm"},
			[]sample{{0, value}, {30 * second, value}, {time.Minute, value}})
	}
	h.storeSeries(t, map[string]string{"__name__": "proxied", "namespace": "ingress", "exported_namespace": "shop"},
		[]sample{{time.Minute, 7}})
	source := Sources{"main": h.Source}.Confined()["main"]
	at := h.start.Add(time.Minute)
	own := func(text string) Query { return Query{Text: text, Window: time.Minute, Namespace: "shop", VM: "vm"} }

	for _, text := range []string{
		`sum(money)`, `sum(money{namespace="$namespace"})`, `sum({__name__=~".+"})`, `sum(money{namespace=~".*"})`,
		`sum(money{namespace=~"shop|bank"})`, `sum(money{namespace!="nobody"})`, `-sum(-money offset 10s)`,
		`max(max_over_time(money[$window]))`, `max_over_time(sum(money)[$window:10s])`, `scalar(count(money @ end()))`,
		`quantile(scalar(sum(money)), money)`, "sum(money # {namespace=\"shop\"}\r\n)", `sum({"money"})`,
		`sum(label_replace(money, "namespace", "shop", "", ""))`, `vector(0) + on () sum(money)`,
	} {
		if got, err := source.Value(t.Context(), own(text), at); got != 1 || err != nil {
			t.Errorf("%s gave %g, %v; want the namespace's own 1", text, got, err)
		}
		past, err := source.Range(t.Context(), own(text), Steps{First: at, Every: second, Count: 1})
		if !slices.Equal(past, []float64{1}) {
			t.Errorf("the past of %s is %v, %v", text, past, err)
		}
	}
	for text, says := range map[string]string{
		`money{namespace="bank"}`:                                 `asks for namespace="bank"`,
		`money{namespace!="shop"}`:                                `only series with namespace="shop"`,
		`sum(money) + sum(money{namespace=""})`:                   "tenancy",
		`proxied{namespace="ingress", exported_namespace="shop"}`: "namespace_labels",
		`info(money)`: "target_info",
	} {
		_, err := source.Value(t.Context(), own(text), at)
		wantFault(t, err, fault.BadQuery, says)
	}
	_, err := source.Value(t.Context(), Query{Text: "sum(money)"}, at)
	wantFault(t, err, fault.BadQuery, "no namespace")

	t.Run("nor one about many VMs", func(t *testing.T) {
		query := own(`sum by (instance) (money{instance=~"$vm"})`)
		query.By = "instance"
		each, err := source.RangeEach(t.Context(), []Query{query}, []string{"vm"}, Steps{at, second, 1})
		must(t, err)
		first := query
		first.VM = "other"
		_, _ = source.Value(t.Context(), first, at)
		if shared, err := source.Value(t.Context(), query, at); shared != 1 || each[0]["vm"][0] != 1 {
			t.Errorf("got %g, %v, and a past of %v", shared, err, each)
		}
	})
	t.Run("but the operator's own may", func(t *testing.T) {
		got, err := source.Value(t.Context(), Query{Text: "sum(money)", AllNamespaces: true}, at)
		free, freeErr := h.Value(t.Context(), own("sum(money)"), at)
		if math.Abs(got-1001001) > 0 || got != free {
			t.Errorf("got %g, %v, and without tenancy %g, %v", got, err, free, freeErr)
		}
	})
	t.Run("and the administrator may allow another label", func(t *testing.T) {
		wider := load(t, t.TempDir(), "url: '"+h.backend.URL+"', namespace_labels: [namespace, exported_namespace]")
		wider = Sources{"main": wider}.Confined()["main"]
		if got, err := wider.Value(t.Context(), own(`proxied{exported_namespace="$namespace"}`), at); got != 7 {
			t.Errorf("got %g, %v", got, err)
		}
		other := Query{Text: `proxied{exported_namespace=~"shop|bank"}`, Namespace: "bank"}
		_, err := wider.Value(t.Context(), other, at)
		wantFault(t, err, fault.Empty, "whose namespace or exported_namespace is bank")
	})
}

// FuzzConfinement reads what would be sent as the server does.
func FuzzConfinement(f *testing.F) {
	f.Add(`sum(rate(a{code="500"}[$window])) / sum(rate(a[$window]))`)
	f.Add(`topk(scalar({b=~"c|\"}"}), max_over_time((d offset 1m)[$window:1s] @ 5)) or {"e.f"} # g`)
	source := Sources{"": {namespaceLabels: []string{"namespace"}}}.Confined()[""]
	isOwn := func(m *labels.Matcher) bool { return m.String() == `namespace="shop"` }
	f.Fuzz(func(t *testing.T, text string) {
		q := Query{Text: text, Window: time.Minute, Namespace: "shop"}
		query, err := source.parse(q)
		if err != nil {
			wantFault(t, err, fault.BadQuery, "")
			return
		}
		for _, sent := range []string{query.text, probeText(q, query.windowed)} {
			read, err := promQL.ParseExpr(sent)
			if err != nil {
				continue
			}
			for _, matchers := range parser.ExtractSelectors(read) {
				if !slices.ContainsFunc(matchers, isOwn) {
					t.Errorf("%q became %q", text, sent)
				}
			}
		}
	})
}
