package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"cotuner.io/cotuner/api/v1alpha1"
)

type postgresProtocol struct{ variableList }

func newPostgresProtocol(spec *v1alpha1.LiveRoute) protocol {
	if spec.PostgreSQL == nil {
		return nil
	}
	return postgresProtocol{variableList{spec}}
}

func (p postgresProtocol) validate() error { return p.validateFor("postgresql") }

func (p postgresProtocol) server() v1alpha1.Server {
	server := p.spec.PostgreSQL.Server
	server.Port = cmp.Or(server.Port, 5432)
	return server
}

func (p postgresProtocol) settings() []string { return p.withUnderscores() }

func (p postgresProtocol) route(to endpoint) (Route, error) {
	if to.credentials.Username == "" {
		return nil, errors.New("the postgresql route needs a Secret with a username; set live.postgresql.secretRef")
	}
	return route(func(ctx context.Context) (session, error) {
		conn, err := connectPostgres(ctx, to, cmp.Or(p.spec.PostgreSQL.Database, "postgres"))
		return postgresSession{postgresConn: conn, names: p.settings(), fromFiles: map[string]string{}}, err
	}), nil
}

// postgresSession is some settings of PostgreSQL. It changes them by ALTER SYSTEM and a reload, but never one that
// needs a restart: if the server did not start from it, no connection could take it back.
type postgresSession struct {
	postgresConn

	names []string
	// fromFiles holds the values that ALTER SYSTEM had no part in before this session.
	fromFiles map[string]string
}

func (s postgresSession) targets() []string { return s.names }

func (s postgresSession) get(ctx context.Context, name string) (string, error) {
	setting, err := s.setting(ctx, name)
	if err != nil {
		return "", err
	}
	return setting.inEffect()
}

func (s postgresSession) check(ctx context.Context, name, from, to string) error {
	setting, err := s.setting(ctx, name)
	if err != nil {
		return err
	}
	if setting.Altered == nil {
		s.fromFiles[name] = from
	}
	return setting.takes(to)
}

func (s postgresSession) set(ctx context.Context, name, value string) error {
	// ALTER SYSTEM takes no parameters, so the server is asked to quote.
	form := "ALTER SYSTEM SET %I = %L"
	if s.fromFiles[name] == value {
		// A change that is rolled back leaves nothing behind to override the files.
		form = "ALTER SYSTEM RESET %I"
	}
	statement, err := s.ask(ctx, "SELECT format($1, $2::text, $3::text)", form, name, value)
	if err != nil {
		return err
	}
	if _, err := s.ask(ctx, statement); err != nil {
		if slices.Contains([]string{pgInvalidValue, pgOutOfRange}, sqlState(err)) {
			return fmt.Errorf("%w: %s refused %s for %s; check type, and keep min and max within its limits",
				ErrRejected, s.address, shown(value), name)
		}
		return err
	}
	return s.reload(ctx)
}

const (
	reloadTimeout = 10 * time.Second
	reloadPoll    = 50 * time.Millisecond
)

// reload returns once this connection has read the files anew, which it does after the server's main process.
func (s postgresSession) reload(ctx context.Context) error {
	const loadTime = "SELECT pg_conf_load_time()"
	before, err := s.ask(ctx, loadTime)
	if err != nil {
		return err
	}
	if _, err := s.ask(ctx, "SELECT pg_reload_conf()"); err != nil {
		return err
	}
	// The timeout must not end a query, as that would close the connection that a rollback needs.
	err = wait.PollUntilContextTimeout(ctx, reloadPoll, reloadTimeout, true, func(context.Context) (bool, error) {
		now, err := s.ask(ctx, loadTime)
		return now != before, err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("%s did not reload its configuration; see the server's log", s.address)
	}
	return err
}
