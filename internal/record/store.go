package record

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;create;update

// Label marks the ConfigMaps that hold records.
const Label = "cotuner.io/state"

const dataKey = "record.json.gz"

// Name is the ConfigMap that holds a VMCluster's record.
func Name(cluster string) string { return "cotuner-state-" + cluster }

// Stored is a record and the ConfigMap that it came from.
type Stored struct {
	*Record

	client    client.Client
	configMap *corev1.ConfigMap
	saved     []byte
}

// Load reads a VMCluster's record, or starts one. The client must not read ConfigMaps from a cache.
// A record that cannot be read gives a *fault.Fault and is left as it is: starting afresh would
// forget how much memory the servers need after a crash.
func Load(ctx context.Context, c client.Client, cluster *v1alpha1.VMCluster) (*Stored, error) {
	key := client.ObjectKey{Namespace: cluster.Namespace, Name: Name(cluster.Name)}
	stored := &Stored{Record: new(Record), client: c, configMap: new(corev1.ConfigMap)}
	switch err := c.Get(ctx, key, stored.configMap); {
	case apierrors.IsNotFound(err):
		stored.configMap.ObjectMeta = metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{Label: "true"}}
	case err != nil:
		return nil, fmt.Errorf("reading the learned state: %w", err)
	default:
		if err := stored.decode(); err != nil {
			return nil, err
		}
	}
	// A restore from backup gives the VMCluster a new UID; it keeps what was learnt, but not the step.
	if !metav1.IsControlledBy(stored.configMap, cluster) {
		owner := metav1.NewControllerRef(cluster, v1alpha1.GroupVersion.WithKind("VMCluster"))
		owner.BlockOwnerDeletion = nil
		stored.configMap.OwnerReferences = []metav1.OwnerReference{*owner}
		stored.Revision, stored.saved = "", nil
		// Nothing may be tried before it is known that the outcome can be saved.
		if err := stored.Save(ctx); err != nil {
			return nil, err
		}
	}
	return stored, nil
}

func (s *Stored) decode() (err error) {
	name := s.configMap.Name
	if s.configMap.Labels[Label] != "true" {
		return fault.New("StateNameTaken", "ConfigMap %s is needed for the learned state but lacks the label %s; rename it or the VMCluster", name, Label)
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

// Save writes the record if it changed. It fails if anyone else has written since Load.
func (s *Stored) Save(ctx context.Context) error {
	plain, err := marshal(s.Record)
	if err != nil || bytes.Equal(plain, s.saved) {
		return err
	}
	packed, err := compress(plain)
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
