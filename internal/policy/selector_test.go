package policy

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

type listed struct {
	platform.Platform

	machines []platform.Listing
}

func (l listed) List(context.Context, string) ([]platform.Listing, error) { return l.machines, nil }

func parsed[T v1alpha1.VM | v1alpha1.VMCluster](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestEachVMGoesToOneEntry(t *testing.T) {
	const all = `{name: all, kubevirt: {selector: {}}}`
	const gold = `{name: gold, kubevirt: {selector: {matchLabels: {tier: gold}}}, cpu: {min: 2, max: 4}}`
	platforms := platform.Set{v1alpha1.PlatformKubeVirt: listed{machines: []platform.Listing{
		{Name: "web"}, {Name: "db", Labels: map[string]string{"tier": "gold"}}, {Name: "batch"},
	}}}
	for name, c := range map[string]struct {
		own, other, otherMode string
		otherAge              time.Duration
		want                  []string
	}{
		"an empty selector": {own: all, want: []string{"batch", "db", "web"}},
		"the first entry":   {own: all + "," + strings.Replace(all, "all", "rest", 1), want: []string{"batch", "db", "web"}},
		"more terms":        {own: all + "," + gold, want: []string{"batch", "web", "db"}},
		"a name in the cluster": {
			own: all + `,{name: db, kubevirt: {virtualMachine: web}}`, want: []string{"batch", "all:db", "db"},
		},
		"a name elsewhere": {
			own: all, other: `{name: x, kubevirt: {virtualMachine: web}}`, want: []string{"batch", "db"},
		},
		"more terms elsewhere":  {own: all, other: gold, otherAge: -time.Hour, want: []string{"batch", "web"}},
		"fewer terms elsewhere": {own: gold, other: all, otherMode: "Auto", otherAge: time.Hour, want: []string{"db"}},
		"an older twin":         {own: gold, other: gold, otherAge: time.Hour},
		"a younger twin in Auto": {
			own: gold, other: gold, otherMode: "Auto", otherAge: -time.Hour, want: []string{"db"},
		},
	} {
		own := parsed[v1alpha1.VMCluster](t, fmt.Sprintf(`{metadata: {name: own}, spec: {vms: [%s]}}`, c.own))
		other := parsed[v1alpha1.VMCluster](t, fmt.Sprintf(`{metadata: {name: other}, spec: {vms: [%s]}}`, c.other))
		own.CreationTimestamp.Time = time.Unix(1e9, 0)
		other.CreationTimestamp.Time, other.Spec.Mode = time.Unix(1e9, 0).Add(-c.otherAge), v1alpha1.Mode(c.otherMode)
		selected, err := Select(t.Context(), &own, []v1alpha1.VMCluster{own, other}, platforms)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, vm := range selected.Spec.VMs {
			got = append(got, vm.Name)
		}
		if diff := cmp.Diff(c.want, got); diff != "" || checkClaims(selected.Spec.VMs) != nil {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestASelectorThatIsWrongOrTooWideIsRefused(t *testing.T) {
	var many listed
	for i := range MostVMs + 1 {
		many.machines = append(many.machines, platform.Listing{Name: fmt.Sprint("vm-", i)})
	}
	for selector, want := range map[string]fault.Reason{
		`{}`: "TooManyVMs", `{matchExpressions: [{key: a, operator: Like}]}`: fault.InvalidSpec,
	} {
		own := parsed[v1alpha1.VMCluster](t, `{spec: {vms: [{name: all, kubevirt: {selector: `+selector+`}}]}}`)
		_, err := Select(t.Context(), &own, nil, platform.Set{v1alpha1.PlatformKubeVirt: many})
		if fault.ReasonOf(err) != want || !strings.Contains(err.Error(), "spec.vms") {
			t.Errorf("%s gives %v", selector, err)
		}
	}
}

func TestRelativeBoundsFollowTheSizeAtFirstSight(t *testing.T) {
	const halfToTwice = `relative: {cpu: {min: 50%, max: 200%}, memory: {min: 50%, max: 200%}}`
	for spec, want := range map[string]string{
		halfToTwice:                              "4 to 16, 768Mi to 1536Mi",
		halfToTwice + `, cpu: {min: 1, max: 12}`: "4 to 12, 768Mi to 1536Mi",
		halfToTwice + `, cpu: {min: 1, max: 2}`:  "2 to 2, 768Mi to 1536Mi",
		`relative: {cpu: {min: 0%, max: 5%}}`:    "1 to 1, none",
	} {
		vm := WithBounds(parsed[v1alpha1.VM](t, "{"+spec+"}"), resources.Size{CPU: 8000, Memory: 768})
		show := func(bounds *v1alpha1.Bounds) string {
			if bounds == nil {
				return "none"
			}
			return fmt.Sprint(&bounds.Min, " to ", &bounds.Max)
		}
		if got := show(vm.CPU) + ", " + show(vm.Memory); got != want {
			t.Errorf("%s gives %s, want %s", spec, got, want)
		}
	}
}

func TestOnlyTheMaxOfANamedVMTakesAwayWhatItHad(t *testing.T) {
	for selected, want := range map[bool]string{false: "8Gi", true: "16Gi"} {
		vm := parsed[v1alpha1.VM](t, `{memory: {min: 2Gi, max: 8Gi}}`)
		vm.Selected = selected
		if got := WithBounds(vm, resources.Size{CPU: 1000, Memory: 16384}).Memory.Max; got.String() != want {
			t.Errorf("selected is %t, and the max %s; want %s", selected, &got, want)
		}
	}
}
