// Package application reads and writes one application's parameters, in ConfigMaps and on running servers.
package application

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/prometheus"
)

// Querier answers PromQL with one number, now or at each of some past times.
type Querier interface {
	Value(ctx context.Context, query prometheus.Query, at time.Time) (float64, error)
	// Range gives a number for each step, or NaN where there is none.
	Range(ctx context.Context, query prometheus.Query, steps prometheus.Steps) ([]float64, error)
}

// Session is one reconcile's access to one application. It is not safe for concurrent use.
type Session struct {
	// Client must not read ConfigMaps, Secrets or pods from a cache.
	Client    client.Client
	Connector live.Connector
	Metrics   Querier
	Namespace string
	// Tenant, if not nil, confines the session to ConfigMaps that have opted in and to the machines' own addresses.
	Tenant *policy.Tenant
	// Lockouts holds the refused logins. The caller keeps it between sessions.
	Lockouts map[string]string

	// read holds the state in which each setting was last read or written, by its place.
	read       map[digest]settingState
	configMaps smallObjects[*corev1.ConfigMap]
	secrets    smallObjects[*corev1.Secret]
	// podAddresses holds the addresses that were found on a machine's pod.
	podAddresses map[string]bool
}

func (s *Session) remember(file parameter.File, state settingState) {
	if s.read == nil {
		s.read = map[digest]settingState{}
	}
	s.read[placeOf(file)] = state
}

// maxKeptBytes is how much a session keeps of ConfigMaps, and of Secrets, to spare asking for them again.
const maxKeptBytes = 16 << 10

type sizedObject interface {
	client.Object
	Size() int
}

// smallObjects keeps objects of one kind by name, as long as they fit into maxKeptBytes.
type smallObjects[T sizedObject] struct {
	byName map[string]T
	bytes  int
}

// get returns the object that is kept, or else reads it into empty.
func (o *smallObjects[T]) get(ctx context.Context, s *Session, name string, empty T) (T, error) {
	if kept, found := o.byName[name]; found {
		return kept, nil
	}
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: name}, empty); err != nil {
		return empty, err
	}
	if size := empty.Size(); o.bytes+size <= maxKeptBytes {
		if o.byName == nil {
			o.byName = map[string]T{}
		}
		o.byName[name] = empty
		o.bytes += size
	}
	return empty, nil
}

func (o *smallObjects[T]) forget(name string) {
	if kept, found := o.byName[name]; found {
		o.bytes -= kept.Size()
		delete(o.byName, name)
	}
}
