package lab

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
	"cotuner.io/cotuner/test/workload"
)

const patience = 3 * time.Minute

var sampleCluster = client.ObjectKey{Namespace: "shop", Name: "shop"}

func TestTheChartPackageInstallsTunesAndLetsGo(t *testing.T) {
	t.Parallel()
	ctx, l := installAndTune(t, func(ctx context.Context, l *Lab) {
		_, err := l.Helm(ctx, "package", "charts/cotuner", "--destination", l.Dir)
		check(t, err)
		packages, err := filepath.Glob(filepath.Join(l.Dir, "cotuner-*.tgz"))
		check(t, err)
		kubectl(ctx, t, l, "apply", "--filename=config/default/namespace.yaml")
		_, err = l.Helm(ctx, "install", Release, packages[0], "--namespace", Namespace,
			"--set", "allowRestore=true,prometheus.sources.default.url="+l.PrometheusURL)
		check(t, err)
	})

	patchCluster(ctx, t, l, `{"onDelete": "Restore"}`)
	awaitCluster(ctx, t, l, "the finalizer", func(cluster v1alpha1.VMCluster) bool { return len(cluster.Finalizers) > 0 })
	l.StopManager()
	var uninstall errgroup.Group
	uninstall.Go(func() error {
		_, err := l.Helm(ctx, "uninstall", Release, "--namespace", Namespace)
		return err
	})
	runJob(ctx, t, l, "cotuner-release")
	check(t, uninstall.Wait())
	kubectl(ctx, t, l, "delete", "cotuner", "--all", "--namespace=shop", "--timeout=1m")
	kubectl(ctx, t, l, "get", "configmap", "shop-settings", "--namespace=shop")
	if left, err := l.Kubectl(ctx, "get", "clusterroles,clusterrolebindings", "--output=name"); strings.Contains(must(t, left, err), "cotuner") {
		t.Errorf("the uninstall left rights behind:\n%s", left)
	}
}

const overlay = `resources: ["file://%s//config/default"]
configMapGenerator:
  - name: sources
    behavior: replace
    literals: ['sources.yaml={sources: {default: {url: %q}}}']
`

func TestAGitURLInstallsAndTunes(t *testing.T) {
	t.Parallel()
	installAndTune(t, func(ctx context.Context, l *Lab) {
		repository, folder := t.TempDir(), t.TempDir()
		check(t, os.CopyFS(filepath.Join(repository, "config"), os.DirFS(filepath.Join(l.root, "config"))))
		for _, command := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com commit --message=test"} {
			_, err := l.runProgram(ctx, "", "git", append([]string{"-C", repository}, strings.Fields(command)...)...)
			check(t, err)
		}
		check(t, os.WriteFile(filepath.Join(folder, "kustomization.yaml"), fmt.Appendf(nil, overlay, repository, l.PrometheusURL), 0o600))
		kubectl(ctx, t, l, "apply", "--kustomize", folder)
	})
}

// installAndTune starts the manager before KubeVirt's CRDs exist, and returns once the samples' shop is inside its SLO.
func installAndTune(t *testing.T, install func(context.Context, *Lab)) (context.Context, *Lab) {
	t.Helper()
	binary := builtBinary(t)
	shop := workload.New(workload.App{
		Namespace: "shop", Name: "storefront", Model: sim.NewShop(), VMs: []string{"shop-web", "shop-db"},
		ConfigMap: "shop-settings", Key: "tuned.properties",
	})
	shop.SetLoad(300)
	exporter := httptest.NewServer(shop.Handler())
	t.Cleanup(exporter.Close)
	ctx, l := forTest(t, func(ctx context.Context) (*Lab, error) {
		return assemble(func(l *Lab) error {
			l.binary = binary
			if err := l.startPrometheus(ctx, controlplane.PrometheusOptions{Targets: []string{exporter.Listener.Addr().String()}}); err != nil {
				return err
			}
			return l.startControlPlane()
		})
	})
	install(ctx, l)
	check(t, l.awaitCRDs(ctx))
	check(t, l.StartManager(ctx))

	kubectl(ctx, t, l, "create", "namespace", "shop")
	kubectl(ctx, t, l, "apply", "--namespace=shop", "--filename=config/samples/vmcluster.yaml,config/samples/apptuning.yaml")
	patchCluster(ctx, t, l, `{"mode": "Auto", "interval": "2s", "history": {"required": "0s"}}`)
	awaitCluster(ctx, t, l, "word that KubeVirt is missing", func(cluster v1alpha1.VMCluster) bool {
		ready := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionReady)
		return ready != nil && ready.Status == metav1.ConditionFalse && strings.Contains(ready.Message, "KubeVirt")
	})

	kubectl(ctx, t, l, "create", "--filename", standin.CRDs)
	check(t, l.awaitCRDs(ctx))
	check(t, l.startStandIn(ctx, standin.Options{}))
	kubectl(ctx, t, l, "apply", "--namespace=shop", "--filename=config/samples/shop.yaml")
	go shop.Run(ctx, l.KubeVirt, l.Client)
	awaitCluster(ctx, t, l, "the SLO", func(cluster v1alpha1.VMCluster) bool {
		truth := shop.State()
		return meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionSLOMet) &&
			truth.Parameters[sim.MaxThreads] > 50 && truth.VMs[0].CPU > 1000
	})
	return ctx, l
}

func patchCluster(ctx context.Context, t *testing.T, l *Lab, spec string) {
	t.Helper()
	kubectl(ctx, t, l, "patch", "vmcluster", sampleCluster.Name, "--namespace", sampleCluster.Namespace, "--type=merge", `--patch={"spec": `+spec+`}`)
}

func awaitCluster(ctx context.Context, t *testing.T, l *Lab, what string, done func(v1alpha1.VMCluster) bool) {
	t.Helper()
	var cluster v1alpha1.VMCluster
	err := l.Wait(ctx, what, patience, func(ctx context.Context) (bool, error) {
		err := l.Client.Get(ctx, sampleCluster, &cluster)
		return done(cluster), err
	})
	if err != nil {
		t.Fatalf("%v; the conditions are %v", err, cluster.Status.Conditions)
	}
}

// runJob does the part of the Job controller and the kubelet. The namespace admits only restricted pods.
func runJob(ctx context.Context, t *testing.T, l *Lab, name string) {
	t.Helper()
	var job batchv1.Job
	check(t, l.Wait(ctx, "the Job", patience, func(ctx context.Context) (bool, error) {
		err := l.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: name}, &job)
		return err == nil, client.IgnoreNotFound(err)
	}))
	pod := job.Spec.Template.Spec
	check(t, l.Client.Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name}, Spec: *pod.DeepCopy()}, client.DryRunAll))
	kubeconfig, err := l.WriteKubeconfig(ctx, Namespace, pod.ServiceAccountName, l.Config.Host)
	_, err = l.CoTuner(ctx, append(pod.Containers[0].Args, "--kubeconfig="+must(t, kubeconfig, err))...)
	check(t, err)
	job.Status = batchv1.JobStatus{StartTime: new(metav1.Now()), CompletionTime: new(metav1.Now()), Succeeded: 1}
	for _, kind := range []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete} {
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue})
	}
	check(t, l.Client.Status().Update(ctx, &job))
}
