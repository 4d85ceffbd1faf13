package record

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;create;update;delete

const dataKey = "record.json.gz"

// Name is the ConfigMap that holds a VMCluster's index.
func Name(cluster string) string { return "cotuner-state-" + cluster }

// GroupName is the ConfigMap that holds the record of one of a VMCluster's groups.
func GroupName(cluster, id string) string { return Name(cluster) + "." + id }

// pastName is the ConfigMap that holds the five weeks of a group whose record has no room for them.
func pastName(record string) string { return record + "-past" }

// file is one ConfigMap, which need not exist yet, and what it held.
type file struct {
	*corev1.ConfigMap

	// sum and size are of the text that it held when it was last read or written. The sum is zero if it must be written.
	sum  [sha256.Size]byte
	size int
}

// read gives no content for a ConfigMap that does not exist, and a *fault.Fault for one that cannot be understood.
func read(ctx context.Context, c client.Reader, namespace, name string, limit int) (*file, content, error) {
	f := &file{ConfigMap: new(corev1.ConfigMap)}
	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, f.ConfigMap)
	switch {
	case apierrors.IsNotFound(err):
		labels := map[string]string{v1alpha1.StateLabel: "true"}
		f.ConfigMap = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}}
		return f, content{}, nil
	case err != nil:
		return nil, content{}, fmt.Errorf("reading the learned state: %w", err)
	case f.Labels[v1alpha1.StateLabel] != "true":
		return nil, content{}, fault.New("StateNameTaken",
			"ConfigMap %s is needed for the learned state but lacks the label %s; rename it or the VMCluster",
			name, v1alpha1.StateLabel)
	}
	var found content
	plain, err := expand(f.BinaryData[dataKey], limit)
	if err == nil {
		f.sum, f.size = sha256.Sum256(plain), len(plain)
		found, err = unmarshal(plain, limit)
	}
	if err != nil {
		return f, content{}, unreadable(name, err)
	}
	return f, found, nil
}

func unreadable(name string, err error) *fault.Fault {
	if errors.Is(err, errNewer) {
		return fault.New("StateTooNew",
			"ConfigMap %s: %v; upgrade CoTuner, or delete the ConfigMap to learn afresh", name, err)
	}
	return fault.New("StateCorrupt",
		"ConfigMap %s cannot be read: %v; restore it from a backup, or delete it to learn afresh", name, err)
}

func (f *file) exists() bool { return f.ResourceVersion != "" }

// saved reports whether the ConfigMap exists with its owners.
func (f *file) saved() bool { return f.sum != [sha256.Size]byte{} }

// own makes the next write set these owners, if they differ.
func (f *file) own(owners []metav1.OwnerReference) {
	if !equality.Semantic.DeepEqual(f.OwnerReferences, owners) {
		f.OwnerReferences, f.sum = owners, [sha256.Size]byte{}
	}
}

// write stores what differs from the last version, and fails if anyone else has written since.
func (f *file) write(ctx context.Context, c client.Writer, what content) error {
	plain, err := marshal(what)
	sum := sha256.Sum256(plain)
	if err != nil || sum == f.sum {
		return err
	}
	packed, err := compress(plain)
	if err != nil {
		return err
	}
	f.BinaryData = map[string][]byte{dataKey: packed}
	if f.exists() {
		err = c.Update(ctx, f.ConfigMap)
	}
	if !f.exists() || apierrors.IsNotFound(err) {
		f.ResourceVersion, f.UID = "", ""
		err = c.Create(ctx, f.ConfigMap)
	}
	if err != nil {
		return fmt.Errorf("saving the learned state: %w", err)
	}
	f.sum, f.size, f.BinaryData, f.ManagedFields = sum, len(plain), nil, nil
	return nil
}
