package cli

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/internal/cli/explain"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

// kustomize builds the manifests with the component, and returns a function that reads a field of the result.
func kustomize(t *testing.T, namespace, manifests, component string) func(name, path string) string {
	t.Helper()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "base.yaml"), manifests)
	write(t, filepath.Join(dir, "tuned", "kustomization.yaml"), component)
	write(t, filepath.Join(dir, "kustomization.yaml"),
		"namespace: "+namespace+"\nresources: [base.yaml]\ncomponents: [tuned]\n")
	built, err := shop(t).Kubectl(t.Context(), "kustomize", dir)
	must(t, err)
	objects := map[string]unstructured.Unstructured{}
	for document := range strings.SplitSeq(built, "\n---\n") {
		var object unstructured.Unstructured
		must(t, yaml.Unmarshal([]byte(document+"\n"), &object))
		objects[object.GetName()] = object
	}
	return func(name, path string) string {
		value, _, _ := unstructured.NestedFieldNoCopy(objects[name].Object, strings.Split(path, "/")...)
		return fmt.Sprint(value)
	}
}

func explained(t *testing.T, namespace string) explain.Explanation {
	t.Helper()
	var explanations []explain.Explanation
	explained := inShop(t, "", "explain", "-n", namespace, "-o", "json").succeeds(t)
	must(t, json.Unmarshal([]byte(explained.out), &explanations))
	return explanations[0]
}

const domain = "spec/template/spec/domain/"

func TestExportIsAppliedByKustomize(t *testing.T) {
	t.Parallel()
	base := readFile(t, filepath.Join(samples, "shop.yaml"))
	// The advice may move between two commands, so they are repeated until they agree.
	eventually(t, func() outcome {
		exported := inShop(t, "", "export", "-n", "shop")
		if exported.err != nil || strings.Contains(strings.ToLower(exported.messages), "left out") {
			return outcome{messages: exported.String()}
		}
		advice := explained(t, "shop")
		db, threads := advice.VMs[1].Recommended, advice.Applications[0].Parameters[0].Recommended
		field := kustomize(t, "shop", base, exported.out)
		if db != nil && threads != "50" &&
			field("shop-db", domain+"cpu/sockets") == db.CPU.String() &&
			field("shop-db", domain+"memory/guest") == db.Memory.String() &&
			field("shop-db", "spec/runStrategy") == "Always" &&
			field("shop-settings", "data/tuned.properties") ==
				"# Read by the application server.\nmaxThreads="+threads+"\n" {
			exported.messages = "they agree"
		}
		return exported
	}, "they agree")

	current := inShop(t, "", "export", "-n", "shop", "--values", "current").succeeds(t)
	field := kustomize(t, "shop", strings.ReplaceAll(base, "sockets: 8", "sockets: 3"), current.out)
	if sockets := field("shop-db", domain+"cpu/sockets"); sockets != "8" {
		t.Errorf("the current size has %s sockets", sockets)
	}
}

func testExportOfPoolsAndInstancetypes(t *testing.T) {
	base, err := shop(t).Kubectl(t.Context(), "get", "virtualmachinepool/a-b", "virtualmachine/typed",
		"virtualmachine/a.b", "-n", "mixed", "-o", "yaml")
	must(t, err)
	// Each VM is a group of its own, so one may have its advice before another.
	exported := eventually(t, func() outcome {
		for _, vm := range explained(t, "mixed").VMs {
			if vm.Recommended == nil || vm.Recommended.CPU.Value() == 4 {
				return outcome{messages: vm.Name + " has no advice yet"}
			}
		}
		return inShop(t, "", "export", "-n", "mixed")
	}, "name: small", "replicas: 2", "restart all its members")
	field := kustomize(t, "mixed", base, exported.out)
	name, kind := field("typed", "spec/instancetype/name"), field("typed", "spec/instancetype/kind")
	if name != "small" || kind != "VirtualMachineInstancetype" {
		t.Errorf("the instancetype is %s %s", kind, name)
	}
	pool, vm := field("a-b", "spec/virtualMachineTemplate/"+domain+"cpu/sockets"), field("a.b", domain+"cpu/sockets")
	if smaller := []string{"1", "2", "3"}; !slices.Contains(smaller, pool) || !slices.Contains(smaller, vm) {
		t.Errorf("idle VMs of 4 sockets were given %s and %s", pool, vm)
	}
	// Unstated, the ceiling is four times the sockets at boot.
	for name, path := range map[string]string{"a-b": "spec/virtualMachineTemplate/" + domain, "a.b": domain} {
		sockets, ceiling := field(name, path+"cpu/sockets"), field(name, path+"cpu/maxSockets")
		if sockets != "3" && ceiling != "8" {
			t.Errorf("%s has %s sockets and a ceiling of %s, which is not its max", name, sockets, ceiling)
		}
	}
}

func TestExportGeneratesCoTunersOwnConfigMap(t *testing.T) {
	t.Parallel()
	populate(t, "own")
	base := strings.ReplaceAll(readFile(t, filepath.Join(samples, "shop.yaml")), "name: shop\n", "name: own\n")
	edits := []string{
		"      configMap: {name: shop-settings", "      # {", `namespace="$namespace"`, `namespace="shop"`,
	}
	policy := sample(t, append(edits, quickly...)...)
	must(t, shop(t).Apply(t.Context(), base+"---\n"+policy, "--namespace", "own"))
	exported := eventually(t, func() outcome { return inShop(t, "", "export", "-n", "own", "--values", "current") },
		"configMapGenerator")
	field := kustomize(t, "own", base, exported.out)
	if got := field("storefront-tuned", "data/tuned.properties"); got != "maxThreads=50\n" {
		t.Errorf("the generated file is %q", got)
	}
}

func TestExportSaysWhichGrowthNeedsARestart(t *testing.T) {
	t.Parallel()
	size := resources.Size{CPU: 2000, Memory: 1024}
	populate(t, "busy", standin.NewVM("busy", "live", size),
		standin.NewVM("busy", "pinned", size, standin.WithHostDisk()),
		standin.NewInstancetype("busy", "only", size),
		standin.NewVM("busy", "typed", size, standin.WithInstancetype("only")))
	policy := strings.Replace(idleSelector, "vector(0.05)", "vector(0.99)", 1)
	must(t, shop(t).Apply(t.Context(), policy+`---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: tenant}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tenant}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}
subjects: [{kind: User, name: tenant}]
`, "--namespace", "busy"))
	eventually(t, func() outcome { return inShop(t, "", "export", "-n", "busy", "--as", "tenant") },
		"Whether live, pinned can grow without a restart could not be read")
	exported := inShop(t, "", "export", "-n", "busy").succeeds(t, "Once this is applied, restart pinned: ")
	if strings.Count(exported.out, "only after a restart") != 1 {
		t.Errorf("one VM cannot migrate, and the export is:\n%s", exported)
	}
}
