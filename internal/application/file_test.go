package application

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/test/controlplane"
)

// files are the ConfigMaps of a real API server.
type files struct{ client.Client }

func (f files) session() *Session { return &Session{Client: f.Client, Namespace: "default"} }

func (f files) put(t *testing.T, name, key, text string) {
	t.Helper()
	configMap := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Data: map[string]string{key: text},
	}
	must(t, client.IgnoreAlreadyExists(f.Create(t.Context(), configMap)))
	must(t, f.Update(t.Context(), configMap))
}

func (f files) want(t *testing.T, name, key, text string) {
	t.Helper()
	var configMap corev1.ConfigMap
	must(t, f.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: name}, &configMap))
	if got := configMap.Data[key]; got != text {
		t.Errorf("the file has %.80q, want %.80q", got, text)
	}
}

func newFiles(t *testing.T) files {
	t.Helper()
	plane, err := controlplane.New()
	must(t, err)
	config, err := plane.Start()
	must(t, err)
	t.Cleanup(func() { must(t, plane.Stop()) })
	api, err := client.New(config, client.Options{})
	must(t, err)
	return files{api}
}

func TestWritesToASharedConfigMap(t *testing.T) {
	f := newFiles(t)
	for size, rest := range map[string]string{"small": "", "heavy": "#" + strings.Repeat("x", 100<<10)} {
		t.Run(size+"/a setting that someone has changed is not overwritten", func(t *testing.T) {
			p, session := setting(t, size, "a"), f.session()
			for _, theirs := range []string{"a: 8\n", "b: 7\n"} {
				f.put(t, size, "app.yaml", "a: 7\n"+rest)
				wantSeven(t, session, p)
				f.put(t, size, "app.yaml", theirs+rest)
				if err := session.WriteFile(t.Context(), p, 9); !apierrors.IsConflict(err) {
					t.Errorf("got %v, want a conflict", err)
				}
				f.want(t, size, "app.yaml", theirs+rest)
			}
		})
		t.Run(size+"/a session follows its own writes", func(t *testing.T) {
			f.put(t, size, "app.yaml", "a: 7\n"+rest)
			p, session := setting(t, size, "a"), f.session()
			wantSeven(t, session, p)
			must(t, session.WriteFile(t.Context(), p, 8))
			must(t, session.WriteFile(t.Context(), p, 9))
			f.put(t, size, "app.yaml", "a: 7\n"+rest)
			if err := session.WriteFile(t.Context(), p, 10); !apierrors.IsConflict(err) {
				t.Errorf("got %v, want a conflict", err)
			}
		})
		t.Run(size+"/applications write their own settings at once", func(t *testing.T) {
			const text = "k0: 7\nk1: 7\nk2: 7\nk3: 7\n"
			f.put(t, size, "app.yaml", text+rest)
			var writes []func()
			for i := range 4 {
				p, session := setting(t, size, fmt.Sprint("k", i)), f.session()
				wantSeven(t, session, p)
				writes = append(writes, func() {
					if err := session.WriteFile(t.Context(), p, 8); err != nil {
						t.Error(err)
					}
				})
			}
			var writers sync.WaitGroup
			for _, write := range writes {
				writers.Go(write)
			}
			writers.Wait()
			f.want(t, size, "app.yaml", strings.ReplaceAll(text, "7", "8")+rest)
		})
	}

	t.Run("two sessions fill a ConfigMap that neither found", func(t *testing.T) {
		a, b := resolve(t, "name: a, min: 1, max: 9"), resolve(t, "name: b, min: 1, max: 9")
		first, second := f.session(), f.session()
		first.ReadFile(t.Context(), a)
		second.ReadFile(t.Context(), b)
		must(t, first.WriteFile(t.Context(), a, 1))
		must(t, second.WriteFile(t.Context(), b, 2))
		f.want(t, "shop-tuned", "a", "1")
		f.want(t, "shop-tuned", "b", "2")
	})
	t.Run("a heap is not cut below a floor that was raised after the reading", func(t *testing.T) {
		p := resolve(t, "preset: jvm/heap, min: 256Mi, max: 2Gi, configMap: {name: jvm, key: options}")
		session := f.session()
		f.put(t, "jvm", "options", "-Xms128m -Xmx1g")
		session.ReadFile(t.Context(), p)
		f.put(t, "jvm", "options", "-Xms1g -Xmx1g")
		if err := session.WriteFile(t.Context(), p, 512<<20); !apierrors.IsConflict(err) {
			t.Errorf("got %v, want a conflict", err)
		}
	})
}
