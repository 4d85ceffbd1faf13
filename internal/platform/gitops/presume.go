package gitops

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	argoAnnotation = "argocd.argoproj.io/tracking-id"
	helmAnnotation = "meta.helm.sh/release-name"
)

// presume returns, by field manager, the fields that a tool may declare though the API server does not say so.
// A client-side apply manages only what it has changed, so it manages nothing of an object that it has adopted.
// A server-side apply manages all that it declares.
func presume(object metav1.Object, fields []Field) map[string][]Field {
	presumed := map[string][]Field{}
	for manager, entries := range toolEntries(object) {
		applied := slices.DeleteFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Operation != metav1.ManagedFieldsOperationApply
		})
		lastApplied, recorded := object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
		declared := func(field Field) bool {
			switch {
			case len(applied) > 0:
				return len(Narrow(applied, field)) > 0
			case recorded && toolOf(manager) == toolOf(argoManager):
				return has(json.RawMessage(lastApplied), field)
			}
			return true
		}
		for _, field := range fields {
			if declared(field) {
				presumed[manager] = append(presumed[manager], field)
			}
		}
	}
	return presumed
}

// toolEntries has a key for each tool that shows on an object, with the entries that it wrote.
func toolEntries(object metav1.Object) map[string][]metav1.ManagedFieldsEntry {
	found := map[string][]metav1.ManagedFieldsEntry{}
	add := func(manager string, entries ...metav1.ManagedFieldsEntry) {
		// One tool can have written under several names.
		for known := range found {
			if toolOf(known) == toolOf(manager) {
				manager = known
			}
		}
		found[manager] = append(found[manager], entries...)
	}
	// A Helm of any name shows by the annotation that it manages.
	var helm []metav1.ManagedFieldsEntry
	helmIsListed := false
	for _, entry := range object.GetManagedFields() {
		annotates := managed(entry, Field{"metadata", "annotations", helmAnnotation}) != nil
		switch {
		case entry.Subresource != "":
		case toolOf(entry.Manager) != nil:
			add(entry.Manager, entry)
			helmIsListed = helmIsListed || annotates
		case annotates:
			helm = append(helm, entry)
		}
	}
	annotations := object.GetAnnotations()
	if annotations[helmAnnotation] != "" && !helmIsListed {
		add(helmManager, helm...)
	}
	// Argo CD disowns a copy, whose annotation still names the original.
	if strings.HasSuffix(annotations[argoAnnotation], "/"+object.GetName()) {
		add(argoManager)
	}
	return found
}

// has reports whether a JSON document holds a field. One that cannot be read may.
func has(document json.RawMessage, field Field) bool {
	var children map[string]json.RawMessage
	if len(field) == 0 || json.Unmarshal(document, &children) != nil {
		return true
	}
	child, found := children[field[0]]
	return found && has(child, field[1:])
}
