package record

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/tuner"
)

// Index says which records a VMCluster has. Its ConfigMap owns theirs, so that deleting it deletes all.
type Index struct {
	// Owner is the UID of the VMCluster that the index was last used for.
	Owner types.UID    `json:"owner"`
	Edits policy.Edits `json:"edits"`
	// Groups has the VMs of each group that has a record, by its ID.
	Groups map[string][]string `json:"groups,omitempty"`
	// Spent has the IDs of records that have been dealt out to other groups, until they are deleted.
	Spent []string `json:"spent,omitempty"`
	// Absent has the IDs of the records of lone VMs that have left, oldest first. A label that is missing for
	// a moment takes a VM from its selector, and must not cost it its original size.
	Absent []string `json:"absent,omitempty"`
	// Savings are those of the groups that are no more, the absent ones included.
	Savings Savings `json:"savings,omitzero"`
}

// mostAbsent is how many records of VMs that have left are kept.
const mostAbsent = 200

// Store is the index of one VMCluster, and the way to its records.
type Store struct {
	Index

	client  client.Client
	cluster *policy.Cluster
	file    *file
}

// Open reads a VMCluster's index, or starts one, and tells the cluster which edits concern every group.
// It migrates format 1. The client must not read ConfigMaps from a cache.
// An index that cannot be read gives a *fault.Fault, and is left as it is.
func Open(ctx context.Context, c client.Client, cluster *policy.Cluster) (*Store, error) {
	f, found, err := read(ctx, c, cluster.Namespace, Name(cluster.Name), maxIndex)
	if err != nil {
		return nil, err
	}
	if found.record != nil {
		return nil, unreadable(f.Name, errors.New("it holds a group's record, not an index"))
	}
	s := &Store{client: c, cluster: cluster, file: f}
	if found.index != nil {
		s.Index = *found.index
	}
	// A restore from a backup gives the VMCluster a new UID, and generations that start anew.
	if s.Owner != cluster.UID {
		s.Owner, s.Edits = cluster.UID, policy.Edits{}
	}
	s.Edits.Follow(cluster)

	// Foreground deletion takes dependents first, so records that a restore will need have no owner until then.
	if slices.Contains(cluster.Finalizers, v1alpha1.RestoreFinalizer) {
		f.own(nil)
	} else {
		f.own(ownedBy(cluster.VMCluster))
	}
	if found.format1 != nil {
		err = s.deal(ctx, found.format1.migrate(cluster), cluster.Groups())
	}
	if err != nil {
		return nil, err
	}
	return s, s.save(ctx)
}

func (s *Store) save(ctx context.Context) error {
	return s.file.write(ctx, s.client, content{index: &s.Index})
}

// Has reports whether a group has its record, so that it may run.
func (s *Store) Has(id string) bool {
	_, listed := s.Groups[id]
	return listed
}

// Holds reports whether these groups have records, and no others do.
func (s *Store) Holds(groups []policy.Group) bool {
	return len(groups) == len(s.Groups) && len(s.Obsolete(groups)) == 0 && len(s.Spent) == 0
}

// Obsolete returns the IDs of the records whose groups are not among these.
func (s *Store) Obsolete(groups []policy.Group) []string {
	obsolete := maps.Clone(s.Groups)
	for _, group := range groups {
		delete(obsolete, group.Members().ID())
	}
	return slices.Sorted(maps.Keys(obsolete))
}

// Regroup deals the obsolete records out to the groups that have none. None of those records may be in use.
// The write of the index is what counts: until then the old records are whole, so it can be repeated after a crash.
func (s *Store) Regroup(ctx context.Context, groups []policy.Group) error {
	// A group that came back would take its spent record for a current one, and count its savings again.
	if err := s.deleteSpent(ctx); err != nil {
		return err
	}
	next := *s
	next.Groups, next.Absent = maps.Clone(s.Groups), slices.Clone(s.Absent)
	var records []*Record
	for _, id := range s.Obsolete(groups) {
		stored, err := readGroup(ctx, s.client, client.ObjectKeyFromObject(s.cluster), id)
		if err != nil {
			return err
		}
		records = append(records, stored.Record)
		if s.leftAlone(id) {
			next.Absent = append(next.Absent, id)
		} else {
			next.Spent = append(next.Spent, id)
		}
		delete(next.Groups, id)
	}
	if err := next.deal(ctx, Join(records...), groups); err != nil {
		return err
	}
	excess := max(len(next.Absent)-mostAbsent, 0)
	next.Spent, next.Absent = append(next.Spent, next.Absent[:excess]...), next.Absent[excess:]
	if err := next.save(ctx); err != nil {
		return err
	}
	s.Index = next.Index
	return s.deleteSpent(ctx)
}

// leftAlone reports whether a group was one VM with no application, which the policy no longer covers.
func (s *Store) leftAlone(id string) bool {
	vms := s.Groups[id]
	covered := func(vm v1alpha1.VM) bool { return vm.Name == vms[0] }
	return len(vms) == 1 && id == policy.Members{VMs: vms}.ID() && !slices.ContainsFunc(s.cluster.Spec.VMs, covered)
}

// takeBack returns the record of a group that was absent, or an empty one if that cannot be read.
func (s *Store) takeBack(ctx context.Context, id string) (*Record, error) {
	s.Absent = slices.DeleteFunc(s.Absent, func(absent string) bool { return absent == id })
	stored, err := readGroup(ctx, s.client, client.ObjectKeyFromObject(s.cluster), id)
	if _, unreadable := errors.AsType[*fault.Fault](err); unreadable {
		return new(Record), nil
	} else if err != nil {
		return nil, err
	}
	return stored.Record, nil
}

func (s *Store) deleteSpent(ctx context.Context) error {
	for _, id := range s.Spent {
		record := GroupName(s.cluster.Name, id)
		for _, name := range []string{pastName(record), record} {
			spent := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.cluster.Namespace, Name: name}}
			if err := s.client.Delete(ctx, spent); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("deleting the learned state of a former group: %w", err)
			}
		}
	}
	s.Spent = nil
	return s.save(ctx)
}

// deal gives each group that has no record its part of whole. A group that whole knows nothing of keeps whatever
// is stored under its name, which is its own record if the index was lost.
func (s *Store) deal(ctx context.Context, whole *Record, groups []policy.Group) error {
	for _, group := range groups {
		members := group.Members()
		if s.Has(members.ID()) {
			continue
		}
		part := whole.Part(members)
		if slices.Contains(s.Absent, members.ID()) {
			absent, err := s.takeBack(ctx, members.ID())
			if err != nil {
				return err
			}
			// A part has no savings, which the index has counted already.
			if len(part.VMs) == 0 {
				part = absent.Part(members)
			}
		}
		if len(part.VMs)+len(part.Apps) > 0 {
			f, _, err := read(ctx, s.client, s.cluster.Namespace, GroupName(s.cluster.Name, members.ID()), maxGroup)
			if f == nil {
				return err
			}
			if err := s.adopt(&Stored{Record: part, file: f}).Save(ctx); err != nil {
				return err
			}
		}
		tuner.Put(&s.Groups, members.ID(), members.VMs)
	}
	s.Savings = s.Savings.Plus(whole.Savings)
	return nil
}

// Own makes a VMCluster's records go when it does.
func Own(ctx context.Context, c client.Client, cluster *v1alpha1.VMCluster) error {
	f, _, err := read(ctx, c, cluster.Namespace, Name(cluster.Name), maxIndex)
	if _, foreign := errors.AsType[*fault.Fault](err); f == nil && !foreign {
		return err
	}
	if f == nil || !f.exists() {
		return nil
	}
	f.OwnerReferences = ownedBy(cluster)
	return client.IgnoreNotFound(c.Update(ctx, f.ConfigMap))
}

func ownedBy(cluster *v1alpha1.VMCluster) []metav1.OwnerReference {
	owner := metav1.NewControllerRef(cluster, v1alpha1.GroupVersion.WithKind("VMCluster"))
	owner.BlockOwnerDeletion = nil
	return []metav1.OwnerReference{*owner}
}
