package world

import (
	"context"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cli/preview"
	"cotuner.io/cotuner/internal/policy/parameter"
)

// setting is a parameter as a server has it.
type setting struct {
	parameter.Parameter

	effect effect
	// value is in effect, and has been read in that boot. A query shows it as bare.
	value int64
	boots int
	bare  float64
	shown *series
}

func (s *setting) take(value int64) {
	s.value = value
	// Only a choice is not a number, and choices are left out.
	s.bare, _ = strconv.ParseFloat(s.Scale.Bare(value), 64)
}

// files holds the ConfigMaps.
type files struct {
	preview.Client

	// due is set by a write or a boot, after which servers read their files.
	due bool
}

// Create implements client.Client.
func (f *files) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	f.due = true
	return f.Client.Create(ctx, object, options...)
}

// Patch implements client.Client.
func (f *files) Patch(ctx context.Context, object client.Object, _ client.Patch, _ ...client.PatchOption) error {
	return f.Create(ctx, object)
}

func (w *World) session() *application.Session {
	return &application.Session{Client: &w.files, Namespace: w.cluster.Namespace}
}

// reload gives each server the values in its files, except those that wait for a restart.
func (w *World) reload(ctx context.Context) error {
	if !w.files.due {
		return nil
	}
	w.files.due, w.changed = false, true
	session := w.session()
	for _, e := range w.entries {
		for _, t := range e.tiers {
			for _, s := range t.settings {
				stored := session.ReadFile(ctx, s.Parameter)
				if stored.Fault != nil {
					return stored.Fault
				}
				if boots := e.machines[0].boots; !s.NeedsRestart || boots != s.boots {
					s.take(*stored.Value)
					s.boots = boots
				}
			}
			t.sumSettings()
		}
	}
	return nil
}
