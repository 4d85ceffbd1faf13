package servers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"

	"github.com/go-sql-driver/mysql"
)

// Database is a MariaDB or MySQL server.
type Database struct {
	server
	Port int32
	// Root is the administrator's connection, over a socket in Dir. It takes several statements at once.
	Root    *sql.DB
	program string
}

// NewMariaDB sets up Debian's MariaDB in dir.
func NewMariaDB(ctx context.Context, dir string) (*Database, error) {
	const program = "/usr/sbin/mariadbd"
	if err := need(program, "mariadb-server"); err != nil {
		return nil, err
	}
	return newDatabase(ctx, dir, program, "mariadb-install-db",
		"--auth-root-authentication-method=normal", "--skip-test-db")
}

// NewMySQL sets up the MySQL server at the path program in dir.
func NewMySQL(ctx context.Context, dir, program string) (*Database, error) {
	return newDatabase(ctx, dir, program, program, "--initialize-insecure")
}

func newDatabase(ctx context.Context, dir, program, installer string, installerArgs ...string) (*Database, error) {
	d := &Database{server: server{Dir: dir}, program: program}
	if err := reservePorts(&d.Port); err != nil {
		return nil, err
	}
	defaults, err := d.configure("")
	if err != nil {
		return nil, err
	}
	if err := run(ctx, installer, append([]string{defaults}, installerArgs...)...); err != nil {
		return nil, err
	}
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User = "unix", filepath.Join(dir, "socket"), "root"
	config.MultiStatements, config.Logger = true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	d.Root = sql.OpenDB(connector)
	d.Root.SetMaxIdleConns(0)
	return d, nil
}

// configure writes the option file, and returns the argument that names it.
func (d *Database) configure(options string) (string, error) {
	account, err := user.Current()
	if err != nil {
		return "", err
	}
	file := fmt.Sprintf(`[mysqld]
user=%s
datadir=%[2]s/data
socket=%[2]s/socket
bind-address=%s
port=%d
skip-name-resolve
skip-log-bin
loose-mysqlx=OFF
innodb_flush_log_at_trx_commit=2
innodb_use_native_aio=OFF
%s
`, account.Username, d.Dir, Host, d.Port, options)
	path := filepath.Join(d.Dir, "my.cnf")
	return "--defaults-file=" + path, errors.Join(os.MkdirAll(d.Dir, 0o700), os.WriteFile(path, []byte(file), 0o600))
}

// Start runs the server with options added to its option file, and waits until it answers.
func (d *Database) Start(ctx context.Context, options string) error {
	defaults, err := d.configure(options)
	if err != nil {
		return err
	}
	return d.start(ctx, func(ctx context.Context) bool {
		// MariaDB comes with an account that would let any local user in as root.
		_, err := d.Root.ExecContext(ctx, "DROP USER IF EXISTS root@'127.0.0.1'")
		return err == nil
	}, d.program, defaults)
}
