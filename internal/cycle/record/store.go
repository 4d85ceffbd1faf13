package record

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/history"
)

// Stored is a group's record and the ConfigMaps that it came from.
type Stored struct {
	*Record

	client client.Client
	file   *file
	// past is nil for as long as Past fits in file with the rest.
	past *file
}

// Load reads a group's record, or starts one. It may be called from several goroutines.
// A record that cannot be read gives a *fault.Fault, and is left as it is.
func (s *Store) Load(ctx context.Context, id string) (*Stored, error) {
	stored, err := readGroup(ctx, s.client, client.ObjectKeyFromObject(s.cluster), id)
	if err != nil {
		return nil, err
	}
	if s.adopt(stored).file.saved() {
		return stored, nil
	}
	// Nothing may be tried before it is known that the outcome can be saved.
	return stored, stored.Save(ctx)
}

// Small reports whether the record may be kept in memory. That of one VM with no application is a third of this.
func (s *Stored) Small() bool {
	const most = 48 << 10
	return s.file.size <= most && s.past == nil
}

// Owns reports whether a record was loaded under this index, and not under one that has been deleted since.
func (s *Store) Owns(stored *Stored) bool { return stored.file.OwnerReferences[0].UID == s.file.UID }

func (s *Store) adopt(stored *Stored) *Stored {
	stored.client = s.client
	stored.file.own([]metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: s.file.Name, UID: s.file.UID}})
	return stored
}

func readGroup(ctx context.Context, c client.Reader, cluster client.ObjectKey, id string) (*Stored, error) {
	f, found, err := read(ctx, c, cluster.Namespace, GroupName(cluster.Name, id), maxGroup)
	stored := &Stored{Record: cmp.Or(found.record, new(Record)), file: f}
	switch {
	case err != nil:
		return nil, err
	case f.exists() && found.record == nil:
		return nil, unreadable(f.Name, errors.New("it does not hold a group's record"))
	case found.pastApart:
		stored.Past, err = stored.readPast(ctx, c)
	}
	return stored, err
}

// readPast gives nothing for a ConfigMap that is lost or damaged, as Prometheus can be asked again.
func (s *Stored) readPast(ctx context.Context, c client.Reader) (history.State, error) {
	f, found, err := read(ctx, c, s.file.Namespace, pastName(s.file.Name), maxGroup)
	if f == nil {
		return history.State{}, err
	}
	s.past = f
	return cmp.Or(found.record, new(Record)).Past, nil
}

// Save writes the record if it changed. It fails if anyone else has written since Load.
// A record that would not fit has its Past stored apart from then on, and after that sheds what it can.
func (s *Stored) Save(ctx context.Context) error {
	if s.past == nil {
		err := s.file.write(ctx, s.client, content{record: s.Record})
		if !errors.Is(err, errTooLarge) {
			return err
		}
		if _, err := s.readPast(ctx, s.client); err != nil {
			return err
		}
	}
	if err := s.savePast(ctx); err != nil {
		return err
	}
	return s.saveRest(ctx)
}

func (s *Stored) savePast(ctx context.Context) error {
	const shed = 3 * 24 * time.Hour
	s.past.own(s.file.OwnerReferences)
	for kept := history.Kept - shed; ; kept -= shed {
		err := s.past.write(ctx, s.client, content{record: &Record{State: engine.State{Past: s.Past}}})
		if !errors.Is(err, errTooLarge) || kept <= 0 {
			return err
		}
		s.Past.Forget(kept)
	}
}

func (s *Stored) saveRest(ctx context.Context) error {
	write := func() error {
		rest := *s.Record
		rest.Past = history.State{}
		return s.file.write(ctx, s.client, content{record: &rest, pastApart: true})
	}
	err := write()
	for _, shed := range []func(){s.shortenMessages, s.dropOlderIntervals, s.dropStrategies} {
		if errors.Is(err, errTooLarge) {
			shed()
			err = write()
		}
	}
	if errors.Is(err, errTooLarge) {
		return fault.New("StateTooLarge",
			"the state of one group does not fit in ConfigMap %s; let fewer machines share applications", s.file.Name)
	}
	return err
}

// Read joins all records of a VMCluster, without writing anything. The result is empty if there are none.
func Read(ctx context.Context, c client.Reader, cluster client.ObjectKey) (*Record, error) {
	_, found, err := read(ctx, c, cluster.Namespace, Name(cluster.Name), maxIndex)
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
		stored, err := readGroup(ctx, c, cluster, id)
		if err != nil {
			return nil, err
		}
		records = append(records, stored.Record)
	}
	return Join(records...), nil
}
