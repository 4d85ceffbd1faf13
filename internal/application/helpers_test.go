package application

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy/parameter"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// resolve completes one parameter of the application shop.
func resolve(t *testing.T, fields string) parameter.Parameter {
	t.Helper()
	app := &v1alpha1.AppTuning{Spec: v1alpha1.AppTuningSpec{VMs: []string{"vm"}}}
	app.Name = "shop"
	must(t, yaml.UnmarshalStrict([]byte("[{"+fields+"}]"), &app.Spec.Parameters))
	resolved, err := parameter.Resolve(app)
	must(t, err)
	return resolved[0]
}

// setting is a number in the key app.yaml of a ConfigMap.
func setting(t *testing.T, configMap, path string) parameter.Parameter {
	t.Helper()
	return resolve(t, "name: size, min: 1, max: 99, "+
		"configMap: {name: "+configMap+", key: app.yaml, path: "+path+", ifMissing: Add}")
}

// anyName answers for every name with a fresh copy of one text, as decoding an answer does.
type anyName struct {
	client.Client

	text func(name string) string
	gets atomic.Int64
}

func (a *anyName) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	a.gets.Add(1)
	object.SetName(key.Name)
	object.SetLabels(map[string]string{v1alpha1.CredentialsLabel: "true"})
	switch object := object.(type) {
	case *corev1.ConfigMap:
		object.Data = map[string]string{"app.yaml": strings.Clone(a.text(key.Name))}
	case *corev1.Secret:
		object.Data = map[string][]byte{"token": []byte("t"), key.Name: []byte(a.text(key.Name))}
	}
	return nil
}
