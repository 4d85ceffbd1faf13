package gitops

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// tool is a program that writes back what Git declares.
type tool struct {
	name string
	// manager matches the names under which it writes.
	manager *regexp.Regexp
	// rule says what makes it leave the fields alone.
	rule func(Shared) string
}

// The field managers of the two tools that leave an annotation on what they manage.
const (
	argoManager = "argocd-controller"
	helmManager = "helm"
)

// tools has Helm last, as several others are built on it.
var tools = []tool{
	{"Flux", regexp.MustCompile(`^kustomize-controller$`), func(s Shared) string {
		return fmt.Sprintf("Add to the Kustomization ignore: [{paths: [%s], target: {kind: %s, name: %s}}]",
			s.pointers(), s.Kind, s.Name)
	}},
	{"Flux's HelmRelease", regexp.MustCompile(`^helm-controller$`), func(s Shared) string {
		return fmt.Sprintf(
			"Add to the HelmRelease driftDetection: {ignore: [{paths: [%s], target: {kind: %s, name: %s}}]}, "+
				"and have the chart render the live values on an upgrade, with lookup", s.pointers(), s.Kind, s.Name)
	}},
	{"Argo CD", regexp.MustCompile(`^argocd`), func(s Shared) string {
		return fmt.Sprintf(
			"Add to the Application ignoreDifferences: [{group: %q, kind: %s, name: %s, jsonPointers: [%s]}] "+
				"and the sync option RespectIgnoreDifferences=true", s.Group, s.Kind, s.Name, s.pointers())
	}},
	{"Fleet", regexp.MustCompile(`^fleetagent$`), func(s Shared) string {
		return fmt.Sprintf(
			"Add to fleet.yaml an entry of diff.comparePatches that removes %s, "+
				"and have the chart render the live values on an upgrade, with lookup", s.pointers())
	}},
	// The Kubernetes provider's resources other than kubernetes_manifest go by its user agent.
	{"Terraform", regexp.MustCompile(`^(?i:terraform)$|^HashiCorp$`), func(s Shared) string {
		return fmt.Sprintf(
			"Have a kubernetes_manifest take the live values of %s from a kubernetes_resource data source, "+
				"or add those fields to the ignore_changes of any other resource", s.pointers())
	}},
	// Helm's library writes under the name of the program's file, unless the program sets another.
	{"Helm", regexp.MustCompile(`^helm($|[-_.0-9])|^terraform-provider-helm`), func(s Shared) string {
		return fmt.Sprintf("Have the chart render the live values of %s on an upgrade, with lookup", s.pointers())
	}},
}

// toolOf returns nil for a field manager that is no such tool.
func toolOf(manager string) *tool {
	if i := slices.IndexFunc(tools, func(t tool) bool { return t.manager.MatchString(manager) }); i >= 0 {
		return &tools[i]
	}
	return nil
}

func (s Shared) pointers() string {
	pointers := make([]string, len(s.Fields))
	for i, field := range s.Fields {
		pointers[i] = field.Pointer()
	}
	return strings.Join(pointers, ", ")
}
