package scaffold

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/platform/kubevirt"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/resources"
)

func TestManyXenDomainsGiveValidClustersAroundTheirSizes(t *testing.T) {
	scheme := runtime.NewScheme()
	if kinds := runtime.NewSchemeBuilder(kubevirt.AddToScheme, v1alpha1.AddToScheme); kinds.AddToScheme(scheme) != nil {
		t.Fatal("no scheme")
	}
	builder, sizes := fake.NewClientBuilder().WithScheme(scheme), map[string]resources.Size{}
	for i := range int64(200) {
		// The names are the same for longer than an entry's name can be.
		name, size := fmt.Sprint(strings.Repeat("x.", 40), i), resources.Size{CPU: 10 + 170*i, Memory: 64 + 333*i}
		sizes[name] = size
		builder.WithObjects(&v1alpha1.XenDomain{
			ObjectMeta: metav1.ObjectMeta{Namespace: "1", Name: name},
			Status: v1alpha1.XenDomainStatus{
				State: v1alpha1.XenDomainRunning, Size: protocol.Quantities(size),
				Ceiling: protocol.Quantities(size.Plus(resources.Size{CPU: 500})),
			},
		})
	}
	draft, err := New(t.Context(), builder.Build(), Options{Namespace: "1", Name: "1", Selector: labels.Everything()})
	var text bytes.Buffer
	if err != nil || draft.Write(&text) != nil {
		t.Fatal(err)
	}
	documents, err := manifest.Read(&text, "")
	if err != nil {
		t.Fatal(err)
	}
	objects, rejections, err := manifest.Admit(t.Context(), documents, manifest.Offline)
	if err != nil || len(rejections) > 0 || len(objects.Clusters) != 2 {
		t.Fatalf("%d clusters, %v, %v", len(objects.Clusters), rejections, err)
	}
	for _, cluster := range objects.Clusters {
		for _, vm := range cluster.Spec.VMs {
			size := sizes[vm.Xen.Domain]
			span := resources.Span{
				Floor:   protocol.Size(&v1alpha1.Size{CPU: vm.CPU.Min, Memory: vm.Memory.Min}),
				Ceiling: protocol.Size(&v1alpha1.Size{CPU: vm.CPU.Max, Memory: vm.Memory.Max}),
			}
			if !span.Holds(size) || span.Ceiling.Memory != size.Memory || span.Floor.CPU*4 < size.CPU {
				t.Errorf("a domain of %v is bounded by %v", size, span)
			}
			delete(sizes, vm.Xen.Domain)
		}
	}
	if len(sizes) > 0 {
		t.Errorf("%d domains were left out", len(sizes))
	}
}
