//go:build apps

package live

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/test/appslab/servers"
)

// The account tuner has the grants that the manual gives.
const postgresAccounts = `
CREATE ROLE tuner LOGIN PASSWORD 'it''s secret';
GRANT ALTER SYSTEM ON PARAMETER work_mem, effective_cache_size, max_wal_size, checkpoint_timeout, random_page_cost,
  jit, shared_buffers, cursor_tuple_fraction, log_temp_files, log_line_prefix, "DateStyle" TO tuner;
GRANT EXECUTE ON FUNCTION pg_reload_conf, pg_show_all_file_settings TO tuner;
CREATE ROLE noreload LOGIN PASSWORD 'it''s secret';
GRANT ALTER SYSTEM ON PARAMETER work_mem TO noreload;
GRANT EXECUTE ON FUNCTION pg_show_all_file_settings TO noreload;
CREATE ROLE nobody LOGIN PASSWORD 'it''s secret';`

const postgresPassword = "it's secret"

type realPostgres struct{ *servers.PostgreSQL }

func size(mebibytes int) string { return mib(mebibytes) + BytesSuffix }

func (p realPostgres) spec(variables ...string) v1alpha1.LiveRoute {
	server := &v1alpha1.PostgreSQLServer{Server: v1alpha1.Server{Port: p.Port}}
	return v1alpha1.LiveRoute{PostgreSQL: server, Variables: variables}
}

func (p realPostgres) as(t *testing.T, user string, variables ...string) Route {
	return localRoute(t, p.spec(variables...), Credentials{Username: user, Password: postgresPassword})
}

func (p realPostgres) route(t *testing.T, variables ...string) Route {
	return p.as(t, "tuner", variables...)
}

func (p realPostgres) exec(t *testing.T, statements string) string {
	t.Helper()
	return must(p.Exec(t.Context(), statements))(t)
}

func (p realPostgres) wantAltered(t *testing.T, want string) {
	t.Helper()
	got := p.exec(t, `SELECT string_agg(name || '=' || setting, ' ') FROM pg_file_settings
		WHERE sourcefile LIKE '%auto.conf'`)
	if got != want {
		t.Errorf("postgresql.auto.conf has %q, want %q", got, want)
	}
}

func (p realPostgres) configure(t *testing.T, settings string) {
	t.Helper()
	if err := p.Configure(settings); err != nil {
		t.Fatal(err)
	}
}

func (p realPostgres) restart(t *testing.T, settings string, args ...string) {
	t.Helper()
	p.Stop()
	p.configure(t, settings)
	if err := p.Start(t.Context(), args...); err != nil {
		t.Fatal(err)
	}
}

func TestPostgreSQL(t *testing.T) {
	dir := t.TempDir()
	if err := os.Chmod(filepath.Dir(dir), 0o711); err != nil {
		t.Fatal(err)
	}
	p := realPostgres{must(servers.NewPostgreSQL(t.Context(), dir))(t)}
	t.Cleanup(p.Stop)
	p.restart(t, "")
	p.exec(t, postgresAccounts)
	for name, test := range map[string]func(*testing.T, realPostgres){
		"new connections get each kind of value":           testPostgresValues,
		"a refused value leaves nothing behind":            testPostgresRefusals,
		"ALTER SYSTEM wins over the files":                 testPostgresRestart,
		"a setting that needs a restart is left to a file": testPostgresRestartOnly,
		"a stored value that is not in effect is seen":     testPostgresUnreloaded,
		"what would override a value is named":             testPostgresOverrides,
		"logins and TLS":                                   testPostgresLogins,
	} {
		p.exec(t, "ALTER SYSTEM RESET ALL")
		p.restart(t, "")
		t.Run(name, func(t *testing.T) { test(t, p) })
	}
}

func testPostgresValues(t *testing.T, p realPostgres) {
	for _, c := range []struct{ setting, value, shows string }{
		{"Work-Mem", "1572864B", "1536kB"},
		{"effective_cache_size", size(64 << 10), "64GB"},
		{"max_wal_size", size(1536), "1536MB"},
		{"checkpoint_timeout", "600000ms", "10min"},
		{"log_temp_files", "0B", "0"},
		{"random_page_cost", "1.25", "1.25"},
		{"jit", "off", "off"},
		{"DateStyle", "ISO, DMY", "ISO, DMY"},
		{"log_line_prefix", `'; \ %I $1 --`, `'; \ %I $1 --`},
	} {
		write(t, p.route(t, c.setting), c.value)
		if got := p.exec(t, "SHOW "+strings.ReplaceAll(c.setting, "-", "_")); got != c.shows {
			t.Errorf("%s is %q, want %q", c.setting, got, c.shows)
		}
	}
	wantError(t, readError(t, p.route(t, "workMem")), nil, "no setting workmem")
}

func testPostgresRefusals(t *testing.T, p realPostgres) {
	memory := p.route(t, "work_mem")
	for value, why := range map[string]string{
		"1024B": "refused 1024B", "5000ms": "check type", "100000B": "multiple of 1024B", "8192": "became 8388608B",
	} {
		wantError(t, memory.Write(t.Context(), value), ErrRejected, why)
	}
	wantError(t, p.route(t, "cursor_tuple_fraction").Write(t.Context(), "2"), ErrRejected, "refused 2")
	wantError(t, p.route(t, "max_wal_size").Write(t.Context(), size(16)), ErrRejected, "raise min to 32Mi")
	wantError(t, p.as(t, "noreload", "work_mem").Write(t.Context(), size(8)), nil, "pg_reload_conf")
	both := p.route(t, "work_mem", "maintenance_work_mem")
	wantError(t, both.Write(t.Context(), size(8)), nil, "grant ALTER SYSTEM")
	wantValue(t, memory, size(4))
	p.wantAltered(t, "")

	write(t, memory, size(16))
	wantError(t, both.Write(t.Context(), size(8)), nil, "grant ALTER SYSTEM")
	p.wantAltered(t, "work_mem="+size(16))
}

func testPostgresRestart(t *testing.T, p realPostgres) {
	memory := p.route(t, "work_mem")
	write(t, memory, size(16))
	p.Stop()
	wantError(t, readError(t, memory), nil, "cannot connect")
	p.restart(t, "work_mem = 8MB")
	wantValue(t, memory, size(16))
}

func testPostgresRestartOnly(t *testing.T, p realPostgres) {
	buffers := p.route(t, "shared_buffers")
	wantError(t, buffers.Write(t.Context(), size(64)), ErrRejected, "needsRestart")
	p.wantAltered(t, "")

	// While the file waits for the restart, the old value is in effect and other settings can change.
	p.configure(t, "shared_buffers = 64MB")
	write(t, p.route(t, "work_mem"), size(8))
	wantValue(t, buffers, size(128))
	p.restart(t, "shared_buffers = 64MB")
	wantValue(t, buffers, size(64))

	p.exec(t, "ALTER SYSTEM SET shared_buffers = '32MB'")
	wantError(t, readError(t, buffers), ErrConflict, "ALTER SYSTEM RESET shared_buffers")
}

func testPostgresUnreloaded(t *testing.T, p realPostgres) {
	memory := p.route(t, "work_mem")
	for _, same := range []string{"4096", "'4 MB'"} {
		p.exec(t, "ALTER SYSTEM SET work_mem = "+same)
		wantValue(t, memory, size(4))
	}
	p.exec(t, "ALTER SYSTEM SET work_mem = '1GB'")
	wantError(t, readError(t, memory), ErrDiverged, size(1024))
	write(t, memory, size(4))
	p.wantAltered(t, "work_mem="+size(4))
}

func testPostgresOverrides(t *testing.T, p realPostgres) {
	memory := p.route(t, "work_mem")
	wantConflict := func(says string) {
		t.Helper()
		wantError(t, readError(t, memory), ErrConflict, says)
		wantError(t, memory.Write(t.Context(), size(8)), ErrConflict, says)
	}
	for _, broken := range []string{"work_mem = = 1", "no_such_mem = 1MB", "include 'missing.conf'"} {
		p.configure(t, broken)
		wantConflict("pg_file_settings")
	}
	p.configure(t, "")
	for _, holder := range []string{"ROLE tuner", "DATABASE postgres", "ROLE ALL", "ROLE tuner IN DATABASE postgres"} {
		p.exec(t, "ALTER "+holder+" SET work_mem = '2MB'")
		wantConflict("ALTER ROLE")
		p.exec(t, "ALTER "+holder+" RESET work_mem")
	}
	p.restart(t, "", "--work_mem=2MB")
	wantConflict("command line")
	p.wantAltered(t, "")
}

func testPostgresLogins(t *testing.T, p realPostgres) {
	account, spec := Credentials{Username: "tuner", Password: postgresPassword}, p.spec("work_mem")
	wantError(t, readError(t, p.as(t, "nobody", "work_mem")), nil, "pg_show_all_file_settings")
	t.Run("the environment has no say", func(t *testing.T) {
		t.Setenv("PGPASSWORD", postgresPassword)
		t.Setenv("PGOPTIONS", "-c work_mem=1MB")
		t.Setenv("PGSSLMODE", "verify-full")
		wantError(t, readError(t, localRoute(t, spec, Credentials{Username: "tuner"})), ErrUnauthorized, "Secret")
		wantValue(t, localRoute(t, spec, account), size(4))
	})

	spec.PostgreSQL.TLS = &v1alpha1.TLS{}
	wantError(t, readError(t, localRoute(t, spec, account)), nil, "ca.crt")
	account.CA = p.CA
	write(t, localRoute(t, spec, account), size(8))
	spec.PostgreSQL.Database = "no such"
	wantError(t, readError(t, localRoute(t, spec, account)), nil, "live.postgresql.database")
	eventually(t, "every connection is closed", func() bool {
		return p.exec(t, "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'cotuner'") == "0"
	})

	p.restart(t, "ssl = off")
	spec.PostgreSQL.Database = ""
	wantError(t, readError(t, localRoute(t, spec, account)), nil, "tls")
}
