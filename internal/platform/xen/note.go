package xen

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
)

var _ platform.NoteKeeper = (*Platform)(nil)

// SetNotes implements platform.NoteKeeper. The agent does not take a note for a request, as the generation stays.
func (p *Platform) SetNotes(ctx context.Context, machine platform.Machine, notes platform.Notes) error {
	// A write that failed may have landed all the same.
	defer p.noted.Store(machine.NamespacedName, new(byte))
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		found, err := p.read(ctx, p.Reader, machine.NamespacedName)
		if err != nil {
			return err
		}
		if platform.NotesOf(found.domain) == notes {
			return nil
		}
		notes.WriteTo(&found.domain.ObjectMeta)
		return p.Client.Update(ctx, found.domain, client.FieldOwner(v1alpha1.FieldManager))
	})
}

// latest reads a domain from the cache, unless that may be behind a note of ours.
func (p *Platform) latest(ctx context.Context, key types.NamespacedName) (*report, error) {
	cached, err := p.read(ctx, p.Client, key)
	write, noted := p.noted.Load(key)
	if err != nil || !noted {
		return cached, err
	}
	fresh, err := p.read(ctx, p.Reader, key)
	if err == nil && fresh.domain.ResourceVersion == cached.domain.ResourceVersion {
		p.noted.CompareAndDelete(key, write)
	}
	return fresh, err
}
