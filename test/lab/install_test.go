package lab

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/test/standin"
)

func emptyCluster(t *testing.T) (context.Context, *Lab) {
	t.Helper()
	return forTest(t, func(context.Context) (*Lab, error) {
		return assemble(func(l *Lab) error { return l.startControlPlane(standin.CRDs) })
	})
}

func TestChartOnARealAPIServer(t *testing.T) {
	ctx, l := emptyCluster(t)
	for _, name := range []string{Namespace, "shop", "other"} {
		check(t, l.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
		}}))
	}
	check(t, l.InstallChart(ctx, "prometheus.secrets={token}", "nodeSelector.pool=system", "podLabels.team=a"))
	checkManagerPod(ctx, t, l)
	for _, namespace := range []string{"shop", "other", ""} {
		checkAccess(ctx, t, l, true, "list", "cotuner.io", "vmclusters", namespace)
	}
	checkAccess(ctx, t, l, true, "update", "coordination.k8s.io", "leases", Namespace)
	checkAccess(ctx, t, l, false, "update", "coordination.k8s.io", "leases", "kube-system")
	checkSharedLease(ctx, t, l)
	checkAccess(ctx, t, l, false, "list", "", "secrets", "shop")
	checkAccess(ctx, t, l, false, "delete", "kubevirt.io", "virtualmachines", "shop")

	check(t, l.InstallChart(ctx, "namespaces={shop}"))
	checkAccess(ctx, t, l, true, "list", "cotuner.io", "vmclusters", "shop")
	checkAccess(ctx, t, l, true, "patch", "kubevirt.io", "virtualmachines", "shop")
	checkAccess(ctx, t, l, true, "list", "", "nodes", "")
	for _, resource := range []string{"secrets", "configmaps"} {
		checkAccess(ctx, t, l, true, "get", "", resource, "shop")
		checkAccess(ctx, t, l, false, "get", "", resource, "other")
	}
	checkAccess(ctx, t, l, false, "patch", "kubevirt.io", "virtualmachines", "other")
	checkAccess(ctx, t, l, true, "watch", "policy", "poddisruptionbudgets", "shop")
	checkAccess(ctx, t, l, false, "list", "policy", "poddisruptionbudgets", "other")
	checkSharedLease(ctx, t, l)
	checkRoleHoldsOnlyNamespacedKinds(ctx, t, l)
	checkOnlyTheManagerWritesRecords(ctx, t, l, "shop")

	_, err := l.Kubectl(ctx, "apply", "--kustomize=config/samples")
	check(t, err)
	_, err = l.Helm(ctx, "uninstall", Release, "--namespace", Namespace)
	check(t, err)
	kept, err := l.Kubectl(ctx, "get", "cotuner", "--namespace=shop", "--output=name")
	if got := strings.Fields(must(t, kept, err)); len(got) != 2 {
		t.Errorf("an uninstall left %v, want both samples", got)
	}
	check(t, l.InstallChart(ctx))
}

func TestKustomizeOnARealAPIServer(t *testing.T) {
	ctx, l := emptyCluster(t)
	_, err := l.Kubectl(ctx, "apply", "--kustomize=config/default")
	check(t, err)
	checkManagerPod(ctx, t, l)
	checkAccess(ctx, t, l, true, "list", "cotuner.io", "vmclusters", "")
	checkAccess(ctx, t, l, true, "update", "coordination.k8s.io", "leases", Namespace)
	checkSharedLease(ctx, t, l)
	checkOnlyTheManagerWritesRecords(ctx, t, l, Namespace)
}

// checkSharedLease has the manager's own account create the Lease of the disruption limits, and write to it again.
func checkSharedLease(ctx context.Context, t *testing.T, l *Lab) {
	t.Helper()
	checkAccess(ctx, t, l, false, "create", "coordination.k8s.io", "leases", "kube-system")
	gate := disruption.New(disruption.Options{Client: managerClient(ctx, t, l), Clock: clock.RealClock{}})
	for _, namespace := range []string{"shop", "other"} {
		check(t, gate.Pause(ctx, namespace, time.Now().Add(time.Hour), "a restart failed"))
	}
}

func managerClient(ctx context.Context, t *testing.T, l *Lab) client.Client {
	t.Helper()
	path, err := l.WriteKubeconfig(ctx, Namespace, "cotuner-manager", l.Config.Host)
	config, err := clientcmd.BuildConfigFromFlags("", must(t, path, err))
	manager, err := client.New(must(t, config, err), client.Options{})
	return must(t, manager, err)
}

// checkManagerPod has the pod admitted at the restricted level, and found by the metrics Service.
func checkManagerPod(ctx context.Context, t *testing.T, l *Lab) {
	t.Helper()
	var deployment appsv1.Deployment
	check(t, l.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: "cotuner-manager"}, &deployment))
	pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	pod.Namespace, pod.Name = Namespace, "manager"
	check(t, l.Client.Create(ctx, pod.DeepCopy(), client.DryRunAll))
	pod.Spec.SecurityContext = nil
	if err := l.Client.Create(ctx, pod.DeepCopy(), client.DryRunAll); !apierrors.IsForbidden(err) {
		t.Errorf("the restricted level is not enforced: a lax pod gave %v", err)
	}

	var service corev1.Service
	check(t, l.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: "cotuner-metrics"}, &service))
	if len(service.Spec.Selector) == 0 || !labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
		t.Errorf("the selector %v misses the pod's labels %v", service.Spec.Selector, pod.Labels)
	}
}

// checkAccess asks with the manager's own token. It polls, as the authorizer learns of roles by a watch.
func checkAccess(ctx context.Context, t *testing.T, l *Lab, want bool, verb, group, resource, namespace string) {
	t.Helper()
	manager := managerClient(ctx, t, l)
	attributes := authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource, Namespace: namespace}
	err := l.Wait(ctx, "access", time.Minute, func(ctx context.Context) (bool, error) {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &attributes}}
		err := manager.Create(ctx, review)
		return review.Status.Allowed == want, err
	})
	if err != nil {
		t.Fatalf("%s %s in %q: want allowed = %t: %v", verb, resource, namespace, want, err)
	}
}

// A Role grants nothing on a cluster-scoped kind, so a new one must join the chart's list of them.
func checkRoleHoldsOnlyNamespacedKinds(ctx context.Context, t *testing.T, l *Lab) {
	t.Helper()
	names, err := l.Kubectl(ctx, "api-resources", "--namespaced=false", "--output=name")
	clusterScoped := strings.Fields(must(t, names, err))
	var role rbacv1.Role
	check(t, l.Client.Get(ctx, client.ObjectKey{Namespace: "shop", Name: "cotuner-manager"}, &role))
	for _, rule := range role.Rules {
		resource, _, _ := strings.Cut(rule.Resources[0], "/")
		if slices.Contains(clusterScoped, strings.TrimSuffix(resource+"."+rule.APIGroups[0], ".")) {
			t.Errorf("%s is cluster-scoped: list it in charts/cotuner/templates/rbac.yaml", rule.Resources[0])
		}
	}
}
