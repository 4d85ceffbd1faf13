package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"

	"github.com/jackc/pgx/v5/pgconn"
)

// postgresConn is a connection whose errors hold nothing that the server said but its code.
type postgresConn struct {
	endpoint

	conn *pgconn.PgConn
}

func connectPostgres(ctx context.Context, to endpoint, database string) (postgresConn, error) {
	c := postgresConn{endpoint: to}
	// The driver fills what is left out from PG* variables and ~/.pgpass, which are not the route's to use.
	config, err := pgconn.ParseConfig("host=unused port=1 user=unused password=unused sslmode=disable " +
		"sslnegotiation=postgres channel_binding=prefer require_auth='' target_session_attrs=any")
	if err != nil {
		return c, err
	}
	config.User, config.Password, config.Database = to.credentials.Username, to.credentials.Password, database
	config.TLSConfig = to.tls
	config.RuntimeParams = map[string]string{
		"application_name": "cotuner", "client_encoding": "UTF8",
		// Another user's function must not stand in for one of the server's.
		"search_path": "pg_catalog",
	}
	config.MaxProtocolMessageBodyLen = maxHeldBytes
	// The endpoint resolves and checks the address itself.
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := to.dial(ctx, "tcp", to.address)
		if err != nil {
			return nil, err
		}
		return limitedConn{Conn: conn, replies: io.LimitReader(conn, maxHeldBytes)}, nil
	}
	if c.conn, err = pgconn.ConnectConfig(ctx, config); err != nil {
		return c, c.explainSQL(err)
	}
	return c, nil
}

// ask runs one statement, and returns the first value of its result, if any.
func (c postgresConn) ask(ctx context.Context, statement string, arguments ...string) (string, error) {
	values := make([][]byte, len(arguments))
	for i, argument := range arguments {
		values[i] = []byte(argument)
	}
	result, first := c.conn.ExecParams(ctx, statement, values, nil, nil, nil), ""
	if result.NextRow() && len(result.Values()) > 0 {
		first = string(result.Values()[0])
	}
	if _, err := result.Close(); err != nil {
		return "", c.explainSQL(err)
	}
	return first, nil
}

func (c postgresConn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), dialTimeout)
	defer cancel()
	_ = c.conn.Close(ctx)
}

// The server's error codes.
const (
	pgNotSupported       = "0A000"
	pgOutOfRange         = "22003"
	pgInvalidValue       = "22023"
	pgNotAdmitted        = "28000"
	pgWrongPassword      = "28P01"
	pgNoSuchDatabase     = "3D000"
	pgPrivilegeNeeded    = "42501"
	pgTooManyConnections = "53300"
	pgCannotConnectNow   = "57P03"
)

var (
	sqlStatePattern = regexp.MustCompile(`^[0-9A-Z]{5}$`)

	postgresFixes = map[string]string{
		pgNotSupported:   "turn on allow_alter_system, or remove live",
		pgNotAdmitted:    "let the account in from the operator's address in pg_hba.conf, and check tls",
		pgNoSuchDatabase: "set live.postgresql.database",
		pgPrivilegeNeeded: "grant ALTER SYSTEM on the parameter, and in the route's database CONNECT, " +
			"and EXECUTE on pg_reload_conf and pg_show_all_file_settings",
		pgTooManyConnections: "it is full; from version 16 on, grant pg_use_reserved_connections",
		pgCannotConnectNow:   "it is starting or stopping",
	}
)

// postgresError leaves out the server's own message, which can hold the user's name.
type postgresError struct{ address, code string }

func (e postgresError) Error() string {
	return fmt.Sprintf("%s answered error %s; %s", e.address, e.code,
		cmp.Or(postgresFixes[e.code], "see the server's log"))
}

func sqlState(err error) string {
	failure, _ := errors.AsType[postgresError](err)
	return failure.code
}

func (c postgresConn) explainSQL(err error) error {
	failure, answered := errors.AsType[*pgconn.PgError](err)
	switch {
	case !answered || !sqlStatePattern.MatchString(failure.Code):
		return c.explain(err)
	case failure.Code == pgWrongPassword:
		return fmt.Errorf("%w: %s answered error %s; correct the route's Secret", ErrUnauthorized, c.address,
			failure.Code)
	}
	return postgresError{address: c.address, code: failure.Code}
}
