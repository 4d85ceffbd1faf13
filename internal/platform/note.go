package platform

import "context"

// NoteAnnotation holds the note on a machine's own object.
const NoteAnnotation = "cotuner.io/boot-settings"

// NoteKeeper keeps a short text on a machine's own object, where it outlasts every policy and record.
type NoteKeeper interface {
	// SetNote makes Inspect give that Note from now on. An empty one removes it.
	SetNote(ctx context.Context, machine Machine, note string) error
}
