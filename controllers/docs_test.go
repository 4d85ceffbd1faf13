package controllers_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/prometheus"
)

const (
	baseCluster = `{apiVersion: cotuner.io/v1alpha1, kind: VMCluster, metadata: {name: doc}, spec: {vms: [{name: web, xen: {domain: web}}]}}`
	baseApp     = `{apiVersion: cotuner.io/v1alpha1, kind: AppTuning, metadata: {name: doc}, spec: {clusterRef: {name: doc}, vms: [VMS],
slo: {responseTime: 1s}, metrics: {responseTime: $window, throughput: $window}}}`
)

// surroundings are the objects that a fragment may be part of, each with the place where it goes.
var surroundings = []struct{ base, place string }{
	{baseCluster, `%s`},
	{baseCluster, `{"spec": %s}`},
	{strings.Replace(baseApp, "VMS", "web", 1), `%s`},
	{strings.Replace(baseApp, "VMS", "web", 1), `{"spec": %s}`},
	{strings.Replace(baseApp, "VMS", "web, db", 1), `{"spec": %s}`},
	{strings.Replace(baseApp, "VMS", "web", 1), `{"spec": {"parameters": %s}}`},
	{strings.Replace(baseApp, "VMS", "web, db", 1), `{"spec": {"parameters": %s}}`},
	{`{apiVersion: kubevirt.io/v1, kind: KubeVirt, metadata: {name: doc}, spec: {}}`, `%s`},
	{
		`{apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: doc}, spec: {template: {spec: {domain: {devices: {}}}}}}`,
		`%s`,
	},
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

func TestEveryYAMLBlockAndSampleIsAccepted(t *testing.T) {
	s := newNamespace(t)
	checked := 0
	for _, file := range slices.Concat(pages(t), glob(t, "../config/samples/*.yaml"), glob(t, "../config/xen/*.yaml")) {
		content, err := os.ReadFile(file)
		s.must(err)
		blocks := [][]string{{"", string(content)}}
		if filepath.Ext(file) == ".md" {
			blocks = yamlBlock.FindAllStringSubmatch(string(content), -1)
		}
		for _, block := range blocks {
			// A block in a list is indented.
			indent := block[1][:len(block[1])-len(strings.TrimLeft(block[1], " "))]
			text := strings.ReplaceAll(strings.TrimPrefix(block[1], indent), "\n"+indent, "\n")
			for document := range strings.SplitSeq(text, "\n---\n") {
				if err := s.accept(document); err != nil {
					t.Errorf("%s:\n%s\n%v", file, document, err)
				}
				checked++
			}
		}
	}
	if checked < 20 {
		t.Errorf("only %d documents were found", checked)
	}
}

func (s *shop) accept(document string) error {
	if strings.HasPrefix(document, "live:") {
		document = "- preset: mysql/max_connections\n  min: 10\n  max: 99\n  " + document
	}
	fragment, err := yaml.YAMLToJSONStrict([]byte(document))
	if err != nil {
		return err
	}
	has := func(keys string) bool { return regexp.MustCompile(`(?m)^(` + keys + `):`).MatchString(document) }
	file := filepath.Join(s.t.TempDir(), "block.yaml")
	s.must(os.WriteFile(file, []byte(document), 0o600))
	switch {
	case has("resources|- job_name"):
		// A kustomization or a scrape job, which the API server never sees.
		return nil
	case has("  scaleInStrategy"):
		// It differs between KubeVirt's releases, so that platform's tests apply it to each.
		return nil
	case has("apiVersion"):
		return s.dryRun(fragment)
	case has("prometheus|monitoring|tenancy|xenAgent"):
		s.run("", "helm", "template", "../charts/cotuner", "--values", file)
		return nil
	case has("sources"):
		if _, err := prometheus.LoadSources(file); err != nil && !strings.Contains(err.Error(), "no such file") {
			return err
		}
		return nil
	}

	var refusals []error
	for _, around := range surroundings {
		base, err := yaml.YAMLToJSON([]byte(around.base))
		s.must(err)
		whole, err := jsonpatch.MergePatch(base, fmt.Appendf(nil, around.place, fragment))
		if err == nil {
			err = s.dryRun(whole)
		}
		if refusals = append(refusals, err); err == nil {
			return nil
		}
	}
	return errors.Join(refusals...)
}

func (s *shop) dryRun(manifest []byte) error {
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(manifest); err != nil {
		return err
	}
	if namespaced, _ := api.IsObjectNamespaced(&object); namespaced {
		object.SetNamespace(s.namespace)
	} else {
		// Other tests have objects of the docs' names.
		object.SetName("doc")
	}
	if err := api.Create(s.t.Context(), &object, client.DryRunAll,
		client.FieldValidation(metav1.FieldValidationStrict)); err != nil ||
		object.GetKind() != "AppTuning" {
		return err
	}
	var app v1alpha1.AppTuning
	s.must(yaml.Unmarshal(manifest, &app))
	_, err := parameter.Resolve(&app)
	return err
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	link, punctuation := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`), regexp.MustCompile(`[^a-z0-9 \n#-]`)
	for _, page := range pages(t) {
		content, _ := os.ReadFile(page)
		for _, found := range link.FindAllStringSubmatch(string(content), -1) {
			target, anchor := page, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			text, _ := os.ReadFile(target)
			headings := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(string(text)), ""), " ", "-")
			if _, err := os.Stat(target); err != nil || anchor != "" && !strings.Contains(headings, "#-"+anchor+"\n") {
				t.Errorf("%s links to %s, which does not exist", page, found[0])
			}
		}
	}
}

func pages(t *testing.T) []string { return slices.Concat(glob(t, "../*.md"), glob(t, "../docs/*.md")) }

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(pattern)
	if err != nil {
		t.Fatal(err)
	}
	return files
}
