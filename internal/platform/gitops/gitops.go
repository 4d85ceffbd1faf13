// Package gitops finds out who else manages a tuned field, and what would make them leave it alone.
package gitops

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
)

// Field is a path of names from an object's root.
type Field []string

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer writes the field as a JSON Pointer, as ignore rules take it.
func (f Field) Pointer() string {
	var pointer strings.Builder
	for _, name := range f {
		pointer.WriteString("/" + pointerEscapes.Replace(name))
	}
	return pointer.String()
}

func setOf(fields []Field) *fieldpath.Set {
	set := fieldpath.NewSet()
	for _, field := range fields {
		path := make(fieldpath.Path, len(field))
		for i := range field {
			path[i].FieldName = &field[i]
		}
		set.Insert(path)
	}
	return set
}

// Narrow returns the entries that manage any of the fields, with only those fields in them.
func Narrow(entries []metav1.ManagedFieldsEntry, fields ...Field) []metav1.ManagedFieldsEntry {
	wanted := setOf(fields)
	var kept []metav1.ManagedFieldsEntry
	for _, entry := range entries {
		var managed fieldpath.Set
		if entry.FieldsV1 == nil || entry.Subresource == "status" ||
			managed.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
			continue
		}
		shared := managed.Intersection(wanted)
		if raw, err := shared.ToJSON(); err == nil && !shared.Empty() {
			kept = append(kept,
				metav1.ManagedFieldsEntry{Manager: entry.Manager, FieldsV1: metav1.NewFieldsV1(string(raw))})
		}
	}
	return kept
}

// Shared is the tuned fields of one object.
type Shared struct {
	Group, Kind, Name string
	Fields            []Field
	// Managers are the others who manage any of them.
	Managers []string
}

// Inspect reads who else manages some fields of an object.
func Inspect(group, kind string, object metav1.Object, fields ...Field) Shared {
	shared := Shared{Group: group, Kind: kind, Name: object.GetName(), Fields: fields}
	for _, entry := range Narrow(object.GetManagedFields(), fields...) {
		if entry.Manager != v1alpha1.FieldManager && !slices.Contains(shared.Managers, entry.Manager) {
			shared.Managers = append(shared.Managers, entry.Manager)
		}
	}
	return shared
}

// Writer names whoever last set the fields.
func (s Shared) Writer() string {
	if len(s.Managers) == 0 {
		return "another writer"
	}
	return fmt.Sprintf("field manager %q", strings.Join(slices.Compact(slices.Sorted(slices.Values(s.Managers))), ", "))
}

// Managed returns a fault if a tool that reverts changes manages the fields. It spells out the rule that stops
// the tool, and tells the user to confirm it in the field named by confirm.
func (s Shared) Managed(confirm string) *fault.Fault {
	for _, manager := range s.Managers {
		if tool, rule := s.rule(manager); tool != "" {
			return fault.New(fault.ManagedByGitOps,
				"%s manages %s %s and would revert a tuned value, so CoTuner only recommends. %s, then set %s: true",
				tool, s.Kind, s.Name, rule, confirm)
		}
	}
	return nil
}

func (s Shared) rule(manager string) (tool, rule string) {
	pointers := make([]string, len(s.Fields))
	for i, field := range s.Fields {
		pointers[i] = field.Pointer()
	}
	paths := strings.Join(pointers, ", ")
	switch {
	case manager == "kustomize-controller":
		return "Flux", fmt.Sprintf("Add to the Kustomization ignore: [{paths: [%s], target: {kind: %s, name: %s}}]",
			paths, s.Kind, s.Name)
	case manager == "helm-controller":
		return "Flux's HelmRelease", fmt.Sprintf(
			"Add to the HelmRelease driftDetection: {ignore: [{paths: [%s], target: {kind: %s, name: %s}}]}, "+
				"and have the chart render the live values on an upgrade, with lookup", paths, s.Kind, s.Name)
	case strings.HasPrefix(manager, "argocd"):
		return "Argo CD", fmt.Sprintf(
			"Add to the Application ignoreDifferences: [{group: %q, kind: %s, name: %s, jsonPointers: [%s]}] "+
				"and the sync option RespectIgnoreDifferences=true", s.Group, s.Kind, s.Name, paths)
	case manager == "helm":
		return "Helm", fmt.Sprintf("Have the chart render the live values of %s on an upgrade, with lookup", paths)
	}
	return "", ""
}
