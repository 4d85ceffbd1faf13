package application

import (
	"context"
	"errors"
	"fmt"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/prometheus"
)

// Running is a parameter as one server has it.
type Running struct {
	Value int64
	// Uneven means that only part of the server has Value.
	Uneven bool
}

// ReadServer asks for the value in effect on one machine. A server that is still applying a value, but would take
// another, gives it together with the fault.
func (s *Session) ReadServer(
	ctx context.Context, p parameter.Parameter, machine platform.Machine, now time.Time,
) (Running, *fault.Fault) {
	var running Running
	var unreadable error
	if p.Live == nil {
		query := prometheus.Query{Text: p.EffectiveValue, Namespace: machine.Namespace, VM: machine.Name}
		figure, err := s.Metrics.Value(ctx, query, now)
		if err != nil {
			return Running{}, fault.New(fault.EffectiveValueUnknown,
				"query effectiveValue for %s: %v", machine.Name, err)
		}
		running.Value, unreadable = p.Scale.FromMetric(figure)
	} else {
		problem := s.call(ctx, *p.Live, machine, func(route live.Route) error {
			text, err := route.Read(ctx)
			running.Value, unreadable = p.Scale.Parse(text)
			running.Uneven = errors.Is(err, live.ErrDiverged)
			if running.Uneven {
				return nil
			}
			return err
		})
		if problem != nil {
			return running, problem
		}
	}
	if unreadable != nil {
		return Running{}, fault.From(unreadable, "ValueUnreadable").About(machine.Name)
	}
	return running, nil
}

// WriteServer sets a value on one machine and reads it back.
func (s *Session) WriteServer(
	ctx context.Context, p parameter.Parameter, machine platform.Machine, value int64,
) *fault.Fault {
	return s.call(ctx, *p.Live, machine, func(route live.Route) error { return route.Write(ctx, p.OnRoute(value)) })
}

// call uses a route, unless that would repeat a refused login: a few of those lock the account.
func (s *Session) call(
	ctx context.Context, spec v1alpha1.LiveRoute, machine platform.Machine, use func(live.Route) error,
) *fault.Fault {
	server := live.ServerOf(spec)
	host, problem := s.host(ctx, server.Host, machine)
	if problem != nil {
		return problem
	}
	secret := ""
	if server.SecretRef != nil {
		secret = server.SecretRef.Name
	}
	credentials, version, problem := s.credentials(ctx, secret)
	if problem != nil {
		return problem
	}

	login := fmt.Sprintf("%s:%d %s", machine.Name, server.Port, secret)
	attempt := version + " " + machine.Boot
	if s.Lockouts[login] == attempt {
		return refusedLogin(machine, server.Port, secret)
	}
	delete(s.Lockouts, login)
	route, err := s.Connector.Route(spec, host, credentials)
	if err != nil {
		return fault.From(err, "RouteInvalid").About(machine.Name)
	}
	switch err := use(route); {
	case err == nil:
		return nil
	case errors.Is(err, live.ErrUnauthorized):
		s.Lockouts[login] = attempt
		return refusedLogin(machine, server.Port, secret)
	case errors.Is(err, live.ErrRejected):
		return fault.From(err, fault.ValueRejected).About(machine.Name)
	case errors.Is(err, live.ErrConflict):
		return fault.From(err, fault.SettingConflict).About(machine.Name)
	case errors.Is(err, live.ErrPending):
		return fault.From(err, fault.Applying).About(machine.Name)
	default:
		return fault.From(err, fault.ServerUnreachable).About(machine.Name)
	}
}

func refusedLogin(machine platform.Machine, port int32, secret string) *fault.Fault {
	if secret == "" {
		return fault.New(fault.Unauthorized,
			"port %d of %s wants a login; set the live route's secretRef", port, machine.Name)
	}
	return fault.New(fault.Unauthorized,
		"port %d of %s refused the login in Secret %s; correct it or the account's rights. "+
			"It is tried again once the Secret or the AppTuning is edited", port, machine.Name, secret)
}
