package scaffold

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

func selecting(namespace string, mode v1alpha1.Mode) *v1alpha1.VMCluster {
	return &v1alpha1.VMCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "older"},
		Spec: v1alpha1.VMClusterSpec{Mode: mode, VMs: []v1alpha1.VM{
			{Name: "all", KubeVirt: &v1alpha1.KubeVirtTarget{Selector: &metav1.LabelSelector{}}},
		}},
	}
}

func TestAnEstateGetsOneShortPolicyForEachNamespace(t *testing.T) {
	pool := standin.NewPool("pooled", "web", 2, resources.Size{CPU: 2000, Memory: 2048})
	pool.Status.Replicas = 2
	objects := []client.Object{
		pool, running("pooled", "db", "shop"),
		running("covered", "a", ""), selecting("covered", v1alpha1.ModeRecommend),
	}
	for i := range 300 {
		objects = append(objects, running("large", fmt.Sprint("vm-", i), ""))
	}
	api := clusterOf(t, objects...)
	for selector, want := range map[string][]string{
		"":         {"large selected Recommend []", "pooled selected Recommend []", "pooled web Recommend []"},
		"app=shop": {"pooled selected Recommend [shop]"},
	} {
		parsed, err := labels.Parse(selector)
		must(t, err)
		drafts, err := Estate(t.Context(), api, Options{Name: "all", Selector: parsed})
		must(t, err)
		var text bytes.Buffer
		for _, draft := range drafts {
			must(t, draft.Write(&text))
		}
		written := text.String()
		documents, err := manifest.Read(&text, "")
		must(t, err)
		admitted, rejections, err := manifest.Admit(t.Context(), documents, manifest.Offline)
		must(t, err)
		var got []string
		for _, cluster := range admitted.Clusters {
			for _, vm := range cluster.Spec.VMs {
				var app string
				if vm.KubeVirt.Selector != nil {
					app = vm.KubeVirt.Selector.MatchLabels["app"]
				}
				got = append(got, fmt.Sprintf("%s %s %s [%s]", cluster.Namespace, vm.Name, cluster.Spec.Mode, app))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || len(rejections) > 0 || strings.Count(written, "\n") > 45 {
			t.Errorf("%v\n%s\n%s", rejections, diff, written)
		}
	}
}

func TestAVMLeavesASelectorInModeAutoOnlyByName(t *testing.T) {
	api := clusterOf(t, running("tuned", "a", ""), selecting("tuned", v1alpha1.ModeAuto))
	options := Options{Namespace: "tuned", Name: "new", Selector: labels.Everything()}
	if _, err := New(t.Context(), api, options); err == nil || !strings.Contains(err.Error(), "in mode Auto") {
		t.Errorf("error = %v", err)
	}
	options.VMs = []string{"a"}
	_, err := New(t.Context(), api, options)
	must(t, err)
}
