package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
)

func shop() *v1alpha1.VMCluster {
	return &v1alpha1.VMCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "shop", UID: "first"}}
}

func mustLoad(t *testing.T, c client.Client, cluster *v1alpha1.VMCluster) *Stored {
	t.Helper()
	stored, err := Load(t.Context(), c, cluster)
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func packed(t testing.TB, plain []byte) []byte {
	t.Helper()
	data, err := compress(plain)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestOnlyAChangeIsWrittenAndOnlyOverWhatWasRead(t *testing.T) {
	c := fake.NewClientBuilder().Build()
	leader, deposed := mustLoad(t, c, shop()), mustLoad(t, c, shop())
	leader.Intervals = 7
	if err := leader.Save(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := deposed.Save(t.Context()); err != nil {
		t.Errorf("an unchanged record was written: %v", err)
	}
	deposed.Intervals = 1
	if err := deposed.Save(t.Context()); !apierrors.IsConflict(err) {
		t.Errorf("a stale write gave %v", err)
	}
	if got := mustLoad(t, c, shop()).Intervals; got != 7 {
		t.Errorf("got %d intervals", got)
	}
}

func TestARestoredClusterKeepsWhatWasLearnt(t *testing.T) {
	c, cluster := fake.NewClientBuilder().Build(), shop()
	stored := mustLoad(t, c, cluster)
	stored.Intervals, stored.Revision = 7, "1"
	if err := stored.Save(t.Context()); err != nil {
		t.Fatal(err)
	}
	cluster.UID = "second"
	if stored = mustLoad(t, c, cluster); stored.Intervals != 7 || stored.Revision != "" || !metav1.IsControlledBy(stored.configMap, cluster) {
		t.Errorf("got %+v owned by %v", stored.Record, stored.configMap.OwnerReferences)
	}
}

func TestARecordOutlivesAForegroundDeletionThatRestores(t *testing.T) {
	c, cluster := fake.NewClientBuilder().Build(), shop()
	mustLoad(t, c, cluster)
	cluster.Finalizers = []string{v1alpha1.RestoreFinalizer}
	if owners := mustLoad(t, c, cluster).configMap.OwnerReferences; len(owners) > 0 {
		t.Errorf("the garbage collector would take it first: %v", owners)
	}
	if err := Own(t.Context(), c, cluster); err != nil {
		t.Fatal(err)
	}
	if stored, err := read(t.Context(), c, client.ObjectKeyFromObject(cluster)); err != nil || !metav1.IsControlledBy(stored.configMap, cluster) {
		t.Errorf("it would be left behind: %v, %v", stored.configMap.OwnerReferences, err)
	}
}

func TestAnUnreadableRecordIsReportedAndKept(t *testing.T) {
	whole := packed(t, []byte(`{"version":1,"record":{}}`))
	for name, c := range map[string]struct {
		label, reason string
		data          []byte
	}{
		"someone else's": {"", "StateNameTaken", whole},
		"cut short":      {"true", "StateCorrupt", whole[:len(whole)-4]},
		"not gzip":       {"true", "StateCorrupt", []byte("text")},
		"no version":     {"true", "StateCorrupt", packed(t, []byte(`{}`))},
		"too large":      {"true", "StateCorrupt", packed(t, make([]byte, maxExpanded+1))},
		"newer":          {"true", "StateTooNew", packed(t, []byte(`{"version":99,"record":"anything"}`))},
	} {
		configMap := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: Name("shop"), Labels: map[string]string{v1alpha1.StateLabel: c.label}},
			BinaryData: map[string][]byte{dataKey: c.data},
		}
		api := fake.NewClientBuilder().WithObjects(configMap).Build()
		_, err := Load(t.Context(), api, shop())
		if problem, known := errors.AsType[*fault.Fault](err); !known || string(problem.Reason) != c.reason {
			t.Errorf("%s: got %#v, want %s", name, err, c.reason)
		}
		if err := api.Get(t.Context(), client.ObjectKeyFromObject(configMap), configMap); err != nil || !bytes.Equal(configMap.BinaryData[dataKey], c.data) {
			t.Errorf("%s: the record was touched (%v)", name, err)
		}
	}
}

// leaves flattens JSON into its values by path.
func leaves(path string, document json.RawMessage, into map[string]string) map[string]string {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	if json.Unmarshal(document, &fields) != nil && json.Unmarshal(document, &items) != nil {
		into[path] = string(document)
	}
	for i, item := range items {
		leaves(fmt.Sprint(path, "/", i), item, into)
	}
	for name, field := range fields {
		leaves(path+"/"+name, field, into)
	}
	return into
}

// Each file in testdata was stored by a release. Never edit one: add a format version and a migration.
func TestStoredRecordsOpenWhole(t *testing.T) {
	files, _ := filepath.Glob("testdata/v*.json")
	if len(files) == 0 {
		t.Fatal("testdata has no records")
	}
	for _, file := range files {
		stored, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		record, err := unmarshal(stored)
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		again, err := marshal(record)
		if err != nil {
			t.Fatal(err)
		}
		kept := leaves("", again, map[string]string{})
		for path, value := range leaves("", stored, map[string]string{}) {
			if diff := cmp.Diff(value, kept[path]); diff != "" {
				t.Errorf("%s lost %s: %s", file, path, diff)
			}
		}
	}
}

func FuzzARecordThatOpensCanBeSaved(f *testing.F) {
	f.Add([]byte(`{"version":1,"record":{"vms":{"a":{"hold":{"failures":1}}},"step":{}}}`))
	f.Add([]byte(`{"version":1,"record":{"apps":{"a":null}}}`))
	f.Fuzz(func(t *testing.T, plain []byte) {
		record, err := unmarshal(plain)
		if err != nil {
			return
		}
		if again, err := marshal(record); err != nil {
			t.Error(err)
		} else if _, err := unmarshal(again); err != nil {
			t.Error(err)
		}
	})
}
