//go:build upgrade

package upgrade

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy"
)

const (
	baseCluster = `{apiVersion: cotuner.io/v1alpha1, kind: VMCluster, spec: {vms: [{name: web, xen: {domain: web}}]}}`
	baseApp     = `{apiVersion: cotuner.io/v1alpha1, kind: AppTuning, spec: {clusterRef: {name: doc}, vms: [%s],
		slo: {responseTime: 1s}, metrics: {responseTime: $window, throughput: $window}}}`
	clusterOfApps = `spec: {interval: 90s, vms: [{name: web, xen: {domain: web}}, {name: db, xen: {domain: db}}]}`
)

var yamlBlock = regexp.MustCompile("(?s)( *)```yaml(\n.*?)```")

// documented returns each YAML document of the former release's docs and samples.
func (s *shop) documented() (documents []string) {
	s.t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md", "config/samples/*.yaml", "config/samples/*/*.yaml"} {
		files, err := filepath.Glob(filepath.Join(*former, pattern))
		s.must(err)
		for _, file := range files {
			content, err := os.ReadFile(file)
			s.must(err)
			if filepath.Ext(file) == ".yaml" {
				documents = append(documents, strings.Split(string(content), "\n---\n")...)
			}
			for _, block := range yamlBlock.FindAllStringSubmatch(string(content), -1) {
				unindented := strings.ReplaceAll(block[2], "\n"+block[1], "\n")
				documents = append(documents, strings.Split(unindented, "\n---\n")...)
			}
		}
	}
	return documents
}

// completions are the objects that a document may be, or be a part of.
func (s *shop) completions(document string) (objects []*unstructured.Unstructured) {
	s.t.Helper()
	fragment, err := yaml.YAMLToJSONStrict([]byte(document))
	s.must(err)
	app := fmt.Sprintf(baseApp, "web")
	if strings.Contains(document, "vm: db") {
		app = fmt.Sprintf(baseApp, "web, db")
	}
	const parameter = `{"preset": "mysql/max_connections", "min": 10, "max": 99, %s}`
	for _, around := range [][2]string{
		{"{}", string(fragment)},
		{baseCluster, string(fragment)},
		{baseCluster, fmt.Sprintf(`{"spec": %s}`, fragment)},
		{app, fmt.Sprintf(`{"spec": %s}`, fragment)},
		{app, fmt.Sprintf(`{"spec": {"parameters": %s}}`, fragment)},
		{app, fmt.Sprintf(`{"spec": {"parameters": [`+parameter+`]}}`, fragment[1:len(fragment)-1])},
	} {
		base, err := yaml.YAMLToJSON([]byte(around[0]))
		s.must(err)
		object := new(unstructured.Unstructured)
		whole, err := jsonpatch.MergePatch(base, []byte(around[1]))
		if err == nil && object.UnmarshalJSON(whole) == nil &&
			object.GetAPIVersion() == v1alpha1.GroupVersion.String() {
			object.SetName("doc")
			object.SetNamespace(namespace)
			objects = append(objects, object)
		}
	}
	return objects
}

// dryRun returns the object with its defaults.
func (s *shop) dryRun(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	object = object.DeepCopy()
	strict := client.FieldValidation(metav1.FieldValidationStrict)
	return object, s.Client.Create(s.ctx, object, client.DryRunAll, strict)
}

// formerPolicies lets the former release's CRDs tell which of its documents are policies, or parts of one.
func (s *shop) formerPolicies() (policies []*unstructured.Unstructured) {
	s.t.Helper()
	for _, document := range s.documented() {
		for _, object := range s.completions(document) {
			if _, err := s.dryRun(object); err == nil {
				policies = append(policies, object)
				break
			}
		}
	}
	// The docs have 18 and the samples 4.
	if len(policies) != 22 {
		s.t.Fatalf("%d policies were found", len(policies))
	}
	return policies
}

func (s *shop) checkAccepted(policies []*unstructured.Unstructured) {
	s.t.Helper()
	for _, object := range policies {
		defaulted, err := s.dryRun(object)
		if err == nil {
			err = resolve(defaulted)
		}
		if err != nil {
			s.t.Errorf("%v\nis refused: %v", object.Object, err)
		}
	}
}

func resolve(object *unstructured.Unstructured) error {
	var cluster v1alpha1.VMCluster
	var apps []v1alpha1.AppTuning
	var err error
	switch object.GetKind() {
	case "VMCluster":
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &cluster)
	case "AppTuning":
		apps = make([]v1alpha1.AppTuning, 1)
		err = errors.Join(
			runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &apps[0]),
			yaml.Unmarshal([]byte(clusterOfApps), &cluster))
	default:
		return nil
	}
	if err != nil {
		return err
	}
	resolved, invalid := policy.Resolve(&cluster, apps)
	if invalid == nil && len(apps) > 0 {
		invalid = resolved.Apps[0].Fault
	}
	if invalid != nil {
		return invalid
	}
	return nil
}
