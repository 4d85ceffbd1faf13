package lab

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
)

// checkOnlyTheManagerWritesRecords tries the ways in which someone who may write any ConfigMap could make a record.
func checkOnlyTheManagerWritesRecords(ctx context.Context, t *testing.T, l *Lab, namespace string) {
	t.Helper()
	kubectl(ctx, t, l, "create", "role", "editor", "-n", namespace, "--verb=*", "--resource=configmaps")
	kubectl(ctx, t, l, "create", "rolebinding", "editor", "-n", namespace, "--role=editor", "--user=editor")
	config := rest.CopyConfig(l.Config)
	config.Impersonate.UserName = "editor"
	editor, err := client.New(config, client.Options{})
	check(t, err)
	refused := func(err error) bool { return err != nil && strings.Contains(err.Error(), "vmclusters/status") }

	record := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: "record", Labels: map[string]string{v1alpha1.StateLabel: "true"},
		},
		BinaryData: map[string][]byte{"record.json.gz": {1}},
	}
	check(t, l.Wait(ctx, "a new record to be refused", patience, func(ctx context.Context) (bool, error) {
		return refused(editor.Create(ctx, record.DeepCopy(), client.DryRunAll)), nil
	}))

	plain := record.DeepCopy()
	plain.Name, plain.Labels = "plain", nil
	check(t, editor.Create(ctx, plain))
	plain.Labels = record.Labels
	if err := editor.Update(ctx, plain); !refused(err) {
		t.Errorf("labelling a ConfigMap as a record gave %v", err)
	}

	manager := managerClient(ctx, t, l)
	check(t, manager.Create(ctx, record))
	record.Annotations = map[string]string{"backed-up": "yes"}
	check(t, editor.Update(ctx, record))
	for name, edit := range map[string]func(*corev1.ConfigMap){
		"editing":     func(c *corev1.ConfigMap) { c.BinaryData["record.json.gz"] = []byte{2} },
		"freezing":    func(c *corev1.ConfigMap) { c.Immutable = new(true) },
		"unlabelling": func(c *corev1.ConfigMap) { c.Labels = nil },
	} {
		edited := record.DeepCopy()
		edit(edited)
		if err := editor.Update(ctx, edited); !refused(err) {
			t.Errorf("%s a record gave %v", name, err)
		}
	}
	record.BinaryData["record.json.gz"] = []byte{2}
	check(t, manager.Update(ctx, record))
	check(t, editor.Delete(ctx, record))
}
