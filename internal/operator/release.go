package operator

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/controllers"
)

// Release removes the finalizers that only a running manager would remove, so that no deletion waits for one.
func Release(ctx context.Context, cluster *rest.Config, namespaces []string) error {
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	api, err := client.New(unthrottled(cluster), client.Options{Scheme: scheme, FieldOwner: v1alpha1.FieldManager})
	if err != nil {
		return err
	}
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		if err := retry.RetryOnConflict(
			retry.DefaultBackoff, func() error { return controllers.RemoveFinalizers(ctx, api, namespace) },
		); err != nil {
			return err
		}
	}
	return nil
}
