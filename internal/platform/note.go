package platform

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
)

// The annotations that hold a machine's Notes.
const (
	BootSettingsAnnotation = "cotuner.io/boot-settings"
	OriginalSizeAnnotation = "cotuner.io/original-size"
)

// Notes are short texts on a machine's own object, where they outlast every policy and record.
type Notes struct{ BootSettings, OriginalSize string }

// NotesOf reads an object's notes.
func NotesOf(object metav1.Object) Notes {
	all := object.GetAnnotations()
	return Notes{BootSettings: all[BootSettingsAnnotation], OriginalSize: all[OriginalSizeAnnotation]}
}

// WriteTo sets an object's notes, and removes those that are empty.
func (n Notes) WriteTo(object *metav1.ObjectMeta) {
	set := func(key, text string) {
		if text == "" {
			delete(object.Annotations, key)
		} else {
			metav1.SetMetaDataAnnotation(object, key, text)
		}
	}
	set(BootSettingsAnnotation, n.BootSettings)
	set(OriginalSizeAnnotation, n.OriginalSize)
}

// Watcher tells of edits as they happen. Without it they are found at the end of an interval.
type Watcher interface {
	// OnChange has changed called whenever anyone edits a machine's spec. Call it before the first Inspect.
	OnChange(changed func(namespace string, machine v1alpha1.VM))
}

// NoteKeeper keeps Notes.
type NoteKeeper interface {
	// SetNotes makes Inspect give these Notes from now on.
	SetNotes(ctx context.Context, machine Machine, notes Notes) error
}
