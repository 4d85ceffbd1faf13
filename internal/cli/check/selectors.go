package check

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy"
)

// mostTried is how many selected VMs without an application have their queries run, at several requests each.
const mostTried = 16

// checkSelectors says what the selectors get, and notes which of those VMs are to be inspected without queries.
func (r *run) checkSelectors(top recorder, declared *v1alpha1.VMCluster) {
	r.untried = sets.New[string]()
	if !policy.Selects(declared) {
		return
	}
	named, served := sets.New[string](), sets.New[string]()
	for _, vm := range declared.Spec.VMs {
		if vm.Target().Selector == nil {
			named.Insert(vm.Name)
		}
	}
	for _, app := range r.cluster.Apps {
		served.Insert(app.Spec.VMs...)
	}
	var selected []string
	for _, vm := range r.cluster.Spec.VMs {
		if !named.Has(vm.Name) {
			selected = append(selected, vm.Name)
		}
	}
	about := top.about("selectors")
	if len(selected) == 0 {
		about.add(Warning, fault.New("NoVMs",
			"no VM matches, or each that does belongs to another entry; check the labels and the namespace"))
		return
	}
	about.ok("they get %s", manifest.Some(selected))
	if plain := slices.DeleteFunc(selected, served.Has); len(plain) > mostTried {
		r.untried.Insert(plain...)
		// A sample from all over the list meets more kinds of VM than its start would.
		for i := range mostTried {
			r.untried.Delete(plain[i*len(plain)/mostTried])
		}
		about.ok("all %d without an application are inspected, and the queries are tried on %d of them",
			len(plain), mostTried)
	}
}

// withBounds works out a VM's relative bounds as the operator has, or would at first sight.
func (r *run) withBounds(ctx context.Context, vm v1alpha1.VM) v1alpha1.VM {
	if !policy.FollowsFirstSize(vm) {
		return vm
	}
	if known := r.remembered.VMs[vm.Name]; known != nil && known.First != nil {
		return policy.WithBounds(vm, *known.First)
	}
	// The inspection that follows reports an error.
	if machines, err := r.Platforms.Of(vm).Inspect(ctx, r.cluster.Namespace, vm); err == nil && len(machines) > 0 {
		return policy.WithBounds(vm, machines[0].Requested)
	}
	return vm
}

// foldUntried leaves one finding for each kind of problem of the untried VMs, and none for what is in order.
func (r *run) foldUntried() {
	type kind struct {
		level  Level
		reason fault.Reason
	}
	names := map[string]string{}
	for name := range r.untried {
		names["VM "+name] = name
	}
	var kept Findings
	first, alike := map[kind]int{}, map[kind]sets.Set[string]{}
	for _, finding := range r.findings {
		name, untried := names[finding.Subject]
		switch k := (kind{finding.Level, finding.Reason}); {
		case !untried:
			kept = append(kept, finding)
		case finding.Level == OK:
		case alike[k] == nil:
			first[k], alike[k] = len(kept), sets.New[string]()
			kept = append(kept, finding)
		case kept[first[k]].Subject != finding.Subject:
			alike[k].Insert(name)
		}
	}
	for k, others := range alike {
		if finding := &kept[first[k]]; len(others) > 0 {
			finding.Alike = sets.List(others)
			finding.Message += fmt.Sprintf(". The same goes for %s", manifest.Some(finding.Alike))
		}
	}
	r.findings = kept
}
