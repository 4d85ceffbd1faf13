package record

import (
	"bytes"
	"context"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
)

func get(t *testing.T, c client.Reader, name string) *corev1.ConfigMap {
	t.Helper()
	found := new(corev1.ConfigMap)
	check(t, c.Get(t.Context(), client.ObjectKey{Namespace: shop.Namespace, Name: name}, found))
	return found
}

func TestOnlyAChangeIsWrittenAndOnlyOverWhatWasRead(t *testing.T) {
	c, cluster := newClient(), newCluster("web")
	leader, deposed := load(t, c, cluster, "web"), load(t, c, cluster, "web")
	leader.Intervals = 7
	check(t, leader.Save(t.Context()))
	if err := deposed.Save(t.Context()); err != nil {
		t.Errorf("an unchanged record was written: %v", err)
	}
	deposed.Intervals = 1
	if err := deposed.Save(t.Context()); !apierrors.IsConflict(err) {
		t.Errorf("a stale write gave %v", err)
	}
	if got := load(t, crashing(c, 0), cluster, "web").Intervals; got != 7 {
		t.Errorf("got %d intervals", got)
	}
}

func TestARestoredClusterKeepsWhatWasLearntAndCountsAsEdited(t *testing.T) {
	c, cluster := newClient(), newCluster("web")
	stored := load(t, c, cluster, "web")
	stored.Intervals = 7
	check(t, stored.Save(t.Context()))
	before := cluster.Groups()[0].Revision()

	cluster.UID = "second"
	if got := load(t, c, cluster, "web").Intervals; got != 7 {
		t.Errorf("got %d intervals", got)
	}
	if index := get(t, c, Name(shop.Name)); !metav1.IsControlledBy(index, cluster) {
		t.Errorf("the index is owned by %v", index.OwnerReferences)
	}
	if cluster.Groups()[0].Revision() == before {
		t.Error("decisions from before the backup would go on")
	}
}

func TestTheStateOutlivesAForegroundDeletionThatRestores(t *testing.T) {
	c, cluster := newClient(), newCluster("web")
	mustServe(t, c, cluster)
	cluster.Finalizers = []string{v1alpha1.RestoreFinalizer}
	mustServe(t, c, cluster)
	if owners := get(t, c, Name(shop.Name)).OwnerReferences; len(owners) > 0 {
		t.Errorf("the garbage collector would take it first: %v", owners)
	}
	check(t, Own(t.Context(), c, cluster.VMCluster))
	if index := get(t, c, Name(shop.Name)); !metav1.IsControlledBy(index, cluster) {
		t.Errorf("it would be left behind: %v", index.OwnerReferences)
	}
}

func TestRecordsOutliveTheirIndexAndAreOwnedByTheNext(t *testing.T) {
	c, cluster := newClient(), newCluster("web")
	stored := load(t, c, cluster, "web")
	stored.Intervals, stored.Savings.CoreHours = 7, 3
	check(t, stored.Save(t.Context()))
	check(t, c.Delete(t.Context(), get(t, c, Name(shop.Name))))

	c = withUID(c, "next")
	if stored = load(t, c, cluster, "web"); stored.Intervals != 7 || readAll(t, c).Savings.CoreHours != 3 {
		t.Errorf("got %+v", stored.Record)
	}
	if owners := get(t, c, stored.file.Name).OwnerReferences; len(owners) != 1 || owners[0].UID != "next" {
		t.Errorf("the garbage collector would take it: %v", owners)
	}
}

func withUID(c client.WithWatch, uid types.UID) client.WithWatch {
	return interceptor.NewClient(c, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.CreateOption) error {
			o.SetUID(uid)
			return c.Create(ctx, o)
		},
	})
}

func TestALostRecordCostsOnlyItsGroupsLearning(t *testing.T) {
	cluster := newCluster("a b")
	c := planted(t, cluster)
	check(t, c.Delete(t.Context(), load(t, c, cluster, "a").file.ConfigMap))
	if whole := readAll(t, c); whole.VMs["a"] != nil || whole.VMs["b"] == nil {
		t.Errorf("read %v", whole.VMs)
	}
	if stored := load(t, c, cluster, "a"); len(stored.VMs) > 0 || !stored.file.exists() {
		t.Errorf("got %v in version %q", stored.VMs, stored.file.ResourceVersion)
	}
	check(t, c.Delete(t.Context(), load(t, c, cluster, "a").file.ConfigMap))
	if joined := load(t, c, newCluster("a b", "app: a b"), "a"); joined.VMs["b"] == nil {
		t.Errorf("joined, it has %v", joined.VMs)
	}
}

func TestARecordThatIsDeletedDuringAPassIsStoredAgain(t *testing.T) {
	c, cluster := newClient(), newCluster("web")
	stored := load(t, c, cluster, "web")
	check(t, c.Delete(t.Context(), get(t, c, stored.file.Name)))
	stored.Intervals = 7
	check(t, stored.Save(t.Context()))
	if got := readAll(t, c).Intervals; got != 7 {
		t.Errorf("got %d intervals", got)
	}
}

func TestWhatCannotBeReadIsReportedAndKept(t *testing.T) {
	const corrupt = "StateCorrupt"
	whole := gzipped(t, `{"version":2,"record":{}}`)
	cases := map[string]struct {
		reason fault.Reason
		data   []byte
	}{
		"someone else's": {"StateNameTaken", whole},
		"newer":          {"StateTooNew", gzipped(t, `{"version":99,"record":"anything","index":7}`)},
		"empty":          {corrupt, nil},
		"cut short":      {corrupt, whole[:len(whole)-4]},
		"not gzip":       {corrupt, []byte("text")},
		"no version":     {corrupt, gzipped(t, `{"record":{}}`)},
		"a null VM":      {corrupt, gzipped(t, `{"version":2,"record":{"vms":{"web":null}}}`)},
		"a wrong type":   {corrupt, gzipped(t, `{"version":1,"record":{"step":7}}`)},
		"too large":      {corrupt, gzipped(t, `{"version":2,"record":{}}`+strings.Repeat(" ", maxIndex))},
	}
	cluster := newCluster("web")
	id := groupOf(cluster, "web").ID()
	for name, want := range cases {
		for _, file := range []string{Name(shop.Name), GroupName(shop.Name, id)} {
			c, bad := newClient(), configMap(file, want.data)
			if want.reason == "StateNameTaken" {
				bad.Labels = nil
			}
			check(t, c.Create(t.Context(), bad))
			store, err := serve(t.Context(), c, cluster)
			if err == nil {
				_, err = store.Load(t.Context(), id)
			}
			_, readErr := Read(t.Context(), c, shop)
			if fault.ReasonOf(err) != want.reason || fault.ReasonOf(readErr) != want.reason {
				t.Errorf("%s in %s: got %v and %v, want %s", name, file, err, readErr, want.reason)
			}
			if !bytes.Equal(get(t, c, file).BinaryData[dataKey], want.data) {
				t.Errorf("%s in %s was touched", name, file)
			}
		}
	}
}

func TestAnUnreadableRecordStopsNoOtherGroupAndIsNotDealtOut(t *testing.T) {
	cluster := newCluster("a b c")
	c := planted(t, cluster)
	bad := get(t, c, load(t, c, cluster, "a").file.Name)
	bad.BinaryData[dataKey] = gzipped(t, "{")
	check(t, c.Update(t.Context(), bad))
	before := contents(t, c)

	store, err := serve(t.Context(), c, newCluster("a b c", "app: a b"))
	if fault.ReasonOf(err) != "StateCorrupt" || !maps.Equal(contents(t, c), before) {
		t.Fatalf("got %v", err)
	}
	id := groupOf(cluster, "c").ID()
	if stored, err := store.Load(t.Context(), id); err != nil || !store.Has(id) || stored.VMs["c"] == nil {
		t.Errorf("another group gave %v", err)
	}
}

func TestTheLongestClusterNameGivesValidNames(t *testing.T) {
	cluster := strings.Repeat("a", 200)
	name := pastName(GroupName(cluster, groupOf(newCluster("web"), "web").ID()))
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		t.Error(problems)
	}
}

func FuzzWhatOpensCanBeMigratedRegroupedAndOpenedAgain(f *testing.F) {
	for name := range format1Policies {
		f.Add(sample(f, name))
	}
	f.Add([]byte(`{"version":1,"record":{"vms":{"db":{}},"step":{"replicas":{"db":{}},"requests":{"db":{}}}}}`))
	f.Add([]byte(`{"version":1,"record":{"apps":{"shop":null}}}`))
	f.Add(sample(f, "v2-db"))
	f.Add(sample(f, "v2-orders"))
	f.Add([]byte(`{"version":2,"record":{"operations":[{}],"history":[null],"past":{"vms":{"db":null}}}}`))
	cluster := newCluster("orders shop-db shop-web db web", "orders: orders; bufferPool", "shop: shop-web shop-db")
	f.Fuzz(func(t *testing.T, plain []byte) {
		found, err := unmarshal(plain, maxGroup)
		if err != nil || found.index != nil {
			return
		}
		if found.format1 != nil {
			found.record = found.format1.migrate(cluster)
		}
		var parts []*Record
		for _, group := range cluster.Groups() {
			parts = append(parts, found.record.Part(group.Members()))
		}
		whole := Join(parts...)
		whole.Past.Forget(day)
		again, err := marshal(content{record: whole})
		check(t, err)
		_, err = unmarshal(again, maxIndex)
		check(t, err)
	})
}
