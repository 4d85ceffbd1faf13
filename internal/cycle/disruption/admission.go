package disruption

import (
	"context"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/internal/calendar"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
)

// shortestPermit counts a disruption for a moment even if its time is up when it is asked for.
const shortestPermit = time.Minute

// admission is one request, put to one version of the ledger.
type admission struct {
	ledger   *ledger
	limits   Limits
	platform platform.Platform
	now      time.Time

	request Request
	ticket  ticket
	// held is the permit that the machine has, or an empty one.
	held permit
}

// decide edits the ledger, and says what the request waits for.
func (a *admission) decide(ctx context.Context) (*fault.Fault, error) {
	machine, kind := a.request.Machine, a.request.Kind
	booked := a.held.Goal == goalOf(a.request)
	switch {
	case booked && a.held.Boot == machine.Boot:
		a.renew()
		return nil, nil
	case booked:
		a.force(ctx)
		return nil, nil
	case a.held.covers(kind):
		return a.takeRoom(ctx)
	}
	if barred := a.barred(); barred != nil {
		a.ledger.leave(a.ticket)
		return barred, nil
	}
	if limit := a.ledger.turn(a.ticket, a.limits, a.now); limit != nil {
		a.ledger.wait(a.ticket, "", a.now)
		return limit, nil
	}
	if budget, err := a.checkBudgets(ctx); budget != nil || err != nil {
		return budget, err
	}
	return a.takeRoom(ctx)
}

// barred says why the request cannot even wait in line, if it cannot.
func (a *admission) barred() *fault.Fault {
	undoesRestart := a.request.Kind == Migration && a.held.covers(Restart)
	if len(a.held.Kinds) > 0 && !undoesRestart {
		return fault.New("ChangeInProgress", "a %s of the VM is under way, and must end first",
			strings.ToLower(string(a.held.Goal.Kind)))
	}
	p, paused := a.ledger.pauseOf(a.ticket.Machine.Namespace)
	if paused && a.ticket.Kind == Restart && !a.ticket.Rescue {
		return fault.New("RestartsPaused", "restarts in this namespace are paused until %s: %s",
			calendar.Format(p.Until.UTC()), p.Why)
	}
	return nil
}

func (a *admission) checkBudgets(ctx context.Context) (*fault.Fault, error) {
	const reason = "DisruptionBudget"
	keeper, keeps := a.platform.(platform.BudgetKeeper)
	if !keeps || a.request.Kind != Restart {
		return nil, nil
	}
	budgets, err := keeper.Budgets(ctx, a.request.Machine, a.ledger.restartingBeside(a.ticket.Machine))
	if err != nil {
		return nil, err
	}
	for _, budget := range budgets {
		if budget.Spent != "" {
			a.ledger.wait(a.ticket, budgetID(a.ticket.Machine, budget.Name), a.now)
			return fault.New(reason, "%s", budget.Spent), nil
		}
	}
	for _, budget := range budgets {
		if id := budgetID(a.ticket.Machine, budget.Name); a.ledger.awaited(a.ticket, id, a.now) {
			a.ledger.wait(a.ticket, id, a.now)
			return fault.New(reason, "another VM under disruption budget %s goes first", budget.Name), nil
		}
	}
	return nil, nil
}

// takeRoom gives the permit unless others count on the room that it needs.
func (a *admission) takeRoom(ctx context.Context) (*fault.Fault, error) {
	booking, contested, err := a.book(ctx)
	if err != nil {
		return nil, err
	}
	host := hostID(a.ticket.Machine, booking.Host)
	// A waiter may be waiting for this very machine's permit to end, so a holder does not wait for it in turn.
	if contested || len(a.held.Kinds) == 0 && a.ledger.awaited(a.ticket, host, a.now) {
		a.ledger.wait(a.ticket, host, a.now)
		return fault.New("RoomBooked", "other restarts or migrations count on the room on host %s, and go first",
			booking.Host), nil
	}
	a.grant(booking)
	return nil, nil
}

// force gives the permit whatever stands in its way.
func (a *admission) force(ctx context.Context) {
	booking, _, err := a.book(ctx)
	if err != nil {
		log.FromContext(ctx).Error(err, "Booking no new room", "machine", a.request.Machine.String())
	}
	if len(booking.Amounts) == 0 {
		// The platform cannot size up a machine that is down, which still needs the room that it had booked.
		booking = a.held.Booking
	}
	a.grant(booking)
}

func (a *admission) book(ctx context.Context) (booking platform.Booking, contested bool, err error) {
	booker, books := a.platform.(platform.Booker)
	if !books {
		return platform.Booking{}, false, nil
	}
	r := a.request
	disruption := platform.Disruption{Machine: r.Machine, Restart: r.Kind == Restart, Size: r.Size, Host: r.Host}
	return booker.Book(ctx, disruption, a.ledger.bookingsBeside(a.ticket.Machine))
}

func (a *admission) grant(booking platform.Booking) {
	kinds := []Kind{a.request.Kind}
	switch {
	case a.held.covers(a.request.Kind):
		kinds = a.held.Kinds
	case a.held.covers(Restart) && a.request.Kind == Migration:
		kinds = slices.Concat(a.held.Kinds, kinds)
	}
	a.ledger.serve(a.ticket)
	a.ledger.grant(permit{
		Machine: a.ticket.Machine, Kinds: kinds, term: a.term(),
		Goal: goalOf(a.request), Boot: a.request.Machine.Boot, Booking: booking,
	})
}

// renew changes nothing but when the permit lapses.
func (a *admission) renew() {
	renewed := a.held
	if next := a.term(); !next.Until.Equal(renewed.Until) {
		renewed.term, renewed.Reprieved = next, false
	}
	a.ledger.grant(renewed)
}

func (a *admission) term() term {
	length := a.request.Until.Sub(a.now)
	if length <= 0 {
		length = shortestPermit
	}
	return newTerm(a.now, min(length, longestPermit))
}
