package lab

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"cotuner.io/cotuner/test/controlplane"
)

// offline is a lab with no cluster, which is enough to render manifests.
func offline(t *testing.T) *Lab {
	t.Helper()
	root, err := controlplane.Root()
	return &Lab{root: must(t, root, err), Dir: t.TempDir()}
}

func must[T any](t *testing.T, value T, err error) T {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func template(t *testing.T, set string) (string, error) {
	t.Helper()
	return offline(t).Helm(t.Context(), "template", Release, "charts/cotuner", "--namespace", Namespace, "--set", set)
}

// manifests is keyed by kind/name.
type manifests map[string]*unstructured.Unstructured

func parse(t *testing.T, text string) manifests {
	t.Helper()
	objects := manifests{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		check(t, err)
		objects[object.GetKind()+"/"+object.GetName()] = object
	}
}

func renderChart(t *testing.T, set string) manifests {
	t.Helper()
	text, err := template(t, set)
	return parse(t, must(t, text, err))
}

func typed[T any](t *testing.T, objects manifests, key string) T {
	t.Helper()
	if objects[key] == nil {
		t.Fatalf("%s was not rendered", key)
	}
	var object T
	check(t, runtime.DefaultUnstructuredConverter.FromUnstructured(objects[key].Object, &object))
	return object
}

func managerPod(t *testing.T, objects manifests) corev1.PodTemplateSpec {
	t.Helper()
	return typed[appsv1.Deployment](t, objects, "Deployment/cotuner-manager").Spec.Template
}

func TestKustomizeInstallsWhatTheChartDoes(t *testing.T) {
	text, err := offline(t).Kubectl(t.Context(), "kustomize", "config/default")
	kustomized := parse(t, must(t, text, err))
	// Kustomize puts a hash of the content in the ConfigMap's name.
	hashed := managerPod(t, kustomized).Spec.Volumes[0].ConfigMap.Name
	kustomized = parse(t, strings.ReplaceAll(text, hashed, "cotuner-sources"))
	delete(kustomized, "Namespace/"+Namespace)
	// It also gives a namespace to kinds that it does not know, which the API server drops.
	kustomized["ValidatingAdmissionPolicy/cotuner-records"].SetNamespace("")
	kustomized["ValidatingAdmissionPolicyBinding/cotuner-records"].SetNamespace("")
	chart := renderChart(t, "")

	for _, objects := range []manifests{chart, kustomized} {
		for _, object := range objects {
			for _, path := range []string{"metadata.labels", "metadata.annotations", "spec.selector", "spec.template.metadata"} {
				unstructured.RemoveNestedField(object.Object, strings.Split(path, ".")...)
			}
		}
	}
	if diff := cmp.Diff(chart, kustomized); diff != "" {
		t.Errorf("(-chart +kustomize):\n%s", diff)
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	for set, want := range map[string]string{
		"replicaCount=2":                    "replicaCount",
		"image.repo=x":                      "repo",
		"logLevel=loud":                     "logLevel",
		"namespaces=shop":                   "namespaces",
		"namespaces={Shop}":                 "namespaces",
		"prometheus.sources.default=null":   "sources",
		"prometheus.sources.default.url=p":  "url",
		"prometheus.sources.other.urll=x":   "urll",
		"prometheus.secrets={../elsewhere}": "secrets",
		"disruption.restarts=0":             "restarts",
		"disruption.migrations=many":        "migrations",
		"disruption.reboots=1":              "reboots",
		"disruption.leaseNamespace=Shop":    "leaseNamespace",
		"tenancy.placement={Shop}":          "placement",
		"tenancy.networks.shop={192.0.2.0}": "networks",
		"prices.core=0":                     "core",
		"prices.gib=0.0":                    "gib",
		"prices.currency=euro":              "currency",
		// These would put a credential in a ConfigMap.
		"prometheus.sources.default.url=https://user:word@prometheus": "url",
		"prometheus.sources.default.authorization.credentials=word":   "credentials",
		"prometheus.sources.default.oauth2.client_secret=word":        "client_secret",
		"prometheus.sources.default.proxy_url=http://user:word@proxy": "proxy_url",
		"prometheus.sources.default.basic_auth.password=word":         "password",
	} {
		t.Run(set, func(t *testing.T) {
			_, err := template(t, set)
			if err == nil {
				t.Fatal("accepted")
			}
			if _, complaint, _ := strings.Cut(err.Error(), "\n"); !strings.Contains(complaint, "schema") || !strings.Contains(complaint, want) {
				t.Errorf("got %q, want a complaint of the schema about %s", complaint, want)
			}
		})
	}
}

func TestCredentialsAreMountedWhereSourcesReadThem(t *testing.T) {
	objects := renderChart(t, "prometheus.secrets={thanos.token},prometheus.sources.default=null,"+
		"prometheus.sources.thanos.url=https://thanos:9091,"+
		"prometheus.sources.thanos.authorization.credentials_file=/etc/cotuner/secrets/thanos.token/token")

	want := `sources:
  thanos:
    authorization:
      credentials_file: /etc/cotuner/secrets/thanos.token/token
    url: https://thanos:9091
`
	if diff := cmp.Diff(want, typed[corev1.ConfigMap](t, objects, "ConfigMap/cotuner-sources").Data["sources.yaml"]); diff != "" {
		t.Errorf("sources (-want +got):\n%s", diff)
	}
	pod := managerPod(t, objects)
	volume, mount := pod.Spec.Volumes[1], pod.Spec.Containers[0].VolumeMounts[1]
	if volume.Secret.SecretName != "thanos.token" || mount.Name != volume.Name || mount.MountPath != "/etc/cotuner/secrets/thanos.token" {
		t.Errorf("volume %v is mounted as %v", volume, mount)
	}
	if cmp.Equal(pod.Annotations, managerPod(t, renderChart(t, "")).Annotations) {
		t.Error("a change of sources would not replace the pods")
	}
}

func TestValuesReachTheCommandLine(t *testing.T) {
	for set, want := range map[string]string{
		"namespaces={shop,billing}":         "--namespaces=shop,billing",
		"watchLabelSelector=shard=b":        "--watch-label-selector=shard=b",
		"watchLabelSelector=!shard":         "--watch-label-selector=!shard",
		"allowLocalTargets=true":            "--allow-local-targets",
		"metrics.enabled=false":             "--metrics-bind-address=0",
		"tenancy.enabled=true":              "--tenancy",
		"allowRestore=true":                 "--allow-restore",
		"maxConcurrentMoves=5":              "--max-concurrent-moves=5",
		"disruption.restarts=6":             "--max-concurrent-restarts=6",
		"disruption.restartsPerNamespace=2": "--max-restarts-per-namespace=2",
		"disruption.migrations=1":           "--max-concurrent-migrations=1",
		"disruption.leaseNamespace=ops":     "--disruption-lease-namespace=ops",
		"prices.core=12.5":                  "--core-price=12.5",
		"prices.gib=3":                      "--gib-price=3",
		"prices.currency=EUR":               "--currency=EUR",
		// As in an upgrade that reuses older values.
		"disruption=null": "--max-concurrent-moves=2",
		"tenancy=null":    "--max-concurrent-moves=2",
		"prices=null":     "--max-concurrent-moves=2",
		"logLevel=debug":  "--log-level=debug",
	} {
		if args := managerPod(t, renderChart(t, set)).Spec.Containers[0].Args; !slices.Contains(args, want) {
			t.Errorf("%s gave %q, want %s among them", set, args, want)
		}
	}
}

func TestGoKnowsTheMemoryLimit(t *testing.T) {
	env := managerPod(t, renderChart(t, "")).Spec.Containers[0].Env
	// A variable can refer only to one before it.
	limit, goLimit := env[len(env)-2], env[len(env)-1]
	if field := limit.ValueFrom.ResourceFieldRef; field.Resource != "limits.memory" || field.Divisor.String() != "1Mi" {
		t.Errorf("%s comes from %v", limit.Name, field)
	}
	if want := (corev1.EnvVar{Name: "GOMEMLIMIT", Value: "$(" + limit.Name + ")000000"}); goLimit != want {
		t.Errorf("got %v, want %v", goLimit, want)
	}
}

func TestSwitchesLeaveTheirObjectsOut(t *testing.T) {
	all := renderChart(t, "")
	for set, keys := range map[string][]string{
		"crds.enabled=false":    {"CustomResourceDefinition/vmclusters.cotuner.io", "CustomResourceDefinition/apptunings.cotuner.io"},
		"metrics.enabled=false": {"Service/cotuner-metrics", "ClusterRoleBinding/cotuner-metrics-auth"},
		"rbac.aggregate=false":  {"ClusterRole/cotuner-view", "ClusterRole/cotuner-edit"},
	} {
		objects := renderChart(t, set)
		for _, key := range keys {
			if all[key] == nil || objects[key] != nil {
				t.Errorf("%s does not decide whether %s is rendered", set, key)
			}
		}
	}
}
