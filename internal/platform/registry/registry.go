// Package registry is where the platforms are registered.
package registry

import (
	"context"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/kubevirt"
	"cotuner.io/cotuner/internal/platform/xen"
)

// Access is what a platform may reach the API server with.
type Access struct {
	Config *rest.Config
	// Namespaces confines it. Empty means all.
	Namespaces []string
	// Client may read from a cache, and Fresh does not.
	Client client.Client
	Fresh  client.Reader
}

// New returns every platform. Their caches last as long as ctx.
func New(ctx context.Context, access Access) (platform.Set, error) {
	kubeVirt, err := kubevirt.New(ctx, access.Config, access.Namespaces)
	if err != nil {
		return nil, err
	}
	return platform.Set{
		v1alpha1.PlatformKubeVirt: kubeVirt,
		v1alpha1.PlatformXen:      xen.New(access.Client, access.Fresh),
	}, nil
}
