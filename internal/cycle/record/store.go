package record

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/tuner/history"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;create;update

const dataKey = "record.json.gz"

// Name is the ConfigMap that holds a VMCluster's record.
func Name(cluster string) string { return "cotuner-state-" + cluster }

// Stored is a record and the ConfigMap that it came from.
type Stored struct {
	*Record

	// RequiredHistory is what Save must keep of the tuner's history to make the record fit. Load sets it to all.
	RequiredHistory time.Duration

	client    client.Client
	configMap *corev1.ConfigMap
	saved     []byte
}

// Load reads a VMCluster's record, or starts one. The client must not read ConfigMaps from a cache.
// A record that cannot be read gives a *fault.Fault and is left as it is: starting afresh would
// forget how much memory the servers need after a crash.
func Load(ctx context.Context, c client.Client, cluster *v1alpha1.VMCluster) (*Stored, error) {
	stored, err := read(ctx, c, client.ObjectKeyFromObject(cluster))
	if apierrors.IsNotFound(err) {
		meta := metav1.ObjectMeta{Namespace: cluster.Namespace, Name: Name(cluster.Name), Labels: map[string]string{v1alpha1.StateLabel: "true"}}
		stored = &Stored{Record: new(Record), configMap: &corev1.ConfigMap{ObjectMeta: meta}}
	} else if err != nil {
		return nil, err
	}
	stored.client, stored.RequiredHistory = c, history.Kept

	// Foreground deletion takes dependents first, so a record that a restore will need has no owner until then.
	var owners []metav1.OwnerReference
	if !slices.Contains(cluster.Finalizers, v1alpha1.RestoreFinalizer) {
		owners = ownedBy(cluster)
	}
	if stored.Owner == cluster.UID && len(owners) == len(stored.configMap.OwnerReferences) {
		return stored, nil
	}
	// A restore from backup gives the VMCluster a new UID; it keeps what was learnt, but not the step.
	if stored.Owner != cluster.UID {
		stored.Owner, stored.Revision = cluster.UID, ""
	}
	stored.configMap.OwnerReferences, stored.saved = owners, nil
	// Nothing may be tried before it is known that the outcome can be saved.
	return stored, stored.Save(ctx)
}

// Read returns a VMCluster's record without writing anything.
func Read(ctx context.Context, c client.Reader, cluster client.ObjectKey) (*Record, error) {
	stored, err := read(ctx, c, cluster)
	return stored.Record, err
}

func read(ctx context.Context, c client.Reader, cluster client.ObjectKey) (*Stored, error) {
	stored := &Stored{configMap: new(corev1.ConfigMap)}
	if err := c.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: Name(cluster.Name)}, stored.configMap); err != nil {
		return stored, fmt.Errorf("reading the learned state: %w", err)
	}
	return stored, stored.decode()
}

// Own makes the record go when its VMCluster does.
func Own(ctx context.Context, c client.Client, cluster *v1alpha1.VMCluster) error {
	configMap := new(corev1.ConfigMap)
	err := c.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: Name(cluster.Name)}, configMap)
	if err == nil && configMap.Labels[v1alpha1.StateLabel] == "true" {
		configMap.OwnerReferences = ownedBy(cluster)
		err = c.Update(ctx, configMap)
	}
	return client.IgnoreNotFound(err)
}

func ownedBy(cluster *v1alpha1.VMCluster) []metav1.OwnerReference {
	owner := metav1.NewControllerRef(cluster, v1alpha1.GroupVersion.WithKind("VMCluster"))
	owner.BlockOwnerDeletion = nil
	return []metav1.OwnerReference{*owner}
}

func (s *Stored) decode() (err error) {
	name := s.configMap.Name
	if s.configMap.Labels[v1alpha1.StateLabel] != "true" {
		return fault.New("StateNameTaken", "ConfigMap %s is needed for the learned state but lacks the label %s; rename it or the VMCluster", name, v1alpha1.StateLabel)
	}
	if s.saved, err = expand(s.configMap.BinaryData[dataKey]); err == nil {
		s.Record, err = unmarshal(s.saved)
	}
	switch {
	case errors.Is(err, ErrNewer):
		return fault.New("StateTooNew", "ConfigMap %s: %v; upgrade CoTuner, or delete the ConfigMap to learn afresh", name, err)
	case err != nil:
		return fault.New("StateCorrupt", "ConfigMap %s cannot be read: %v; restore it from a backup, or delete it to learn afresh", name, err)
	}
	return nil
}

// Save writes the record if it changed, without its oldest history if it would not fit otherwise.
// It fails if anyone else has written since Load.
func (s *Stored) Save(ctx context.Context) error {
	plain, err := marshal(s.Record)
	if err != nil || bytes.Equal(plain, s.saved) {
		return err
	}
	packed, err := compress(plain)
	// The extra day keeps a VM with a few hours' gap from falling short of what is required.
	const shed, spare = 3 * 24 * time.Hour, 24 * time.Hour
	for kept, least := history.Kept, s.RequiredHistory+spare; err != nil && kept > least; {
		kept = max(kept-shed, least)
		s.Past.Forget(kept)
		if plain, err = marshal(s.Record); err == nil {
			packed, err = compress(plain)
		}
	}
	if err != nil {
		return fault.New("StateTooLarge", "the learned state cannot be stored: %v", err)
	}
	s.configMap.BinaryData = map[string][]byte{dataKey: packed}
	if s.configMap.ResourceVersion == "" {
		err = s.client.Create(ctx, s.configMap)
	} else {
		err = s.client.Update(ctx, s.configMap)
	}
	if err != nil {
		return fmt.Errorf("saving the learned state: %w", err)
	}
	s.saved = plain
	return nil
}
