package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgreSQL is a server that takes passwords over TCP, with or without TLS.
type PostgreSQL struct {
	server
	Port int32
	// CA has signed its certificate.
	CA  []byte
	bin string
	// asOwner starts a command. The server does not run as root.
	asOwner []string
}

// NewPostgreSQL sets up Debian's newest PostgreSQL in dir. For root, the user postgres must be able to reach dir.
func NewPostgreSQL(ctx context.Context, dir string) (*PostgreSQL, error) {
	programs, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if len(programs) == 0 {
		return nil, errors.New("install Debian's postgresql")
	}
	p := &PostgreSQL{server: server{Dir: dir}, bin: filepath.Dir(programs[len(programs)-1])}
	var err error
	if p.CA, err = writeCertificate(dir); err != nil {
		return nil, err
	}
	if err := errors.Join(reservePorts(&p.Port), p.Configure("")); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		p.asOwner = []string{"setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"}
		if err := run(ctx, "chown", "-R", "postgres", dir); err != nil {
			return nil, err
		}
	}
	initdb := p.command("initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--username=postgres",
		"--auth-local=trust", "--auth-host=scram-sha-256")
	return p, run(ctx, initdb[0], initdb[1:]...)
}

func (p *PostgreSQL) command(program string, args ...string) []string {
	return slices.Concat(p.asOwner, []string{filepath.Join(p.bin, program), "-D", p.Dir + "/data"}, args)
}

// Configure writes the configuration file, with settings at its end. It does not reload.
func (p *PostgreSQL) Configure(settings string) error {
	return writeFiles(p.Dir, map[string]string{"postgresql.conf": fmt.Sprintf(`
listen_addresses = '%s'
port = %d
unix_socket_directories = '%[3]s'
hba_file = '%[3]s/data/pg_hba.conf'
ident_file = '%[3]s/data/pg_ident.conf'
ssl = on
ssl_cert_file = '%[3]s/tls.crt'
ssl_key_file = '%[3]s/tls.key'
fsync = off
%s
`, Host, p.Port, p.Dir, settings)})
}

// Start runs the server with args on its command line, and waits until it answers.
func (p *PostgreSQL) Start(ctx context.Context, args ...string) error {
	return p.start(ctx, func(ctx context.Context) bool {
		_, err := p.Exec(ctx, "SELECT")
		return err == nil
	}, p.command("postgres", append(args, "--config-file="+p.Dir+"/postgresql.conf")...)...)
}

// Stop ends the server. Left to itself, that would wait until its clients have gone.
func (p *PostgreSQL) Stop() {
	stop := p.command("pg_ctl", "stop", "--mode=fast")
	_ = run(context.Background(), stop[0], stop[1:]...) // It fails if the server is down.
	p.server.Stop()
}

// Client is the command for one of PostgreSQL's programs, connected as the superuser.
func (p *PostgreSQL) Client(program string) []string {
	return []string{filepath.Join(p.bin, program), p.connection()}
}

func (p *PostgreSQL) connection() string {
	return fmt.Sprintf("host='%s' port=%d user=postgres dbname=postgres", p.Dir, p.Port)
}

// Exec runs statements as the superuser on a new connection, and returns the last value that they give.
func (p *PostgreSQL) Exec(ctx context.Context, statements string) (last string, err error) {
	conn, err := pgconn.Connect(ctx, p.connection())
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, statements).ReadAll()
	for _, result := range results {
		for _, value := range slices.Concat(result.Rows...) {
			last = string(value)
		}
	}
	return last, err
}
