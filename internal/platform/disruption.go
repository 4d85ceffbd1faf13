package platform

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/internal/resources"
)

// Booker keeps restarts and migrations that overlap in time from counting on the same room.
type Booker interface {
	// Book says what room a disruption counts on. It is contested if the bookings of others are in its way.
	// A lack of room that is not their doing is left for Resize, Restart or Move to refuse. It writes nothing.
	Book(ctx context.Context, disruption Disruption, others Bookings) (booking Booking, contested bool, err error)
}

// Disruption is a restart or a migration that is about to begin.
type Disruption struct {
	Machine Machine
	Restart bool
	// Size is what the machine will have afterwards, and Host where it is to go, if that is chosen.
	Size resources.Size
	Host string
}

// Booking is the room that a disruption counts on. The caller stores it until the disruption is over.
type Booking struct {
	// Host has the room, or in a contested booking is what it waits for. It is empty if no host has room.
	Host string `json:"host,omitempty"`
	// Anywhere means that a scheduler may put the machine on another host.
	Anywhere bool `json:"anywhere,omitempty"`
	// Amounts holds a few resources, in the platform's own names and units.
	Amounts map[string]int64 `json:"amounts,omitempty"`
	// Replaces names what holds the machine's present room, by which the platform tells its successor.
	Replaces string `json:"replaces,omitempty"`
}

// Bookings holds a booking for each of some machines.
type Bookings map[types.NamespacedName]Booking

// BudgetKeeper knows the users' own limits on how many of their machines may be down together.
type BudgetKeeper interface {
	// Budgets returns those that cover a machine. The machines of its namespace that are named as restarting
	// count as down, whether or not they are yet.
	Budgets(ctx context.Context, machine Machine, restarting []string) ([]Budget, error)
}

// Budget is a user's limit on the machines that may be down together.
type Budget struct {
	// Name is unique in its namespace.
	Name string
	// Spent, if not empty, says why the budget allows no restart now.
	Spent string
}
