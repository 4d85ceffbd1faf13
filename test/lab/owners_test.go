package lab

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/cycle/record"
)

// The lab's API server checks changes of owner as OpenShift's does, and the manager has only the chart's rights.
func TestARestoringPolicyGoesWhereOwnersAreEnforced(t *testing.T) {
	t.Parallel()
	binary := builtBinary(t)
	ctx, l := forTest(t, func(ctx context.Context) (*Lab, error) {
		return assemble(func(l *Lab) error {
			l.binary = binary
			return l.startAll(ctx, Options{Set: []string{"allowRestore=true"}})
		})
	})
	index := client.ObjectKey{Namespace: "shop", Name: record.Name("shop")}
	awaitOwners := func(what string, count int) {
		t.Helper()
		check(t, l.Wait(ctx, what, patience, func(ctx context.Context) (bool, error) {
			var configMap corev1.ConfigMap
			err := l.Client.Get(ctx, index, &configMap)
			return err == nil && len(configMap.OwnerReferences) == count, client.IgnoreNotFound(err)
		}))
	}
	kubectl(ctx, t, l, "create", "namespace", "shop")
	kubectl(ctx, t, l, "create", "role", "patcher", "--namespace=shop", "--verb=get,patch", "--resource=configmaps")
	kubectl(ctx, t, l, "create", "rolebinding", "patcher", "--namespace=shop", "--role=patcher", "--user=patcher")
	kubectl(ctx, t, l, "apply", "--namespace=shop", "--filename=config/samples/vmcluster.yaml")
	awaitOwners("a record", 1)

	_, err := l.Kubectl(ctx, "patch", "configmap", index.Name, "--namespace=shop", "--as=patcher", "--type=merge",
		`--patch={"metadata": {"ownerReferences": null}}`)
	if err == nil || !strings.Contains(err.Error(), "cannot set an ownerRef") {
		t.Fatalf("a user who may not delete changed the owners: %v", err)
	}

	patchCluster(ctx, t, l, `{"mode": "Auto", "onDelete": "Restore"}`)
	awaitOwners("the record to be set free", 0)
	kubectl(ctx, t, l, "delete", "vmcluster", "shop", "--namespace=shop", "--timeout=2m")
	awaitOwners("the record to go with its policy", 1)
}
