package record

import (
	"slices"
	"testing"
)

func TestFormat2OpensWhole(t *testing.T) {
	cluster := newCluster("cache db orders search web",
		"cache: cache", "orders: orders", "search: search", "storefront: web db")
	// Each group's sample is named after its first VM.
	operations := map[string][]Kind{"cache": {Resize}, "db": {Restart}, "orders": {SetParameter, Resize}, "search": nil}
	c := holding(t, sample(t, "v2-index"))
	for vm := range operations {
		name := GroupName(shop.Name, groupOf(cluster, vm).ID())
		check(t, c.Create(t.Context(), configMap(name, gzipped(t, sample(t, "v2-"+vm)))))
	}
	checkKept := func(name string, found content) {
		again, err := marshal(found)
		check(t, err)
		kept := leaves("", again)
		for path, value := range leaves("", sample(t, name)) {
			if kept[path] != value {
				t.Errorf("%s: %s was %s, and is %q", name, path, value, kept[path])
			}
		}
	}

	_, index, err := read(t.Context(), c, shop.Namespace, Name(shop.Name), maxIndex)
	check(t, err)
	checkKept("v2-index", index)
	if store, err := Open(t.Context(), c, cluster); err != nil || !store.Holds(cluster.Groups()) {
		t.Fatalf("the index does not have the policy's groups (%v)", err)
	}
	for vm, want := range operations {
		stored := load(t, c, cluster, vm)
		checkKept("v2-"+vm, content{record: stored.Record})
		if !slices.EqualFunc(stored.Operations, want, func(op *Operation, kind Kind) bool { return op.Kind == kind }) {
			t.Errorf("%s has %d operations, want %v", vm, len(stored.Operations), want)
		}
	}
}
