package prometheus

import (
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/fault"
)

func TestExpand(t *testing.T) {
	for text, want := range map[string]string{
		`rate(a{name="$vm",namespace='${namespace}'}[$window])`: `rate(a{name="web.1",namespace='shop'}[1500ms])`,
		`a{name=~"$vm-.*", pod!~ "x|${vm}_db"}[${window}:1s]`: `a{name=~"web[.]1-.*", ` +
			`pod!~ "x|web[.]1_db"}[1500ms:1s]`,
		`label_replace(a, "b", "$1 $vmname", "c", "(.*)$")`: `label_replace(a, "b", "$1 $vmname", "c", "(.*)$")`,
		"a{b=\"\\\"#$vm\"} # it's $vm\n+ 1":                 "a{b=\"\\\"#web.1\"} # it's $vm\n+ 1",
	} {
		got, err := Query{Text: text, Window: 1500700 * time.Microsecond, Namespace: "shop", VM: "web.1"}.expand()
		if err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestExpandRefuses(t *testing.T) {
	for q, says := range map[Query]string{
		{Text: "rate(a[$window])"}:              "no $window",
		{Text: `a{name="$vm"}`}:                 "$vm has no value",
		{Text: `a{name=$vm}`, VM: "web"}:        "inside quotes",
		{Text: `a{name="$vm"}`, VM: `"} or b{`}: "only for letters",
	} {
		_, err := q.expand()
		wantFault(t, err, fault.BadQuery, says)
	}
}

// FuzzQuery checks that no name changes a query's structure, and that any text can be probed.
func FuzzQuery(f *testing.F) {
	f.Add(`sum by (a) (rate(b{name=~"$vm"}[$window] offset 1m)) # c`, "web.1")
	f.Add("avg_over_time((a{b=`$vm`} / on (c) d)[${window}:1s])", "db")
	f.Fuzz(func(t *testing.T, text, vm string) {
		q := Query{Text: text, Window: time.Minute, VM: vm}
		expanded, err := q.expand()
		if err != nil {
			return
		}
		for _, mark := range []string{`"`, "'", "`", `\`, "#", "\n", "("} {
			if strings.Count(expanded, mark) != strings.Count(text, mark) {
				t.Errorf("%q became %q", text, expanded)
			}
		}
		query, err := new(Source).parse(q)
		if err != nil || len(query.windowed) == 0 {
			return
		}
		if _, err := promQL.ParseExpr(probeText(q, query.windowed)); err != nil {
			t.Errorf("the probe of %q: %v", text, err)
		}
	})
}
