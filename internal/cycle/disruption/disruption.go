// Package disruption is the one admission point for every restart and migration that CoTuner causes.
package disruption

import (
	"context"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// Kind is a way to disturb a machine.
type Kind string

// The kinds. A Move is a migration that placement asks for, so it counts as both.
const (
	Restart   Kind = "Restart"
	Migration Kind = "Migration"
	Move      Kind = "Move"
)

// Request asks for a permit to disturb one machine.
type Request struct {
	Kind    Kind
	Machine platform.Machine
	// Size is what the machine will have afterwards, and Host where it is to go, if that is chosen.
	Size resources.Size
	Host string
	// Rescue marks growth and undoing, which go before savings.
	Rescue bool
	// Until is when the permit lapses unless it is renewed or released.
	Until time.Time
}

// Gate hands out permits. A machine has one at most.
type Gate interface {
	// Admit gives a machine a permit, or says what it waits for. A machine keeps the permit that it has,
	// so asking twice is harmless.
	Admit(ctx context.Context, request Request) (waiting *fault.Fault, err error)
	// Hold gives or renews a permit whatever the limits, for a disruption that is under way already.
	Hold(ctx context.Context, request Request) error
	// Release takes back a machine's permit, if it has one.
	Release(ctx context.Context, machine platform.Machine) error
	// Pause admits no more restarts in a namespace until some time, rescues aside.
	Pause(ctx context.Context, namespace string, until time.Time, why string) error
}

// Unlimited admits everything, for simulations.
type Unlimited struct{}

// Admit implements Gate.
func (Unlimited) Admit(context.Context, Request) (*fault.Fault, error) { return nil, nil }

// Hold implements Gate.
func (Unlimited) Hold(context.Context, Request) error { return nil }

// Release implements Gate.
func (Unlimited) Release(context.Context, platform.Machine) error { return nil }

// Pause implements Gate.
func (Unlimited) Pause(context.Context, string, time.Time, string) error { return nil }
