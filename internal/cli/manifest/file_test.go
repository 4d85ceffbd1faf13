package manifest

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"cotuner.io/cotuner/api/v1alpha1"
)

const (
	cluster = "apiVersion: cotuner.io/v1alpha1\nkind: VMCluster\nmetadata: {name: shop}\nspec:\n" +
		"  vms: [{name: web, xen: {domain: web}}]\n"
	asJSON = `{"apiVersion": "cotuner.io/v1alpha1", "kind": "VMCluster", "metadata": {"name": "shop"}, ` +
		`"spec": {"vms": [{"name": "web", "xen": {"domain": "web"}}]}}`
)

func admit(t *testing.T, file string) (Objects, error) {
	t.Helper()
	documents, err := Read(strings.NewReader(file), "here")
	if err != nil {
		return Objects{}, err
	}
	objects, rejections, err := Admit(t.Context(), documents, Offline)
	if len(rejections) > 0 {
		return objects, rejections[0]
	}
	return objects, err
}

func TestFilesAsTheyAreSavedGetTheDefaults(t *testing.T) {
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cluster)
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]string{
		"plain":      cluster,
		"Windows":    "\ufeff" + strings.ReplaceAll("---\n"+cluster+"---\n# the end\n", "\n", "\r\n"),
		"PowerShell": powerShell,
		"among others": "apiVersion: operator.victoriametrics.com/v1beta1\n" +
			"kind: VMCluster\nmetadata: {name: a}\n---\n" + cluster,
		"old Mac":            strings.ReplaceAll("kind: Namespace\n---\n"+cluster, "\n", "\r"),
		"JSON":               "\ufeff" + asJSON,
		"a list":             `{"apiVersion": "v1", "kind": "List", "items": [` + asJSON + `]}`,
		"others repeat keys": "kind: Namespace\na: 1\na: 2\n---\n" + cluster,
		"with status":        cluster + "  budget:\nstatus: {intervals: 3}\n",
	} {
		objects, err := admit(t, file)
		if err != nil || len(objects.Clusters) != 1 {
			t.Errorf("%s: %+v, %v", name, objects, err)
			continue
		}
		got := objects.Clusters[0]
		defaulted := got.Spec.Mode == v1alpha1.ModeRecommend && got.Spec.Interval.Duration == 90*time.Second
		if got.Namespace != "here" || !defaulted {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestBadFilesAreRefusedWithTheirCause(t *testing.T) {
	for file, want := range map[string]string{
		cluster + "---\nspec:\n\tvms: []\n": "document 2",
		cluster + cluster:                   "line 6: apiVersion is already set on line 1; put a line ---",
		strings.Replace(asJSON, `"vms"`, `"mode": 1, "mode": 2, "vms"`, 1): "mode is already set",
		"just words": "needs apiVersion and kind",
		strings.Replace(cluster, "VMCluster", "VmCluster", 1): "there is no kind VmCluster",
		strings.Replace(cluster, "v1alpha1", "v1", 1):         "write apiVersion: cotuner.io/v1alpha1",
		strings.Replace(cluster, "shop", "Shop", 1):           "metadata.name",
		cluster + "  interval: 90\n":                          "spec.interval: give it a unit",
		cluster + "  settle: 5m\n":                            "settle must be at least 500ms shorter",
		cluster + strings.Repeat("# a comment\n", 3<<20):      "larger than 32 MiB",
	} {
		if _, err := admit(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

func FuzzAdmit(f *testing.F) {
	f.Add(cluster)
	f.Add(asJSON)
	f.Fuzz(func(t *testing.T, file string) {
		objects, _ := admit(t, file)
		for _, p := range objects.Policies() {
			if resolved, problem := p.Resolve(); (resolved == nil) == (problem == nil) {
				t.Errorf("resolved to %v and %v", resolved, problem)
			}
		}
	})
}
