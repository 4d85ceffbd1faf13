package soak

import (
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/policy"
)

func isIndex(name string) bool { return name == record.Name(clusterName) }

func isRecord(name string) bool { return !isIndex(name) }

// state returns some of the ConfigMaps that the operator keeps.
func (t *tenant) state(match func(name string) bool) []corev1.ConfigMap {
	var list corev1.ConfigMapList
	t.must(t.admin.List(t.t.Context(), &list, client.InNamespace(t.namespace), client.HasLabels{v1alpha1.StateLabel}))
	return slices.DeleteFunc(list.Items, func(found corev1.ConfigMap) bool { return !match(found.Name) })
}

// spoilState makes the index or one record unreadable for a while. Other groups must go on.
func (t *tenant) spoilState(content string) {
	defer t.midChange()()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(content))
	t.must(errors.Join(err, writer.Close()))

	app, stopped := t.anyApp(), t.apps
	name := record.Name(clusterName)
	if t.random.IntN(3) > 0 {
		members := policy.Members{VMs: slices.Sorted(slices.Values(app.entries)), Apps: []string{app.tuning}}
		name, stopped = record.GroupName(clusterName, members.ID()), []*application{app}
	}
	var stored corev1.ConfigMap
	t.must(t.admin.Get(t.t.Context(), t.key(name), &stored))
	backup := maps.Clone(stored.BinaryData)
	for key := range stored.BinaryData {
		stored.BinaryData[key] = packed.Bytes()
	}
	t.must(t.admin.Update(t.t.Context(), &stored))

	t.unreadable = true
	since, value := t.ticks, app.stored
	t.excuse(1+t.random.IntN(longestUnmeasured+ticksPerInterval), stopped...)
	if app.stored != value || slices.ContainsFunc(app.machines, func(m *machine) bool { return m.asked >= since }) {
		t.errorf("%s was changed while %s could not be read", app.name, name)
	}
	// This fails if the operator has written over what it could not read.
	stored.BinaryData = backup
	t.must(t.admin.Update(t.t.Context(), &stored))
	t.unreadable = false
}

// loseState deletes ConfigMaps, and in half the cases the operator's memory with them.
func (t *tenant) loseState(match func(name string) bool) {
	defer t.midChange()()
	for _, lost := range t.state(match) {
		t.must(t.admin.Delete(t.t.Context(), &lost))
	}
	if t.random.IntN(2) == 0 {
		t.replaceOperator()
	}
	t.advance(4)
}

// restore puts a backup in place of whatever is stored.
func (t *tenant) restore(backup []corev1.ConfigMap) {
	t.tracef("a backup is restored")
	for _, old := range backup {
		old.ResourceVersion, old.UID, old.ManagedFields = "", "", nil
		err := t.admin.Update(t.t.Context(), &old)
		if apierrors.IsNotFound(err) {
			err = t.admin.Create(t.t.Context(), &old)
		}
		t.must(err)
	}
}

// rewindRecords goes back, in the middle of one change, to the middle of an earlier one.
func (t *tenant) rewindRecords() {
	calmDown := t.midChange()
	backup := t.state(isRecord)
	t.advance(1 + t.random.IntN(4))
	calmDown()
	defer t.midChange()()
	t.restore(backup)
	t.advance(4)
}

// rewindIndex goes back to an index that lists groups which are no more.
func (t *tenant) rewindIndex() {
	part := t.join()
	t.advance(1)
	backup := t.state(isIndex)
	part()
	defer t.midChange()()
	t.restore(backup)
	t.advance(4)
}
