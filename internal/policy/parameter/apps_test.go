//go:build apps

package parameter

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/test/appslab/servers"
	"cotuner.io/cotuner/test/controlplane"
)

// program finds a program that Debian installs under its version.
func program(t *testing.T, pattern string) string {
	t.Helper()
	found, _ := filepath.Glob(pattern)
	if len(found) == 0 {
		t.Fatalf("%s is missing; install the Debian packages that .ci/run lists", pattern)
	}
	return found[len(found)-1]
}

func run(t *testing.T, command ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", command, err, output)
	}
	return string(output)
}

func save(t *testing.T, name, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// last is the group of a pattern's last match.
func last(t *testing.T, pattern, output string) string {
	t.Helper()
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(output, -1)
	if matches == nil {
		t.Fatalf("nothing matches %s in %s", pattern, output)
	}
	return matches[len(matches)-1][1]
}

func wantNumber(t *testing.T, text, got string, want int64) {
	t.Helper()
	if got != strconv.FormatInt(want, 10) {
		t.Errorf("the program read %s, not %d, from a file that ends in:\n%s", got, want, text[max(len(text)-300, 0):])
	}
}

// walk stores seeded values and both bounds, each in the result of the one before, starting from each text.
func walk(t *testing.T, parameter string, texts []string, check func(text string, value int64)) {
	t.Helper()
	p, random := one(t, parameter), rand.New(rand.NewPCG(1, 2))
	anyValue := func() int64 { return p.Range.Floor(p.Range.Min + random.Int64N(p.Range.Max-p.Range.Min)) }
	for _, text := range texts {
		for _, value := range []int64{anyValue(), p.Range.Max, anyValue(), anyValue(), p.Range.Min, anyValue()} {
			text = store(t, p, text, value)
			check(text, value)
		}
	}
}

func askPostgreSQL(t *testing.T, text, setting string) string {
	t.Helper()
	dir := filepath.Dir(save(t, "postgresql.conf", text))
	output := run(t, program(t, "/usr/lib/postgresql/*/bin/postgres"), "-C", setting, "-D", dir)
	return last(t, `(?m)^(-?[\d.]+)$`, output)
}

func TestPostgreSQLReadsWhatWasMeant(t *testing.T) {
	t.Parallel()
	stock, err := os.ReadFile(program(t, "/usr/share/postgresql/*/postgresql.conf.sample"))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		setting, fields string
		// per is what the server counts the setting in.
		per    int64
		starts []string
	}{
		{"shared_buffers", "preset: postgresql/shared_buffers, min: 16Mi, max: 64Gi", 8 << 10, []string{"= 16384"}},
		{"work_mem", "preset: postgresql/work_mem, min: 64Ki, max: 64Mi", 1 << 10, []string{"4MB", "='1.1 GB' # x"}},
		{"effective_cache_size", "preset: postgresql/effective_cache_size, min: 1Mi, max: 2Ti", 8 << 10, nil},
		{"max_wal_size", "preset: postgresql/max_wal_size, min: 32Mi, max: 16Gi", 1 << 20, []string{"= '1.5GB'"}},
		{"checkpoint_timeout", "name: p, type: Duration, min: 30s, max: 2h", 1000, []string{"= 1h", "= 5min", "= 90"}},
	} {
		parameter := in(c.fields, "postgresql.conf, ifMissing: Add, path: "+c.setting)
		texts := []string{string(stock)}
		for _, start := range c.starts {
			text := c.setting + " = 100\r\n" + strings.ToUpper(c.setting) + " " + start + "\r\n"
			wantNumber(t, text, askPostgreSQL(t, text, c.setting), *storedIn(one(t, parameter), text).Value/c.per)
			texts = append(texts, text)
		}
		walk(t, parameter, texts, func(text string, value int64) {
			wantNumber(t, text, askPostgreSQL(t, text, c.setting), value/c.per)
		})
	}
	cost := in(`name: p, min: "0.5", max: 4`, "postgresql.conf, path: random_page_cost")
	walk(t, cost, []string{"random_page_cost = 1.1\n"}, func(text string, value int64) {
		if got := askPostgreSQL(t, text, "random_page_cost"); got != decimals.Display(value) {
			t.Errorf("the server read %s from %s", got, text)
		}
	})
}

func TestPostgreSQLCountsBareNumbersAsItsNotationSays(t *testing.T) {
	t.Parallel()
	n := notationOf(v1alpha1.ConfigMapTarget{Notation: "PostgreSQL"})
	for least, m := range map[string]measure{"B": n.Bytes, "ms": n.Duration} {
		for bare, names := range m.Settings {
			for _, setting := range names {
				usual, _ := strconv.ParseInt(askPostgreSQL(t, "", setting), 10, 64)
				count := max(usual, 8)
				if usual < 0 {
					// Some that are off by default have a high minimum.
					count = 1024
				}
				text := setting + " = " + strconv.FormatInt(count*int64(bare), 10) + least + "\n"
				wantNumber(t, text, askPostgreSQL(t, text, setting), count)
			}
		}
	}
}

func askRedis(t *testing.T, text string) string {
	t.Helper()
	file := save(t, "redis.conf", text)
	server := exec.CommandContext(t.Context(), "redis-server", file, "--port", "0", "--unixsocket", "s", "--save", "")
	server.Dir = filepath.Dir(file)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	for range 1000 {
		ask := exec.CommandContext(t.Context(), "redis-cli", "-s", "s", "config", "get", "maxmemory")
		ask.Dir = server.Dir
		if output, err := ask.Output(); err == nil {
			return last(t, `(\d+)`, string(output))
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Fatalf("Redis did not start from:\n%s", text)
	return ""
}

func TestRedisReadsWhatWasMeant(t *testing.T) {
	t.Parallel()
	parameter := in("preset: redis/maxmemory, min: 16Mi, max: 4Gi", "redis.conf, ifMissing: Add")
	texts := []string{evicts + testdata(t, "redis.conf"), evicts + "maxmemory 1gb\r\nMaxMemory \"500M\"\r\n"}
	for _, text := range texts {
		wantNumber(t, text, askRedis(t, text), *storedIn(one(t, parameter), text).Value)
	}
	walk(t, parameter, append(texts, evicts), func(text string, value int64) {
		wantNumber(t, text, askRedis(t, text), value)
	})
}

func TestJavaStartsWithTheHeapThatWasMeant(t *testing.T) {
	t.Parallel()
	texts := []string{
		testdata(t, "heap-pinned.options"),
		"-Xmx1g\n-XX:InitialHeapSize=1G -XX:MinHeapSize=536870912 -XX:SoftMaxHeapSize=1500m\n-Xmx2048M\n",
	}
	walk(t, in("preset: jvm/heap, min: 16Mi, max: 3Gi", "jvm.options"), texts, func(text string, value int64) {
		flags := run(t, "java", "@"+save(t, "options", text), "-XX:+UseSerialGC", "-XX:+PrintFlagsFinal", "-version")
		wantNumber(t, text, last(t, ` MaxHeapSize += (\d+)`, flags), value)
	})
}

func TestPHPAcceptsEachPool(t *testing.T) {
	t.Parallel()
	// The test opens the pool's socket, and root's standard error cannot be opened anew.
	dir := t.TempDir()
	fpm := strings.NewReplacer("127.0.0.1:9000", dir+"/s", "/dev/stderr", dir+"/log").Replace(testdata(t, "fpm.conf"))
	texts := []string{fpm, fpm + "pm.max_children = \"50\";busy\n"}
	walk(t, in("preset: php-fpm/max_children, min: 1, max: 60", "www.conf"), texts, func(text string, value int64) {
		output := run(t, program(t, "/usr/sbin/php-fpm*"), "-n", "-tt", "-O", "-y", save(t, "www.conf", text))
		wantNumber(t, text, last(t, `pm.max_children = (\d+)`, output), value)
	})
}

// nginx does not print what it has read.
func TestNginxAcceptsEachFile(t *testing.T) {
	t.Parallel()
	const text = "pid pid; worker_processes auto;\nevents { worker_connections 768; }\n" +
		"http {\n access_log off; keepalive_timeout 1m; send_timeout 60; client_body_buffer_size 1M;\n" +
		" client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;\n}\n"
	for setting, fields := range map[string]string{
		"worker_processes": count, "worker_connections": "name: p, min: 64, max: 1024",
		"client_body_buffer_size": size, "send_timeout": duration,
		"keepalive_timeout": "name: p, type: Duration, min: 5s, max: 5m",
	} {
		walk(t, in(fields, "nginx.conf, path: "+setting), []string{text}, func(text string, _ int64) {
			file := save(t, "nginx.conf", text)
			run(t, "/usr/sbin/nginx", "-t", "-e", "stderr", "-p", filepath.Dir(file), "-c", file)
		})
	}
}

func TestMySQLReadsWhatWasMeant(t *testing.T) {
	t.Parallel()
	for setting, bounds := range map[string]string{
		"innodb_buffer_pool_size": "min: 128Mi, max: 16Gi", "key_buffer_size": "min: 1Mi, max: 4Gi",
		"max_heap_table_size": "min: 1Mi, max: 1Gi", "max_connections": "min: 10, max: 5000",
	} {
		texts := []string{"", "[mysqld]\n" + setting + "=10\n[mysql]\nquick"}
		if setting != "max_connections" {
			texts = append(texts, "[mysqld]\r\n"+setting+" = '1G' # x\r\n")
		}
		parameter := in("preset: mysql/"+setting+", "+bounds, "my.cnf, ifMissing: Add")
		walk(t, parameter, texts, func(text string, value int64) {
			options := run(t, "my_print_defaults", "--defaults-file="+save(t, "my.cnf", text), "mysqld")
			printed := last(t, `(?m)^--`+setting+`=(\d+[KMG]?)$`, options)
			got := resource.MustParse(regexp.MustCompile(`[KMG]`).ReplaceAllString(printed, "${0}i"))
			wantNumber(t, text, strconv.FormatInt(got.Value(), 10), value)
		})
	}
}

func TestMySQLStartsWithThePoolThatWasStored(t *testing.T) {
	t.Parallel()
	mysqld, err := controlplane.Tool("mysqld")
	if err != nil {
		t.Fatal(err)
	}
	server, err := servers.NewMySQL(t.Context(), t.TempDir(), mysqld)
	if err != nil {
		t.Fatal(err)
	}
	startsWith := func(tuned string) (size string) {
		defer server.Stop()
		// Eight is the default of 8.0, and of later releases on 32 CPUs.
		if err := server.Start(t.Context(), "innodb_buffer_pool_instances=8\n"+tuned); err != nil {
			t.Fatal(err)
		}
		if err := server.Root.QueryRowContext(t.Context(), "SELECT @@innodb_buffer_pool_size").Scan(&size); err != nil {
			t.Fatal(err)
		}
		return size
	}
	const alone = "innodb_buffer_pool_size=1152M"
	wantNumber(t, alone, startsWith(alone), 2<<30)
	tuned := store(t, one(t, "{"+pool+"min: 128Mi}"), "", 1152<<20)
	wantNumber(t, tuned, startsWith(tuned), 1152<<20)
}
