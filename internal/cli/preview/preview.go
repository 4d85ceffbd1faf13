// Package preview lets the operator's own code edit ConfigMaps in memory, to show what it would write.
package preview

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Client is enough of a client.Client for an application.Session. Its zero value starts with no ConfigMap.
type Client struct {
	// Client is nil, so that no other method can reach a cluster.
	client.Client

	// Base, if set, supplies what has not been written.
	Base client.Reader

	written sync.Map
}

// Get implements client.Client.
func (c *Client) Get(
	ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption,
) error {
	if into, isConfigMap := object.(*corev1.ConfigMap); isConfigMap {
		if written, found := c.written.Load(key); found {
			written.(*corev1.ConfigMap).DeepCopyInto(into)
			return nil
		}
	}
	if c.Base == nil {
		return apierrors.NewNotFound(corev1.Resource("configmaps"), key.Name)
	}
	return c.Base.Get(ctx, key, object, options...)
}

// Create implements client.Client.
func (c *Client) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	c.written.Store(client.ObjectKeyFromObject(object), object.DeepCopyObject())
	return nil
}

// Patch implements client.Client. The object must be the whole result.
func (c *Client) Patch(ctx context.Context, object client.Object, _ client.Patch, _ ...client.PatchOption) error {
	return c.Create(ctx, object)
}

// Text returns what a ConfigMap's key holds after the writes so far. A ConfigMap that is missing holds nothing.
func (c *Client) Text(ctx context.Context, configMap client.ObjectKey, key string) (string, error) {
	var found corev1.ConfigMap
	err := c.Get(ctx, configMap, &found)
	return found.Data[key], client.IgnoreNotFound(err)
}
