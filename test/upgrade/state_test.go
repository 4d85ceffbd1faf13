//go:build upgrade

package upgrade

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
)

// The stored state is read as plain JSON here, as this build's types could hide what they do not know.

var stateLabel = client.MatchingLabels{v1alpha1.StateLabel: "true"}

// leaves flattens JSON into its values by path.
func leaves(path string, document json.RawMessage) map[string]string {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	if json.Unmarshal(document, &fields) != nil && json.Unmarshal(document, &items) != nil {
		return map[string]string{path: string(document)}
	}
	found := map[string]string{}
	for i, item := range items {
		maps.Copy(found, leaves(fmt.Sprint(path, "/", i), item))
	}
	for name, field := range fields {
		maps.Copy(found, leaves(path+"/"+name, field))
	}
	return found
}

func (s *shop) leavesOf(state *corev1.ConfigMap) map[string]string {
	s.t.Helper()
	reader, err := gzip.NewReader(bytes.NewReader(state.BinaryData["record.json.gz"]))
	s.must(err)
	plain, err := io.ReadAll(reader)
	s.must(err)
	return leaves("", plain)
}

// index has the whole record for as long as the former release runs.
func (s *shop) index() map[string]string {
	s.t.Helper()
	var state corev1.ConfigMap
	s.must(s.Client.Get(s.ctx, key(record.Name(namespace)), &state))
	return s.leavesOf(&state)
}

// firstRecords has what the records of some groups hold at the moment that start has them created.
func (s *shop) firstRecords(groups int, start func()) map[string]string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	api, err := client.NewWithWatch(s.Config, client.Options{})
	s.must(err)
	// A watch from the very latest version fails while the API server's cache lags behind etcd.
	fromCache := &client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	watcher, err := api.Watch(ctx, new(corev1.ConfigMapList), fromCache, stateLabel)
	s.must(err)
	defer watcher.Stop()
	start()
	all := map[string]string{}
	for event := range watcher.ResultChan() {
		state, ok := event.Object.(*corev1.ConfigMap)
		if !ok {
			s.t.Fatalf("the watch gave %v", event.Object)
		}
		if event.Type != watch.Added || state.Name == record.Name(namespace) {
			continue
		}
		maps.Copy(all, s.leavesOf(state))
		groups--
		if groups == 0 {
			return all
		}
	}
	s.t.Fatalf("%d groups got no record: %v", groups, s.cluster().Status.Conditions)
	return nil
}

var learntOrOriginal = regexp.MustCompile(`^/record/(engine|replicas|vms|apps|intervals)\b`)

func (s *shop) checkNothingIsLost(before, after map[string]string) {
	s.t.Helper()
	checked := 0
	for path, value := range before {
		if !learntOrOriginal.MatchString(path) {
			continue
		}
		checked++
		if after[path] != value {
			s.t.Errorf("%s was %s, and is %q", path, value, after[path])
		}
	}
	if checked < 500 {
		s.t.Errorf("four applications have learnt only %d values", checked)
	}
	index := s.index()
	for _, unit := range []string{"/coreHours", "/gibHours"} {
		if was, is := before["/record/savings"+unit], index["/index/savings"+unit]; was != is {
			s.t.Errorf("the savings%s were %q, and are %q", unit, was, is)
		}
	}
}
