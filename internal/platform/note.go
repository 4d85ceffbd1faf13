package platform

import (
	"context"

	"cotuner.io/cotuner/api/v1alpha1"
)

// NoteAnnotation holds the note on a machine's own object.
const NoteAnnotation = "cotuner.io/boot-settings"

// Watcher tells of edits as they happen. Without it they are found at the end of an interval.
type Watcher interface {
	// OnChange has changed called whenever anyone edits a machine's spec. Call it before the first Inspect.
	OnChange(changed func(namespace string, machine v1alpha1.VM))
}

// NoteKeeper keeps a short text on a machine's own object, where it outlasts every policy and record.
type NoteKeeper interface {
	// SetNote makes Inspect give that Note from now on. An empty one removes it.
	SetNote(ctx context.Context, machine Machine, note string) error
}
