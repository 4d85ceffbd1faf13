package sim

import "math"

// The parameters of a Shop.
const (
	MaxThreads = "maxThreads"
	// SessionTimeout is in minutes.
	SessionTimeout = "sessionTimeout"

	defaultMaxThreads     = 150
	defaultSessionTimeout = 30
)

// Shop is a web shop on two VMs: an application server, then a database.
//
// A connection keeps its thread for a while after each answer, so a pool that is too small queues and
// refuses requests while both CPUs look idle. Long sessions take memory; short ones cost CPU for new logins.
type Shop struct {
	// WebTime and DatabaseTime are the core-seconds that a request takes on each tier.
	WebTime, DatabaseTime float64
	// NetworkTime is spent between the tiers.
	NetworkTime float64
	// KeepAlive is how long a thread stays taken after an answer.
	KeepAlive float64
	// Backlog is how many requests may wait for a thread. At zero, an overloaded shop answers quickly.
	Backlog int
	// WebMemory and DatabaseMemory are needed whatever the parameters.
	WebMemory, DatabaseMemory float64
	// ThreadMemory is needed for each thread in the web tier, and half as much again in the database.
	ThreadMemory float64
	// SessionMemory is needed for each request per second and minute of timeout.
	SessionMemory float64
	// PauseMinutes is the mean pause of a visitor. One that outlasts the session has to log in again.
	PauseMinutes float64
}

// NewShop returns a shop that answers in about 20 ms. Each 100 requests per second take about 40 threads,
// 0.35 cores of the web tier and 0.25 of the database.
func NewShop() Shop {
	return Shop{
		WebTime: 0.0032, DatabaseTime: 0.0024, NetworkTime: 0.01, KeepAlive: 0.33, Backlog: 100,
		WebMemory: 220, DatabaseMemory: 380, ThreadMemory: 1, SessionMemory: 0.06, PauseMinutes: 2,
	}
}

// Evaluate implements Model.
func (s Shop) Evaluate(in Input) Result {
	threads := max(1, in.parameter(MaxThreads, defaultMaxThreads))
	timeout := in.parameter(SessionTimeout, defaultSessionTimeout)
	logins := math.Exp(-timeout / s.PauseMinutes)
	switching := threads / 2500

	return serve(in,
		server{workers: int(threads), backlog: s.Backlog, delay: s.NetworkTime, linger: s.KeepAlive},
		tier{
			size:    in.VMs[0],
			cpuTime: s.WebTime * (1 + switching + 0.8*logins),
			memory:  guestMemory + s.WebMemory + s.ThreadMemory*threads + s.SessionMemory*in.Load*timeout,
		},
		tier{
			size:    in.VMs[1],
			cpuTime: s.DatabaseTime * (1 + switching/2 + 1.2*logins),
			memory:  guestMemory + s.DatabaseMemory + s.ThreadMemory*threads/2,
		})
}
