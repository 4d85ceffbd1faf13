package gitops

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/test/controlplane"
)

// site is one ConfigMap on a real API server, and the real kubectl and helm that write it.
type site struct {
	*testing.T
	kubeconfig, name string
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) run(tool, stdin string, args ...string) {
	s.Helper()
	program, err := controlplane.Tool(tool)
	s.must(err)
	command := exec.CommandContext(s.Context(), program, args...)
	command.Env, command.Stdin = []string{"HOME=" + s.TempDir(), "KUBECONFIG=" + s.kubeconfig}, strings.NewReader(stdin)
	if output, err := command.CombinedOutput(); err != nil {
		s.Fatalf("%s %v: %v\n%s", tool, args, err, output)
	}
}

func (s site) manifest(data, annotations string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, annotations: {%s}}\ndata: {%s}\n",
		s.name, annotations, data)
}

func (s site) kubectl(verb, manager, data, annotations string) {
	s.Helper()
	args := append(strings.Fields(verb), "--field-manager="+manager, "--filename=-")
	s.run("kubectl", s.manifest(data, annotations), args...)
}

func (s site) helm(data string, args ...string) {
	s.Helper()
	chart := s.TempDir()
	s.must(os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	s.must(os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: a, version: 1.0.0}"), 0o600))
	s.must(os.WriteFile(filepath.Join(chart, "templates", "a.yaml"), []byte(s.manifest(data, "")), 0o600))
	s.run("helm", "", append([]string{"install", s.name, chart, "--take-ownership"}, args...)...)
}

// helmLibrary writes what Helm's library does when it adopts an object on the client side.
func (s site) helmLibrary(manager string) {
	s.Helper()
	s.run("kubectl", "", "annotate", "configmap", s.name, helmAnnotation+"=shop", "--field-manager="+manager)
}

const (
	both, otherOnly = "tuned: a, other: b", "other: b"
	serverSide      = "apply --server-side"
)

// Each tool comes to a ConfigMap that has both keys already. kubectl plays those that do not run here.
var adoptions = map[string]struct {
	adopt func(site)
	tool  string
}{
	"Argo CD":                   {func(s site) { s.kubectl("apply", argoManager, both, "") }, "Argo CD"},
	"Argo CD, without the key":  {func(s site) { s.kubectl("apply", argoManager, otherOnly, "") }, ""},
	"Argo CD, server-side":      {func(s site) { s.kubectl(serverSide, argoManager, both, "") }, "Argo CD"},
	"the same, without the key": {func(s site) { s.kubectl(serverSide, argoManager, otherOnly, "") }, ""},
	"Argo CD, by replacing":     {func(s site) { s.kubectl("replace", argoManager, both, "a: b") }, "Argo CD"},
	"Argo CD, by its annotation": {func(s site) {
		s.kubectl("apply", "restore", both, argoAnnotation+": 'shop:/ConfigMap:default/"+s.name+"'")
	}, "Argo CD"},
	"a copy of Argo CD's": {func(s site) {
		s.kubectl("apply", "copy", both, argoAnnotation+": 'shop:/ConfigMap:default/original'")
	}, ""},
	"kubectl":                    {func(s site) { s.kubectl("apply", "kubectl-client-side-apply", both, "") }, ""},
	"Terraform":                  {func(s site) { s.kubectl(serverSide, "Terraform", both, "") }, "Terraform"},
	"Terraform, without the key": {func(s site) { s.kubectl(serverSide, "Terraform", otherOnly, "") }, ""},
	"Helm":                       {func(s site) { s.helm(both, "--server-side=false") }, "Helm"},
	"Helm, server-side":          {func(s site) { s.helm(both) }, "Helm"},
	"that Helm, without the key": {func(s site) { s.helm(otherOnly) }, ""},
	"Fleet":                      {func(s site) { s.helmLibrary("fleetagent") }, "Fleet"},
	"a HelmRelease":              {func(s site) { s.helmLibrary("helm-controller") }, "Flux's HelmRelease"},
	"helm3":                      {func(s site) { s.helmLibrary("helm3") }, "Helm"},
	"a Helm of any name":         {func(s site) { s.helmLibrary("deploy") }, "Helm"},
	"such a Helm, server-side and without the key": {func(s site) {
		s.kubectl(serverSide, "deploy", otherOnly, helmAnnotation+": shop")
	}, ""},
}

func TestAToolIsSeenAfterAnAdoption(t *testing.T) {
	admin := site{T: t, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	plane, err := controlplane.New()
	admin.must(err)
	config, err := plane.Start()
	admin.must(err)
	t.Cleanup(func() { admin.must(plane.Stop()) })
	admin.must(os.WriteFile(admin.kubeconfig, plane.KubeConfig, 0o600))
	api, err := client.New(config, client.Options{FieldOwner: "cotuner"})
	admin.must(err)

	tuned, other := Field{"data", "tuned"}, Field{"data", "other"}
	for name, test := range adoptions {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			object := &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "settings-"},
				Data:       map[string]string{"tuned": "a", "other": "b"},
			}
			s := site{T: t, kubeconfig: admin.kubeconfig}
			s.must(api.Create(t.Context(), object))
			s.name = object.Name
			test.adopt(s)
			s.must(api.Get(t.Context(), client.ObjectKeyFromObject(object), object))

			shared := Inspect("", "ConfigMap", object, tuned)
			got := ""
			if why := shared.Managed("confirm"); why != nil {
				got, _, _ = strings.Cut(why.Message, " manages ")
			}
			if got != test.tool {
				t.Errorf("it is managed by %q, want %q: %+v", got, test.tool, object.ManagedFields)
			}
			// A cache may condense an object again.
			for range 2 {
				object.ManagedFields, object.Annotations = Condense(object, tuned, other), nil
				if diff := cmp.Diff(shared, Inspect("", "ConfigMap", object, tuned)); diff != "" {
					t.Errorf("(-whole +condensed):\n%s", diff)
				}
			}
		})
	}
}

func FuzzALastAppliedAnnotationIsNeverTrustedUnread(f *testing.F) {
	for _, seed := range []string{"", "{", `{"data": 7}`, `{"data": {"tuned": "a"}}`, `{"data": {}}`, "null"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !has([]byte(text), Field{"data", "tuned"}) && !json.Valid([]byte(text)) {
			t.Errorf("%q was taken to lack the field", text)
		}
	})
}
