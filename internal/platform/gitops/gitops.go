// Package gitops finds out who else manages a tuned field, and what would make them leave it alone.
package gitops

import (
	"fmt"
	"maps"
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

// managed returns those of the fields that an entry manages, or nil if there are none.
func managed(entry metav1.ManagedFieldsEntry, fields ...Field) *metav1.FieldsV1 {
	var all fieldpath.Set
	if entry.FieldsV1 == nil || all.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
		return nil
	}
	return encode(all.Intersection(setOf(fields)))
}

func encode(set *fieldpath.Set) *metav1.FieldsV1 {
	raw, err := set.ToJSON()
	if err != nil || set.Empty() {
		return nil
	}
	return metav1.NewFieldsV1(string(raw))
}

// presumedMark, as an entry's subresource, tells the entries that Condense adds from the API server's.
const presumedMark = "presumed"

// Narrow returns the entries that manage any of the fields, with only those fields in them.
func Narrow(entries []metav1.ManagedFieldsEntry, fields ...Field) []metav1.ManagedFieldsEntry {
	var kept []metav1.ManagedFieldsEntry
	for _, entry := range entries {
		if entry.Subresource == "status" || entry.Subresource == presumedMark {
			continue
		}
		if shared := managed(entry, fields...); shared != nil {
			// Marked as complete, so that nothing more is presumed of its manager.
			kept = append(kept, metav1.ManagedFieldsEntry{
				Manager: entry.Manager, Operation: metav1.ManagedFieldsOperationApply, FieldsV1: shared,
			})
		}
	}
	return kept
}

// Condense returns managed fields that tell Inspect all about some fields, so that a cache can drop the object's own
// and its annotations. They must not be sent to the API server.
func Condense(object metav1.Object, fields ...Field) []metav1.ManagedFieldsEntry {
	entries := object.GetManagedFields()
	kept, presumed := Narrow(entries, fields...), presume(object, fields)
	for _, entry := range entries {
		if entry.Subresource == presumedMark {
			presumed[entry.Manager] = slices.DeleteFunc(slices.Clone(fields), func(field Field) bool {
				return managed(entry, field) == nil
			})
		}
	}
	for _, manager := range slices.Sorted(maps.Keys(presumed)) {
		if declared := encode(setOf(presumed[manager])); declared != nil {
			kept = append(kept,
				metav1.ManagedFieldsEntry{Manager: manager, Subresource: presumedMark, FieldsV1: declared})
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
	// Presumed are the field managers of further tools that have the object, and may declare them.
	Presumed []string
}

// Inspect reads who else manages some fields of an object.
func Inspect(group, kind string, object metav1.Object, fields ...Field) Shared {
	shared := Shared{Group: group, Kind: kind, Name: object.GetName(), Fields: fields}
	for _, entry := range Condense(object, fields...) {
		switch {
		case entry.Manager == v1alpha1.FieldManager || slices.Contains(shared.Managers, entry.Manager):
		case entry.Subresource == presumedMark:
			shared.Presumed = append(shared.Presumed, entry.Manager)
		default:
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
	for _, manager := range slices.Concat(s.Managers, s.Presumed) {
		tool := toolOf(manager)
		if tool == nil {
			continue
		}
		effect := "and would revert a tuned value"
		if !slices.Contains(s.Managers, manager) {
			effect = "and reverts any tuned value that Git declares"
		}
		return fault.New(fault.ManagedByGitOps, "%s manages %s %s %s, so CoTuner only recommends. %s, then set %s: true",
			tool.name, s.Kind, s.Name, effect, tool.rule(s), confirm)
	}
	return nil
}
