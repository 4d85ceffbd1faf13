package live

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	"github.com/go-sql-driver/mysql"

	"cotuner.io/cotuner/api/v1alpha1"
)

// A procedure's name is spliced into SQL, so it is checked here as well as by the API server.
var procedurePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*\.[A-Za-z_][A-Za-z0-9_]*$`)

type mysqlProtocol struct{ variableList }

func newMySQLProtocol(spec *v1alpha1.LiveRoute) protocol {
	if spec.MySQL == nil {
		return nil
	}
	return mysqlProtocol{variableList{spec}}
}

func (p mysqlProtocol) validate() error {
	if procedure := p.spec.MySQL.Procedure; procedure != "" && !procedurePattern.MatchString(procedure) {
		return fmt.Errorf("live.mysql.procedure: %q is not of the form schema.name", procedure)
	}
	return p.validateFor("mysql")
}

func (p mysqlProtocol) server() v1alpha1.Server {
	server := p.spec.MySQL.Server
	server.Port = cmp.Or(server.Port, 3306)
	return server
}

func (p mysqlProtocol) settings() []string { return p.withUnderscores() }

func (p mysqlProtocol) route(to endpoint) (Route, error) {
	if to.credentials.Username == "" {
		return nil, errors.New("the mysql route needs a Secret with a username; set live.mysql.secretRef")
	}
	if to.tls != nil && to.tls.RootCAs != nil && p.spec.MySQL.TLS.ServerName == "" {
		to.tls = allowNameless(to.tls)
	}
	return mysqlRoute(to, p.spec.MySQL.Procedure, p.settings()), nil
}

// mysqlSession is some global variables of MySQL or MariaDB. It never uses SET PERSIST, whose values
// would override the ConfigMap at the next start.
type mysqlSession struct {
	endpoint
	db        *sql.DB
	procedure string
	variables []string
}

func mysqlRoute(to endpoint, procedure string, variables []string) route {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.TLS = "tcp", to.address, to.tls
	config.User, config.Passwd = to.credentials.Username, to.credentials.Password
	config.Logger = &mysql.NopLogger{}
	// SHOW cannot be prepared on every version.
	config.InterpolateParams = true
	// Strict mode refuses a value that would otherwise be rounded or clamped with only a warning.
	config.Params = map[string]string{"sql_mode": "'STRICT_ALL_TABLES'"}
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := to.dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return limitMySQL(conn, to.tls != nil), nil
	}

	return func(context.Context) (session, error) {
		connector, err := mysql.NewConnector(config)
		if err != nil {
			return nil, err
		}
		db := sql.OpenDB(connector)
		// A full server keeps one connection for administrators.
		db.SetMaxOpenConns(1)
		return mysqlSession{endpoint: to, db: db, procedure: procedure, variables: variables}, nil
	}
}

func (s mysqlSession) targets() []string { return s.variables }

// show returns those of the named global VARIABLES or STATUS that the server has. It needs no grant.
func (s mysqlSession) show(ctx context.Context, kind string, names ...string) (map[string]string, error) {
	rows, err := s.db.QueryContext(ctx,
		"SHOW GLOBAL "+kind+" WHERE Variable_name IN ('"+strings.Join(names, "','")+"')")
	if err != nil {
		return nil, s.explainSQL(err)
	}
	defer rows.Close()
	values := map[string]string{}
	for rows.Next() {
		var name string
		var value sql.NullString
		if err := rows.Scan(&name, &value); err != nil {
			return nil, s.explainSQL(err)
		}
		values[strings.ToLower(name)] = value.String
	}
	if err := rows.Err(); err != nil {
		return nil, s.explainSQL(err)
	}
	return values, nil
}

func (s mysqlSession) get(ctx context.Context, variable string) (string, error) {
	values, err := s.show(ctx, "VARIABLES", variable)
	if err != nil {
		return "", err
	}
	value, ok := values[variable]
	if !ok {
		return "", fmt.Errorf("%s has no global variable %s; check live.variables", s.address, variable)
	}
	if variable == bufferPoolSize {
		return value, s.resizeState(ctx)
	}
	return value, nil
}

func (s mysqlSession) check(ctx context.Context, variable, from, to string) error {
	if variable != bufferPoolSize {
		return nil
	}
	limits, err := s.show(ctx, "VARIABLES", bufferPoolSizeMax, bufferPoolChunkSize, bufferPoolInstances)
	if err != nil {
		return err
	}
	return checkPoolSize(from, to, limits)
}

func (s mysqlSession) set(ctx context.Context, variable, value string) error {
	// A numeric variable refuses a quoted number.
	literal, arguments := "?", []any{value}
	if numberPattern.MatchString(value) {
		literal, arguments = value, nil
	}
	statement := fmt.Sprintf("SET GLOBAL `%s` = %s", variable, literal)
	if schema, name, ok := strings.Cut(s.procedure, "."); ok {
		statement = fmt.Sprintf("CALL `%s`.`%s`('%s', %s)", schema, name, variable, literal)
	}
	_, err := s.db.ExecContext(ctx, statement, arguments...)
	switch number := errorNumber(err); {
	case err == nil:
		return nil
	case variable == bufferPoolSize && (ctx.Err() != nil || number == erResizeInProgress):
		// The server carries on with a resize after its client has gone.
		return errResizing
	case number == erWrongValue, number == erWrongType, number == erWrongArguments, number == erCannotDropKeyCache,
		number == erSignal:
		return fmt.Errorf(
			"%w: %s refused %s for %s (error %d); choose a min, max and step that it takes without rounding",
			ErrRejected, s.address, shown(value), variable, number)
	case number == erReadOnlyVariable:
		return errNeedsRestart(variable)
	}
	return s.explainSQL(err)
}

func (s mysqlSession) close() { _ = s.db.Close() }

// The server's error numbers.
const (
	erTooManyConnections     = 1040
	erDatabaseAccessDenied   = 1044
	erAccessDenied           = 1045
	erHostNotAllowed         = 1130
	erWrongArguments         = 1210
	erPrivilegeNeeded        = 1227
	erWrongValue             = 1231
	erWrongType              = 1232
	erReadOnlyVariable       = 1238
	erNoSuchProcedure        = 1305
	erProcedureAccessDenied  = 1370
	erCannotDropKeyCache     = 1438
	erSignal                 = 1644
	erAccessDeniedNoPassword = 1698
	erInsecureTransport      = 3159
	erResizeInProgress       = 3166
)

func errorNumber(err error) uint16 {
	if failure, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return failure.Number
	}
	return 0
}

// explainSQL leaves out the server's own message, which can hold the user's name.
func (s mysqlSession) explainSQL(err error) error {
	number := errorNumber(err)
	fix := "see the server's log"
	switch number {
	case 0:
		return s.explain(err)
	case erAccessDenied, erAccessDeniedNoPassword:
		return fmt.Errorf("%w: %s answered error %d; correct the route's Secret", ErrUnauthorized, s.address, number)
	case erHostNotAllowed:
		fix = "create the account for the operator's address"
	case erInsecureTransport:
		fix = "it requires encryption; set live.mysql.tls"
	case erTooManyConnections:
		fix = "it is full; an account with CONNECTION ADMIN can still connect"
	case erPrivilegeNeeded:
		fix = "grant SYSTEM_VARIABLES_ADMIN (SUPER on MariaDB), or set live.mysql.procedure"
	case erNoSuchProcedure, erProcedureAccessDenied, erDatabaseAccessDenied:
		fix = "create the procedure " + s.procedure + " and grant EXECUTE on it"
	}
	return fmt.Errorf("%s answered error %d; %s", s.address, number, fix)
}
