package record

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
)

const day = 24 * time.Hour

var (
	now  = time.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC)
	shop = client.ObjectKey{Namespace: "ns", Name: "shop"}
)

// newCluster takes the names of VMs, and applications such as "shop: web db; threads". Parameters follow the
// semicolon, and are on the first VM.
func newCluster(vms string, apps ...string) *policy.Cluster {
	meta := metav1.ObjectMeta{Namespace: shop.Namespace, Name: shop.Name, UID: "first", Generation: 1}
	cluster := &policy.Cluster{VMCluster: &v1alpha1.VMCluster{ObjectMeta: meta}}
	for name := range strings.FieldsSeq(vms) {
		cluster.Spec.VMs = append(cluster.Spec.VMs, v1alpha1.VM{Name: name})
	}
	for _, text := range apps {
		name, rest, _ := strings.Cut(text, ":")
		on, parameters, _ := strings.Cut(rest, ";")
		app := policy.App{AppTuning: &v1alpha1.AppTuning{ObjectMeta: metav1.ObjectMeta{Name: name, Generation: 1}}}
		app.Spec.VMs = strings.Fields(on)
		for name := range strings.FieldsSeq(parameters) {
			var p parameter.Parameter
			p.Name, p.VM = name, app.Spec.VMs[0]
			app.Parameters = append(app.Parameters, p)
		}
		cluster.Apps = append(cluster.Apps, app)
	}
	return cluster
}

func newClient() client.WithWatch { return fake.NewClientBuilder().Build() }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve does what each reconcile does before it starts passes.
func serve(ctx context.Context, c client.Client, cluster *policy.Cluster) (*Store, error) {
	store, err := Open(ctx, c, cluster)
	if err != nil || store.Holds(cluster.Groups()) {
		return store, err
	}
	return store, store.Regroup(ctx, cluster.Groups())
}

func mustServe(t *testing.T, c client.Client, cluster *policy.Cluster) *Store {
	t.Helper()
	store, err := serve(t.Context(), c, cluster)
	check(t, err)
	return store
}

func groupOf(cluster *policy.Cluster, vm string) policy.Members {
	groups := cluster.Groups()
	i := slices.IndexFunc(groups, func(g policy.Group) bool { return slices.Contains(g.Members().VMs, vm) })
	return groups[i].Members()
}

// load gives the record of a VM's group.
func load(t *testing.T, c client.Client, cluster *policy.Cluster, vm string) *Stored {
	t.Helper()
	stored, err := mustServe(t, c, cluster).Load(t.Context(), groupOf(cluster, vm).ID())
	check(t, err)
	return stored
}

func readAll(t *testing.T, c client.Reader) *Record {
	t.Helper()
	whole, err := Read(t.Context(), c, shop)
	check(t, err)
	return whole
}

func configMap(name string, data []byte) *corev1.ConfigMap {
	labels := map[string]string{v1alpha1.StateLabel: "true"}
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: shop.Namespace, Name: name, Labels: labels},
		BinaryData: map[string][]byte{dataKey: data},
	}
}

// contents has what each ConfigMap holds, by name.
func contents(t *testing.T, c client.Reader) map[string]string {
	t.Helper()
	var list corev1.ConfigMapList
	check(t, c.List(t.Context(), &list))
	all := map[string]string{}
	for _, item := range list.Items {
		reader, err := gzip.NewReader(bytes.NewReader(item.BinaryData[dataKey]))
		check(t, err)
		plain, err := io.ReadAll(reader)
		check(t, err)
		all[item.Name] = string(plain)
	}
	return all
}

// gzipped knows none of the limits of compress.
func gzipped[T string | []byte](t testing.TB, plain T) []byte {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(plain))
	check(t, errors.Join(err, writer.Close()))
	return packed.Bytes()
}

// sample reads a file of testdata. Each was stored by an operator, so never edit one: add a format and a migration.
func sample(t testing.TB, name string) []byte {
	t.Helper()
	plain, err := os.ReadFile("testdata/" + name + ".json")
	check(t, err)
	return plain
}

// leaves flattens JSON into its values by path.
func leaves(path string, document json.RawMessage) map[string]string {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	if json.Unmarshal(document, &fields) != nil && json.Unmarshal(document, &items) != nil {
		return map[string]string{path: string(document)}
	}
	found := map[string]string{}
	for i, item := range items {
		maps.Copy(found, leaves(fmt.Sprint(path, "/", i), item))
	}
	for name, field := range fields {
		maps.Copy(found, leaves(path+"/"+name, field))
	}
	return found
}

func leavesOf(t *testing.T, r *Record) map[string]string {
	t.Helper()
	plain, err := marshal(content{record: r})
	check(t, err)
	return leaves("", plain)
}

var errCrashed = errors.New("the operator has crashed")

// crashing lets some writes through, and fails all that follow.
func crashing(c client.WithWatch, writes int) client.Client {
	unlessCrashed := func(write func() error) error {
		if writes == 0 {
			return errCrashed
		}
		writes--
		return write()
	}
	return interceptor.NewClient(c, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.CreateOption) error {
			return unlessCrashed(func() error { return c.Create(ctx, o) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.UpdateOption) error {
			return unlessCrashed(func() error { return c.Update(ctx, o) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.DeleteOption) error {
			return unlessCrashed(func() error { return c.Delete(ctx, o) })
		},
	})
}

// afterEachCrash serves a policy on fresh state, with a crash at the first write, then at the second, and so on.
// It returns the number of writes.
func afterEachCrash(
	t *testing.T, fresh func() client.WithWatch, cluster *policy.Cluster, then func(client.Client),
) int {
	t.Helper()
	for writes := 0; ; writes++ {
		c := fresh()
		_, err := serve(t.Context(), crashing(c, writes), cluster)
		if !errors.Is(err, errCrashed) {
			check(t, err)
			return writes
		}
		then(c)
		if t.Failed() {
			t.Fatalf("that was after %d writes", writes)
		}
	}
}
