// Package application reads and writes one application's parameters, in ConfigMaps and on running servers.
package application

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/application/live"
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
	// Client must not read ConfigMaps or Secrets from a cache.
	Client    client.Client
	Connector live.Connector
	Metrics   Querier
	Namespace string
	// Lockouts holds the refused logins. The caller keeps it between sessions.
	Lockouts map[string]string

	configMaps map[string]*corev1.ConfigMap
	secrets    map[string]*corev1.Secret
}

// get reads an object of the session's namespace once.
func get[T any, P interface {
	*T
	client.Object
}](ctx context.Context, s *Session, known *map[string]P, name string) (P, error) {
	if object, found := (*known)[name]; found {
		return object, nil
	}
	object := P(new(T))
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: name}, object); err != nil {
		return nil, err
	}
	if *known == nil {
		*known = map[string]P{}
	}
	(*known)[name] = object
	return object, nil
}
