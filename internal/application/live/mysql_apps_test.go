//go:build apps

package live

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/test/appslab/servers"
	"cotuner.io/cotuner/test/controlplane"
)

const accounts = `
CREATE USER admin IDENTIFIED BY 'secret'; GRANT SUPER ON *.* TO admin;
CREATE USER reader IDENTIFIED BY 'secret';
CREATE USER limited IDENTIFIED BY 'secret';
CREATE DATABASE cotuner;
CREATE PROCEDURE cotuner.set_global(name VARCHAR(64), amount BIGINT UNSIGNED) SQL SECURITY DEFINER
  CASE name
    WHEN 'innodb_buffer_pool_size' THEN SET GLOBAL innodb_buffer_pool_size = amount;
    WHEN 'max_connections' THEN SET GLOBAL max_connections = amount;
    WHEN 'max_heap_table_size' THEN SET GLOBAL max_heap_table_size = amount;
    ELSE SIGNAL SQLSTATE '45000';
  END CASE;
GRANT EXECUTE ON PROCEDURE cotuner.set_global TO limited;`

type realDatabase struct{ *servers.Database }

func mib(n int) string { return strconv.Itoa(n << 20) }

func (d realDatabase) as(t *testing.T, user, password, procedure string, variables ...string) Route {
	server := &v1alpha1.MySQLServer{Server: v1alpha1.Server{Port: d.Port}, Procedure: procedure}
	return localRoute(t, v1alpha1.LiveRoute{MySQL: server, Variables: variables},
		Credentials{Username: user, Password: password})
}

func (d realDatabase) route(t *testing.T, variables ...string) Route {
	return d.as(t, "admin", "secret", "", variables...)
}

func (d realDatabase) exec(t *testing.T, statements string) {
	t.Helper()
	must(d.Root.ExecContext(t.Context(), statements))(t)
}

func (d realDatabase) status(t *testing.T, name string) (value int) {
	t.Helper()
	row := d.Root.QueryRowContext(t.Context(), "SHOW GLOBAL STATUS LIKE '"+name+"'")
	if err := row.Scan(&name, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// resize checks that the pool really has the new size by the time that the route says so.
func (d realDatabase) resize(t *testing.T, pool Route, size int) {
	t.Helper()
	err := pool.Write(t.Context(), mib(size))
	eventually(t, "the resize is over", func() bool {
		if errors.Is(err, ErrPending) {
			err = readError(t, pool)
		}
		return !errors.Is(err, ErrPending)
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := d.status(t, "Innodb_buffer_pool_pages_total") / 64; got > size || got < size*9/10 {
		t.Fatalf("the pool holds %d MiB of pages, want about %d", got, size)
	}
	wantValue(t, pool, mib(size))
}

func startDatabase(t *testing.T, server *servers.Database, options string) realDatabase {
	t.Cleanup(server.Stop)
	if err := server.Start(t.Context(), options); err != nil {
		t.Fatal(err)
	}
	d := realDatabase{server}
	d.exec(t, accounts)
	for name, test := range map[string]func(*testing.T, realDatabase){
		"variables": testVariables, "rounding": testRounding, "table sizes": testTableSizes,
		"privileges": testPrivileges, "logins": testDatabaseLogins, "a full server": testFullServer,
	} {
		t.Run(name, func(t *testing.T) { test(t, d) })
	}
	return d
}

func TestMariaDB(t *testing.T) {
	d := startDatabase(t, must(servers.NewMariaDB(t.Context(), t.TempDir()))(t), "innodb_buffer_pool_size_max=512M")
	pool := d.route(t, bufferPoolSize)
	d.resize(t, pool, 256)
	wantError(t, pool.Write(t.Context(), mib(640)), ErrRejected, bufferPoolSizeMax)
	wantError(t, pool.Write(t.Context(), mib(32)), ErrRejected, "fails transactions")
	wantError(t, pool.Write(t.Context(), strconv.Itoa(200<<20+4096)), ErrRejected, "")
	wantValue(t, pool, mib(256))

	t.Run("bounded shrinks fail no transaction", func(t *testing.T) {
		d.exec(t, `CREATE TABLE cotuner.stock (id INT PRIMARY KEY, n INT, pad CHAR(255) CHARSET latin1);
			INSERT INTO cotuner.stock SELECT seq, 0, REPEAT('x', 255) FROM cotuner.seq_1_to_400000`)
		var done atomic.Bool
		var writers sync.WaitGroup
		defer writers.Wait()
		defer done.Store(true)
		for writer := range 4 {
			conn := must(d.Root.Conn(t.Context()))(t)
			writers.Go(func() {
				defer conn.Close()
				for i := 0; !done.Load(); i++ {
					const restock = "UPDATE cotuner.stock SET n = n + 1 WHERE id = ?"
					if _, err := conn.ExecContext(t.Context(), restock, writer*100000+i*997%100000); err != nil {
						t.Errorf("a transaction failed: %v", err)
						return
					}
				}
			})
		}
		// A caller whose statement timed out, or a new leader, sees a shrink from another connection.
		writers.Go(func() {
			for !done.Load() {
				value, err := pool.Read(t.Context())
				size, _ := strconv.Atoi(value)
				if pages := d.status(t, "Innodb_buffer_pool_pages_total"); err == nil && pages<<14 > size {
					t.Errorf("Read() = %d MiB while the pool still holds %d", size>>20, pages/64)
					return
				}
			}
		})
		for _, size := range []int{192, 144, 112, 84, 64} {
			d.resize(t, pool, size)
		}
	})

	t.Run("a restart drops live values", func(t *testing.T) {
		d.Stop()
		wantError(t, readError(t, pool), nil, "cannot connect")
		if err := d.Start(t.Context(), "innodb-buffer-pool-size="+mib(96)); err != nil {
			t.Fatal(err)
		}
		wantValue(t, pool, mib(96))
	})
}

func TestMySQL8(t *testing.T) {
	d := startDatabase(t, must(servers.NewMySQL(t.Context(), t.TempDir(), must(controlplane.Tool("mysqld"))(t)))(t), "")
	pool := d.route(t, bufferPoolSize)
	wantError(t, pool.Write(t.Context(), mib(160)), ErrRejected, "multiple of 128Mi")
	wantValue(t, pool, mib(128))
	d.resize(t, pool, 256)

	t.Run("a resize in the background is pending", func(t *testing.T) {
		// A resize can be over before the first read, so this tries until it sees one.
		size := 256
		eventually(t, "a resize is caught running", func() bool {
			size = 256 + 1024 - size
			err := pool.Write(t.Context(), mib(size))
			eventually(t, "the resize is over", func() bool { return readError(t, pool) == nil })
			wantValue(t, pool, mib(size))
			return errors.Is(err, ErrPending)
		})
	})
	t.Run("nothing is persisted", func(t *testing.T) {
		if _, err := os.Stat(filepath.Join(d.Dir, "data", "mysqld-auto.cnf")); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("mysqld-auto.cnf would override the ConfigMap: %v", err)
		}
	})
	t.Run("its own certificate is checked against its CA", func(t *testing.T) { testOwnCertificate(t, d) })
}

func testOwnCertificate(t *testing.T, d realDatabase) {
	with := func(tls *v1alpha1.TLS, ca []byte) Route {
		server := &v1alpha1.MySQLServer{Server: v1alpha1.Server{Port: d.Port, TLS: tls}}
		return localRoute(t, v1alpha1.LiveRoute{MySQL: server, Variables: []string{"max_connections"}},
			Credentials{Username: "admin", Password: "secret", CA: ca})
	}
	own := must(os.ReadFile(filepath.Join(d.Dir, "data", "ca.pem")))(t)
	other, _ := certificate(t, "127.0.0.1")
	d.exec(t, "SET GLOBAL require_secure_transport = ON")
	write(t, with(&v1alpha1.TLS{}, own), "160")
	wantError(t, readError(t, with(nil, own)), nil, "set live.mysql.tls")
	wantError(t, readError(t, with(&v1alpha1.TLS{}, nil)), nil, "ca.crt")
	wantError(t, readError(t, with(&v1alpha1.TLS{}, other)), nil, "ca.crt")
	wantError(t, readError(t, with(&v1alpha1.TLS{ServerName: "db.test"}, own)), nil, "tls.serverName")
}

func testVariables(t *testing.T, d realDatabase) {
	write(t, d.route(t, "Key-Buffer-Size"), mib(16))
	write(t, d.route(t, "long_query_time"), "2.5")
	write(t, d.route(t, "innodb_adaptive_hash_index"), "ON")
	d.exec(t, "SET GLOBAL init_connect = 'DO 1'")
	write(t, d.route(t, "init_connect"), `SET @note = 'it''s a \ ?'`)
	d.exec(t, "SET GLOBAL init_connect = ''")

	connections := d.route(t, "max_connections")
	write(t, connections, "200")
	for _, bad := range []string{"32M", "20.5", "1, GLOBAL max_connections = 11"} {
		wantError(t, connections.Write(t.Context(), bad), ErrRejected, "")
		wantValue(t, connections, "200")
	}
	wantError(t, d.route(t, "port").Write(t.Context(), "1"), ErrRejected, "needsRestart")
	wantError(t, readError(t, d.route(t, "keyBufferSize")), nil, "no global variable")
}

func testRounding(t *testing.T, d realDatabase) {
	for variable, values := range map[string][]string{
		"key_buffer_size":     {mib(8), "8388609", "0", "1000"},
		"max_heap_table_size": {mib(8), "100"},
		"max_connections":     {"150", "0", "200000"},
	} {
		r := d.route(t, variable)
		write(t, r, values[0])
		for _, bad := range values[1:] {
			wantError(t, r.Write(t.Context(), bad), ErrRejected, variable)
			wantValue(t, r, values[0])
		}
	}
}

func testTableSizes(t *testing.T, d realDatabase) {
	both := d.route(t, "max_heap_table_size", "tmp_table_size")
	write(t, both, mib(32))
	d.exec(t, "SET GLOBAL tmp_table_size = "+mib(8))
	got, err := both.Read(t.Context())
	wantError(t, err, ErrDiverged, "tmp_table_size has "+mib(8))
	if got != mib(32) {
		t.Errorf("Read() = %s, want the first variable's %s", got, mib(32))
	}
	write(t, both, mib(24))
	wantValue(t, d.route(t, "tmp_table_size"), mib(24))
}

func testPrivileges(t *testing.T, d realDatabase) {
	reader := d.as(t, "reader", "secret", "", "max_connections")
	write(t, d.as(t, "limited", "secret", "cotuner.set_global", "max_connections"), "120")
	wantError(t, reader.Write(t.Context(), "130"), nil, "live.mysql.procedure")
	wantError(t, d.as(t, "reader", "secret", "cotuner.set_global", "max_connections").Write(t.Context(), "130"),
		nil, "grant EXECUTE")
	wantError(t, d.as(t, "limited", "secret", "cotuner.set_global", "max_connections").Write(t.Context(), "200000"),
		ErrRejected, "")
	wantValue(t, reader, "120")
	d.resize(t, d.as(t, "limited", "secret", "cotuner.set_global", bufferPoolSize), 256)
	d.resize(t, d.route(t, bufferPoolSize), 128)

	// The procedure takes the first variable and refuses the second, so the first has to go back.
	write(t, d.route(t, "max_heap_table_size"), mib(16))
	both := d.as(t, "limited", "secret", "cotuner.set_global", "max_heap_table_size", "tmp_table_size")
	wantError(t, both.Write(t.Context(), mib(48)), ErrRejected, "tmp_table_size")
	wantValue(t, d.route(t, "max_heap_table_size"), mib(16))
}

func testDatabaseLogins(t *testing.T, d realDatabase) {
	before := d.status(t, "Aborted_connects")
	err := d.as(t, "admin", "wrong", "", "max_heap_table_size", "tmp_table_size").Write(t.Context(), mib(8))
	wantError(t, err, ErrUnauthorized, "Secret")
	if strings.Contains(err.Error(), "admin") {
		t.Errorf("the error names the account: %v", err)
	}
	write(t, d.route(t, "max_connections"), "140")
	eventually(t, "only this connection is left, after one failed login", func() bool {
		return d.status(t, "Threads_connected") == 1 && d.status(t, "Aborted_connects") == before+1
	})
}

func testFullServer(t *testing.T, d realDatabase) {
	connections := d.route(t, "max_connections")
	write(t, connections, "10")
	users := must(sql.Open("mysql", fmt.Sprintf("reader:secret@tcp(%s:%d)/", servers.Host, d.Port)))(t)
	defer users.Close()
	for range 10 {
		eventually(t, "a user has connected", func() bool {
			conn, err := users.Conn(t.Context())
			if err == nil {
				t.Cleanup(func() { _ = conn.Close() })
			}
			return err == nil
		})
	}
	wantError(t, readError(t, d.as(t, "limited", "secret", "", "max_connections")), nil, "it is full")
	eventually(t, "the administrator gets the spare connection", func() bool {
		return connections.Write(t.Context(), "151") == nil
	})
}
