package record

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/history"
)

// Stored is a group's record and the ConfigMap that it came from.
type Stored struct {
	*Record

	client client.Writer
	file   *file
}

// Load reads a group's record, or starts one. It may be called from several goroutines.
// A record that cannot be read gives a *fault.Fault, and is left as it is.
func (s *Store) Load(ctx context.Context, id string) (*Stored, error) {
	f, record, err := readGroup(ctx, s.client, client.ObjectKeyFromObject(s.cluster), id)
	if err != nil {
		return nil, err
	}
	stored := s.stored(f, record)
	if f.plain != nil {
		return stored, nil
	}
	// Nothing may be tried before it is known that the outcome can be saved.
	return stored, stored.Save(ctx)
}

// Owns reports whether a record was loaded under this index, and not under one that has been deleted since.
func (s *Store) Owns(stored *Stored) bool { return stored.file.OwnerReferences[0].UID == s.file.UID }

func (s *Store) stored(f *file, record *Record) *Stored {
	f.own([]metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: s.file.Name, UID: s.file.UID}})
	return &Stored{Record: record, client: s.client, file: f}
}

func readGroup(ctx context.Context, c client.Reader, cluster client.ObjectKey, id string) (*file, *Record, error) {
	f, found, err := read(ctx, c, cluster.Namespace, GroupName(cluster.Name, id))
	switch {
	case err != nil:
		return nil, nil, err
	case !f.exists():
		return f, new(Record), nil
	case found.record == nil:
		return nil, nil, unreadable(f.Name, errors.New("it does not hold a group's record"))
	}
	return f, found.record, nil
}

// Save writes the record if it changed. It fails if anyone else has written since Load.
// A record that would not fit loses its oldest history, and at worst what the strategies have learnt.
func (s *Stored) Save(ctx context.Context) error {
	const shed = 3 * 24 * time.Hour
	err := s.write(ctx)
	for kept := history.Kept - shed; errors.Is(err, errTooLarge) && kept > 0; kept -= shed {
		s.Past.Forget(kept)
		err = s.write(ctx)
	}
	if errors.Is(err, errTooLarge) {
		s.Learning = engine.Learning{Guard: s.Learning.Guard}
		err = s.write(ctx)
	}
	return err
}

func (s *Stored) write(ctx context.Context) error {
	plain, err := marshal(nil, s.Record)
	if err != nil {
		return err
	}
	return s.file.write(ctx, s.client, plain)
}

// Read joins all records of a VMCluster, without writing anything. The result is empty if there are none.
func Read(ctx context.Context, c client.Reader, cluster client.ObjectKey) (*Record, error) {
	_, found, err := read(ctx, c, cluster.Namespace, Name(cluster.Name))
	switch {
	case err != nil:
		return nil, err
	case found.format1 != nil:
		return found.format1.learnt(), nil
	case found.index == nil:
		return new(Record), nil
	}
	records := []*Record{{Savings: found.index.Savings}}
	for _, id := range slices.Sorted(maps.Keys(found.index.Groups)) {
		_, record, err := readGroup(ctx, c, cluster, id)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return Join(records...), nil
}
