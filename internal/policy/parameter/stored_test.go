package parameter

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cotuner.io/cotuner/internal/application/configfile"
	"cotuner.io/cotuner/internal/fault"
)

func readings(p Parameter, text string) []Reading {
	var all []Reading
	for _, place := range p.File.Places() {
		value, err := configfile.Read(text, place)
		all = append(all, Reading{value, err})
	}
	return all
}

func storedIn(p Parameter, text string) Stored { return p.Interpret(text, readings(p, text)) }

// store also checks that the value reads back.
func store(t *testing.T, p Parameter, text string, value int64) string {
	t.Helper()
	edited, problem := p.Edit(text, readings(p, text), value)
	if problem != nil {
		t.Fatalf("%s in %q: %v", p.Scale.Display(value), text, problem)
	}
	if stored := storedIn(p, edited); !stored.Has(value) || stored.Fault != nil {
		t.Fatalf("%s does not read back from %q: %+v", p.Scale.Display(value), edited, stored)
	}
	return edited
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// in is a parameter's fields, with its place in a ConfigMap.
func in(fields, place string) string {
	return "{" + fields + ", configMap: {name: c, key: " + place + "}}"
}

const (
	size     = "name: p, type: Bytes, min: 1Mi, max: 4Gi, step: 512Ki"
	duration = "name: p, type: Duration, min: 1m, max: 2h, step: 1m"
	count    = "name: p, min: 1, max: 500"
	heap     = "preset: jvm/heap, min: 256Mi, max: 4Gi"
	children = "preset: php-fpm/max_children, min: 2, max: 60"
	threads  = "preset: tomcat/maxThreads, min: 20, max: 400"
	timeout  = "preset: tomcat/sessionTimeout, min: 5m, max: 1h"
	cache    = "preset: redis/maxmemory, min: 1Gi, max: 4Gi"
	pool     = "preset: mysql/innodb_buffer_pool_size, max: 8Gi, "
	evicts   = "maxmemory-policy allkeys-lru\n"
)

// oneOfTwo is a heap in a script that starts two JVMs.
const oneOfTwo = `env.sh, path: '^SERVER=.*-Xmx(\w+)'`

// change is an edit from the value reads, which is empty for none, to the value to.
type change struct{ parameter, text, reads, to, want string }

func checkChanges(t *testing.T, changes map[string]change) {
	t.Helper()
	for name, c := range changes {
		for form, ending := range map[string]string{"LF": "\n", "CRLF": "\r\n"} {
			if !strings.Contains(c.text, "\n") {
				ending = "\n"
			}
			t.Run(name+"/"+form, func(t *testing.T) {
				p, text := one(t, c.parameter), strings.ReplaceAll(c.text, "\n", ending)
				stored, reads := storedIn(p, text), ""
				if stored.Value != nil {
					reads = p.Scale.Display(*stored.Value)
				}
				if reads != c.reads {
					t.Errorf("read %q, %v; want %q", reads, stored.Fault, c.reads)
				}
				value, err := p.Scale.bound(c.to)
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(strings.ReplaceAll(c.want, "\n", ending), store(t, p, text, value)); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		}
	}
}

func TestPostgreSQLGetsItsOwnUnits(t *testing.T) {
	checkpoints := in(duration, "postgresql.conf, path: checkpoint_timeout")
	checkChanges(t, map[string]change{
		"kilobytes": {
			in(size, "pg-suffix.conf, format: INI, path: work_mem"), testdata(t, "pg-suffix.conf"), "4Mi", "1536Ki",
			"work_mem = 1536kB\n",
		},
		"added": {
			in("preset: postgresql/shared_buffers, min: 128Mi, max: 1Gi", "pg-bare.conf, ifMissing: Add"),
			testdata(t, "pg-bare.conf"), "", "512Mi", "#shared_buffers = 128MB\nshared_buffers = 512MB\n",
		},
		"pages": {
			in(size, "postgresql.conf, path: shared_buffers"), "shared_buffers 16384", "128Mi", "1Gi",
			"shared_buffers 1GB",
		},
		"minutes": {
			checkpoints, testdata(t, "pg-unreadable.conf"), "5m0s", "10m", "checkpoint_timeout = 10min\n",
		},
		"from hours": {checkpoints, "checkpoint_timeout = 1h", "1h0m0s", "30m", "checkpoint_timeout = 30min"},
		"a fraction, repeated": {
			in("preset: postgresql/max_wal_size, min: 1Gi, max: 4Gi", "postgresql.conf"),
			"max_wal_size = 1GB\nmax_wal_size = '1.5GB'\n",
			"1536Mi", "2Gi", "max_wal_size = 1GB\nmax_wal_size = '2GB'\n",
		},
		"an extension's setting": {
			in(size, "custom, notation: PostgreSQL, path: x.cache, ifMissing: Add"), "", "", "2Mi", "x.cache = 2MB\n",
		},
		"inside Patroni's YAML": {
			in(size, "patroni.yml, path: parameters.work_mem"), "parameters: {work_mem: 4096}", "4Mi", "8Mi",
			"parameters: {work_mem: 8MB}",
		},
		"a decimal": {
			in(`name: p, min: "1.0", max: 4`, "postgresql.conf, path: random_page_cost"), "random_page_cost = 1.1",
			"1.1", "1.25", "random_page_cost = 1.25",
		},
	})
}

func TestOtherServersGetTheirOwnUnits(t *testing.T) {
	checkChanges(t, map[string]change{
		"Redis counts g in thousands": {
			in(size+", live: {redis: {}, variables: [maxmemory]}", "redis.conf, path: maxmemory"),
			testdata(t, "redis.conf"), "1953125Ki", "1536Mi", "maxmemory 1536mb\n",
		},
		"Redis by a pattern": {
			in(size, `conf, format: Regex, path: '^maxmemory (\S+)$'`), evicts + "maxmemory 2G", "1953125Ki", "1536Mi",
			evicts + "maxmemory 1536mb",
		},
		"Redis's command line": {
			in(size, `run.sh, format: Regex, path: '--maxmemory (\w+)'`), "r --maxmemory 2gb --" + evicts, "2Gi", "1Gi",
			"r --maxmemory 1gb --" + evicts,
		},
		"Redis's last policy": {
			in(cache, "redis.conf"), "maxmemory-policy noeviction\n" + evicts + "maxmemory 2gb", "2Gi", "1Gi",
			"maxmemory-policy noeviction\n" + evicts + "maxmemory 1gb",
		},
		"Redis's milliseconds": {
			in(duration, "redis.conf, path: cluster-node-timeout"), "cluster-node-timeout 15000", "15s", "1m",
			"cluster-node-timeout 60000",
		},
		"Hikari's milliseconds": {
			in(duration, "application.yml, path: spring.datasource.hikari.idle-timeout"),
			"spring.datasource.hikari.idle-timeout: 60000", "1m0s", "2m",
			"spring.datasource.hikari.idle-timeout: 120000",
		},
		"PHP's mebibytes": {
			in("name: p, type: Bytes, min: 8Mi, max: 4Gi", "php.ini, path: opcache.memory_consumption, ifMissing: Add"),
			"", "", "1Gi", "opcache.memory_consumption=1024\n",
		},
		"PHP's no limit": {
			in(size, "php.ini, path: memory_limit"), "memory_limit=-1", "-1", "1Mi", "memory_limit=1048576",
		},
		"a suffix that is not Spring's": {
			in("name: p, type: Bytes, min: 8Mi, max: 4Gi", "application.properties, path: quarkus.body"),
			"quarkus.body=100M", "100Mi", "1Gi", "quarkus.body=1024M",
		},
		"a preset's setting far below its bounds": {
			in(pool+"min: 512Mi", "my.cnf"), "innodb_buffer_pool_size=8388608", "8Mi", "512Mi",
			"innodb_buffer_pool_size=536870912",
		},
		"Redis as a cache": {
			in(cache, "cache.conf"), "maxmemory 2GB\nmaxmemory-policy allkeys-lru\n", "2Gi", "3Gi",
			"maxmemory 3GB\nmaxmemory-policy allkeys-lru\n",
		},
		"Spring's threads": {
			in(threads, "spring.properties"), testdata(t, "spring.properties"), "200", "120",
			"server.port=8080\nserver.tomcat.threads.max=120\n",
		},
		"Spring's seconds": {
			in(timeout, "application.properties"), "server.servlet.session.timeout=1800", "30m0s", "20m",
			"server.servlet.session.timeout=20m",
		},
		"Spring's seconds in a variable": {
			in(timeout, "SERVER_SERVLET_SESSION_TIMEOUT"), "1800", "30m0s", "20m", "20m",
		},
		"Spring's ISO 8601": {
			in(timeout, "application-prod.yml"), "server.servlet.session.timeout: PT30M", "30m0s", "20m",
			"server.servlet.session.timeout: 20m",
		},
		"a Spring application's own number": {
			in("name: p, type: Bytes, unit: Mi, min: 1Mi, max: 1Gi", "application.yaml, path: megabytes"),
			"megabytes: 64", "64Mi", "1Gi", "megabytes: 1024",
		},
		"Hikari": {
			"{preset: spring/maximumPoolSize, min: 2, max: 50}", "", "", "20",
			"spring.datasource.hikari.maximum-pool-size=20\n",
		},
		"nginx's auto": {
			in(count, "nginx.conf, path: worker_processes"), "worker_processes auto;", "", "4", "worker_processes 4;",
		},
		"MySQL's suffix": {
			in(size, "my.cnf, path: a"), "[mysqld]\na=1GB\n", "1Gi", "1536Mi", "[mysqld]\na=1536M\n",
		},
		"a suffix outside the pattern's group": {
			in("name: p, type: Bytes, unit: Mi, min: 1Mi, max: 1Gi", `sh, format: Regex, path: '-Xmx(\d+)m'`),
			"-Xms1073741824 -Xmx1024m", "1Gi", "512Mi", "-Xms536870912 -Xmx512m",
		},
		"JSON": {
			in(count, "app.json, path: size"), `{"a": "\ud83d\ude00", "size": 4}`, "4", "8",
			`{"a": "\ud83d\ude00", "size": 8}`,
		},
	})
}

func TestWithNoNotationTheFileOrThePolicyGivesTheSpelling(t *testing.T) {
	checkChanges(t, map[string]change{
		"the file's suffix": {in(size, "a.ini, path: a"), "a=2048 KiB", "2Mi", "1Gi", "a=1048576 KiB"},
		"the policy's unit": {in(size+", unit: Ki", "a.ini, path: a"), "a=1G", "1Gi", "1536Mi", "a=1572864"},
		"plausible bytes":   {in(size, "a.ini, path: a"), "a=1048576", "1Mi", "2Mi", "a=2097152"},
		"CoTuner's own key": {"{" + duration + "}", "", "", "2m", "120"},
	})
}

func TestSettingsThatDependOnTheValueMoveWithIt(t *testing.T) {
	options, fpm := in(heap, "jvm.options"), testdata(t, "fpm.conf")
	checkChanges(t, map[string]change{
		"a pinned heap shrinks": {options, testdata(t, "heap-pinned.options"), "2Gi", "1536Mi", "-Xms1536m\n-Xmx1536m\n"},
		"a pinned heap grows":   {options, "-Xms2048M -Xmx2g", "2Gi", "3Gi", "-Xms3072M -Xmx3g"},
		"a low start stays":     {options, "-Xms256m -Xmx2g", "2Gi", "1Gi", "-Xms256m -Xmx1g"},
		"the long flag": {
			options, "-XX:InitialHeapSize=1g -Xmx2g", "2Gi", "512Mi", "-XX:InitialHeapSize=512m -Xmx512m",
		},
		"with no preset": {
			in(size, `setenv.sh, format: Regex, path: '-Xmx(\w+)'`), `O="-Xmx2g -Xms1g"`, "2Gi", "512Mi",
			`O="-Xmx512m -Xms512m"`,
		},
		"in a variable's default": {in(heap, "env"), "O=${O:--Xmx2g -Xms2g}", "2Gi", "1Gi", "O=${O:--Xmx1g -Xms1g}"},
		"another JVM's start stays": {
			in(heap, oneOfTwo), "TOOL='-Xms2g -Xmx2g'\nSERVER=-Xmx2g\n", "2Gi", "3Gi",
			"TOOL='-Xms2g -Xmx2g'\nSERVER=-Xmx3g\n",
		},
		"one of two pinned heaps": {
			in(heap, oneOfTwo), "#-Xms1g\nTOOL='-Xms2g -Xmx2g'\nSERVER='-Xms2g -Xmx2g'", "2Gi", "1Gi",
			"#-Xms1g\nTOOL='-Xms2g -Xmx2g'\nSERVER='-Xms1g -Xmx1g'",
		},
		"a pool with no spare servers": {
			in(children, "www.conf"), "pm=static\npm.max_children=3", "3", "9", "pm=static\npm.max_children=9",
		},
		"spare servers": {
			in(children, "fpm.conf"), fpm, "40", "12", strings.NewReplacer("= 40", "= 12", "= 20", "= 12").Replace(fpm),
		},
		"spare servers do not rise": {
			in(children, "www.conf"), "pm=dynamic\npm.max_children=3\npm.max_spare_servers=3", "3", "9",
			"pm=dynamic\npm.max_children=9\npm.max_spare_servers=3",
		},
	})
}

func TestMySQLsPoolInstancesDivideEveryValue(t *testing.T) {
	const file = "[mysqld]\ninnodb_buffer_pool_size="
	fine, coarse := in(pool+"min: 128Mi", "my.cnf"), in(pool+"min: 1Gi, step: 1Gi", "my.cnf")
	checkChanges(t, map[string]change{
		"a small pool has one anyway": {fine, file + "128M\n", "128Mi", "896Mi", file + "896M\n"},
		"fine steps": {
			fine, file + "128M\n", "128Mi", "1152Mi", file + "1152M\nloose_innodb_buffer_pool_instances=1\n",
		},
		"coarse steps": {
			coarse, file + "1G\n", "1Gi", "2Gi",
			file + "2G\nloose_innodb_buffer_pool_instances=8\nloose_innodb_buffer_pool_chunk_size=134217728\n",
		},
		"the file's own": {
			coarse, file + "1G\ninnodb-buffer-pool-instances=8\ninnodb_buffer_pool_chunk_size=256M\n", "1Gi", "3Gi",
			file + "3G\ninnodb-buffer-pool-instances=4\ninnodb_buffer_pool_chunk_size=256M\n",
		},
	})
	if storedIn(one(t, fine), file+"1152M\n").Has(1152 << 20) {
		t.Error("a file from which MySQL starts with 2Gi counts as having 1152Mi")
	}
}

func TestAFileThatCouldMisleadItsServerIsRefused(t *testing.T) {
	connector := in(threads, `server.xml, path: "//Connector[@port='8080']/@maxThreads"`)
	executor := in(threads, "server.xml, path: //Executor/@maxThreads")
	for _, c := range []struct {
		parameter, text string
		reason          fault.Reason
		says            string
	}{
		{in(size, "a.ini, path: a"), "a=4MB", "NotationUnknown", "for 1536Ki; set configMap.notation"},
		{in(duration, "a.ini, path: a"), "a=1h", "NotationUnknown", "for 1m0s"},
		{in(size, "a.ini, path: a, ifMissing: Add"), "", "NotationUnknown", "set unit"},
		{in(size, "a.ini, path: a"), "a=16384", "NotationUnknown", "far outside"},
		{in(size, "php.ini, path: x.cache"), "x.cache=128", "NotationUnknown", "far outside"},
		{in(heap, "env, format: INI, path: HEAP_MB"), "HEAP_MB=1024", "NotationUnknown", "far outside"},
		{in(duration, "my.cnf, path: max_execution_time, ifMissing: Add"), "", "NotationUnknown", "set unit"},
		{in(heap, `env, path: '-Xmx(\d+)m'`), "-Xmx1024m", "SettingAmbiguous", "leaves out the suffix"},
		{in(timeout, `application.yml, format: Regex, path: 't: (\d+)'`), "t: 30m", "SettingAmbiguous", "set unit"},
		{in(size, "application.yml, path: a"), "a: 4M", "NotationUnknown", "for 1536Ki"},
		{in(size, "application.yml, path: spring.a"), "spring.a: 4M", "ValueUnreadable", "not a number"},
		{in(size, "postgresql.conf, path: x.cache"), "x.cache = 8", "ValueUnreadable", "differs by setting"},
		{in(size, "postgresql.conf, path: work_mem"), "work_mem = 4mb", "ValueUnreadable", "not a number"},
		{in(size, "postgresql.conf, path: work_mem"), "work_mem = 0100", "ValueUnreadable", "octal"},
		{in(size, "my.cnf, path: a"), "[mysqld]\na=1.5G", "ValueUnreadable", "not a number"},
		{in(heap, "heap-floor.sh"), testdata(t, "heap-floor.sh"), "SettingConflict", "-Xms must not exceed"},
		{in(heap, "env"), "-Xmx2g -Xms${LEAST}", "SettingAmbiguous", "-Xms: "},
		{in(heap, "env"), `-Xmx2g -Xms"$LEAST"`, "SettingConflict", "-Xms must not exceed"},
		{in(heap, "env"), "-Xmx2g -Xmn1g", "MinTooLow", "young generation, which is 1Gi"},
		{in(heap, "env"), "-Xmx2g -XX:MaxHeapSize=4g", "SettingConflict", "sets the heap too"},
		{in(heap, "env"), "-Xmx1t", "SettingConflict", "plain number"},
		{in(heap, oneOfTwo), "ALL=-Xms1g\nSERVER=-Xmx2g\nTOOL=-Xmx1g", "SettingAmbiguous", "line 1 could be for any"},
		{in(children, "zz.conf"), "[www]\npm.max_children=9", "SettingConflict", "pool's own file"},
		{in(children, "zz.conf"), "[www]\npm=dynamic\npm.max_children=9", "SettingConflict", "another file"},
		{
			in(pool+"min: 128Mi", "my.cnf"), "innodb_buffer_pool_size=128M\ninnodb_buffer_pool_instances=${N}",
			"SettingAmbiguous", "instances",
		},
		{
			in(threads+", needsRestart: true, live: {jolokia: {}}", "server.xml, path: //Executor/@maxThreads"),
			testdata(t, "executor.xml"), "MinTooLow", "minSpareThreads",
		},
		{in(size, "redis.conf, path: maxmemory"), testdata(t, "redis.conf"), "SettingConflict", "fail writes"},
		{in(size, "redis.conf, path: maxmemory"), "maxmemory 2g\n# " + evicts, "SettingConflict", "fail writes"},
		{
			in(size, `run.sh, format: Regex, path: '--maxmemory (\w+)'`),
			"r --maxmemory 2g --maxmemory-policy noeviction", "SettingConflict", "fail writes",
		},
		{in(cache, "MAXMEMORY"), "2gb", "SettingConflict", "fail writes"},
		{in(cache+", live: {http: {port: 80, path: /m}}", "redis.conf"), "maxmemory 2g", "SettingConflict", "fail"},
		{connector, testdata(t, "executor.xml"), "SettingConflict", "//Executor/@maxThreads"},
		{connector, `<Connector port="8080" maxThreads="50" executor="e"/>`, "SettingConflict", "ignore"},
		{connector, `<Connector port="8080" maxThreads="50" useVirtualThreads="true"/>`, "SettingConflict", "no limit"},
		{executor, testdata(t, "executor.xml"), "MinTooLow", "minSpareThreads, which is 25"},
		{
			in(threads, "application.yml"), "server.tomcat.threads.max: 50\nspring: {threads.virtual.enabled: true}",
			"SettingConflict", "no limit",
		},
		{in(threads, "application.properties"), "server.tomcat.max-threads=9", "SettingConflict", "Boot 2.3"},
		{in(threads, "shop.properties, ifMissing: Add"), testdata(t, "spring.properties"), "SettingConflict", "Spring"},
		{in(cache, "redis.conf"), testdata(t, "redis.conf"), "SettingConflict", "fail writes"},
		{in(cache, "redis.conf"), "maxmemory 2g\nmaxmemory-policy volatile-lru", "SettingConflict", "fail writes"},
		{
			in(size, "redis.conf, path: maxmemory"), "maxmemory 2g\r\nMaxmemory-Policy noeviction\r\n",
			"SettingConflict", "fail writes",
		},
		{in(cache, "redis.conf"), "maxmemory 0\nmaxmemory-policy allkeys-lru", "SettingConflict", "no limit"},
	} {
		p := one(t, c.parameter)
		_, refusal := p.Edit(c.text, readings(p, c.text), p.Range.Min)
		for _, got := range []*fault.Fault{storedIn(p, c.text).Fault, refusal} {
			if got == nil || got.Reason != c.reason || !strings.Contains(got.Message, c.says) {
				t.Errorf("%q: got %#v, want %s with %q", c.text, got, c.reason, c.says)
			}
		}
	}
}

func FuzzASpelledValueReadsBack(f *testing.F) {
	for _, like := range []string{"512m", "8 GiB", "30", "1h", "5min", "250MS", "1.5GB", "PT1M", "0", ""} {
		f.Add(like, uint32(90), true)
	}
	f.Fuzz(func(t *testing.T, like string, count uint32, suffixed bool) {
		for _, n := range append([]notation{{}}, notations...) {
			for _, scale := range []Scale{integers, decimals, sizes, minutes} {
				s := spelling{scale: scale, notation: n, bare: scale.unit, suffixed: suffixed}
				value := int64(count>>4) * scale.unit
				spelled, _ := s.spell(value, like)
				if got, err := s.parse(spelled); err != nil || got != value {
					t.Errorf("%s: %d like %q is %q, which reads as %d, %v", n.Name, value, like, spelled, got, err)
				}
			}
		}
	})
}
