package parameter

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application/configfile"
	"cotuner.io/cotuner/internal/resources"
)

func resolveYAML(t *testing.T, parameters string) ([]Parameter, error) {
	t.Helper()
	app := &v1alpha1.AppTuning{Spec: v1alpha1.AppTuningSpec{VMs: []string{"vm"}}}
	app.Name = "shop"
	if err := yaml.UnmarshalStrict([]byte("["+parameters+"]"), &app.Spec.Parameters); err != nil {
		t.Fatal(err)
	}
	return Resolve(app)
}

func one(t *testing.T, parameter string) Parameter {
	t.Helper()
	resolved, err := resolveYAML(t, parameter)
	if err != nil {
		t.Fatalf("%s: %v", parameter, err)
	}
	return resolved[0]
}

func TestAPresetNeedsOnlyBoundsAndAServer(t *testing.T) {
	for preset, rest := range map[string]string{
		"tomcat/maxThreads":             "min: 50, max: 650, live: {tomcat: {port: 8081}}",
		"tomcat/sessionTimeout":         "min: 10m, max: 1h, live: {jolokia: {}}",
		"mysql/key_buffer_size":         "min: 16Mi, max: 256Mi, live: {mysql: {}}",
		"mysql/max_heap_table_size":     "min: 16Mi, max: 256Mi, live: {mysql: {}}",
		"mysql/innodb_buffer_pool_size": "min: 128Mi, max: 1.5Gi, live: {mysql: {}}",
		"MySQL/Max_Connections":         "min: 50, max: 500, live: {mysql: {}}",
	} {
		p := one(t, "{preset: "+preset+", "+rest+"}")
		if !p.SetLive() || !p.File.Own || p.File.ConfigMap != "shop-tuned" || p.VM != "vm" ||
			p.Range.Max <= p.Range.Min {
			t.Errorf("%s: got %+v", preset, p)
		}
	}
	heap := one(t, "{preset: jvm/heap, min: 256Mi, max: 2Gi, configMap: {name: jvm, key: setenv.sh}}")
	if !heap.NeedsRestart || heap.Memory(1<<30) < 1024 || heap.MaxShrink == 0 {
		t.Errorf("jvm/heap: got %+v", heap)
	}
}

func TestTheKeyShowsTheFormat(t *testing.T) {
	for parameter, want := range map[string]configfile.Locator{
		"{preset: tomcat/maxThreads, min: 50, max: 99, configMap: {name: c, key: MAX_THREADS}}": {
			Format: configfile.Value,
		},
		"{preset: tomcat/maxThreads, min: 50, max: 99, configMap: {name: c, key: App.YML}}": {
			Format: configfile.YAML, Path: "server.tomcat.threads.max", Dialect: "Spring",
		},
		"{name: p, min: 1, max: 9, configMap: {name: c, key: my.cnf, path: x}}": {
			Format: configfile.INI, Path: "x", Section: "mysqld", Dialect: "MySQL",
		},
	} {
		if diff := cmp.Diff([]configfile.Locator{want}, one(t, parameter).File.Locators); diff != "" {
			t.Errorf("%s: %s", parameter, diff)
		}
	}
}

func TestBoundsBecomeAGrid(t *testing.T) {
	for parameter, want := range map[string]resources.Range{
		`{name: p, min: 50, max: "650"}`:                        {Min: 50, Max: 650, Step: 10},
		`{name: p, min: 50, max: 100, step: 20}`:                {Min: 50, Max: 90, Step: 20},
		`{name: p, type: Bytes, min: 128M, max: 1Gi}`:           {Min: 128 << 20, Max: 1 << 30, Step: 16 << 20},
		`{name: p, type: Duration, unit: m, min: 5m, max: 1h}`:  {Min: 300_000, Max: 3_600_000, Step: 60_000},
		`{name: p, min: "1.1", max: 4}`:                         {Min: 1_100_000, Max: 4_000_000, Step: 50_000},
		`{name: p, choices: [G1, Parallel, Serial]}`:            {Max: 2, Step: 1},
		`{name: p, type: Duration, min: 0s, max: 9s, step: 3s}`: {Max: 9000, Step: 3000},
	} {
		if got := one(t, parameter).Range; got != want {
			t.Errorf("%s: got %+v, want %+v", parameter, got, want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for parameters, want := range map[string]string{
		"{preset: tomcat/threads, min: 1, max: 2}":                                                    "use one of jvm/heap",
		"{preset: redis/maxmemory, max: 1Gi}":                                                         "min and max",
		"{preset: redis/maxmemory, min: 0, max: 1Gi}":                                                 "too low",
		"{preset: php-fpm/max_children, min: 2, max: 9}":                                              "configMap.name",
		"{name: p, type: Bytes, min: 1Ki, max: 1Gi, configMap: {name: c, key: k, path: wal_buffers}}": "of 8Ki",
		"{name: p, min: 9, max: 1}":                                                                   "min 9 is above max 1",
		"{name: p, min: 1Mi, max: 2Mi}":                                                               "set type",
		"{name: p, min: 1, max: 9, step: 0}":                                                          "above zero",
		"{name: p, min: 1, max: 9, unit: Mi}":                                                         "does not suit",
		"{name: p, min: 1, max: 9}, {name: p, min: 1, max: 9}":                                        "two parameters",
		"{name: p, choices: [a, b], memoryPerUnit: 1Mi}":                                              "not choices",
		"{preset: mysql/innodb_buffer_pool_size, min: 128, max: 1024}":                                "such as 128Mi",
		"{preset: mysql/innodb_buffer_pool_size, min: 1Mi, max: 1Gi}":                                 "too low",
		"{preset: tomcat/sessionTimeout, min: 5, max: 30}":                                            "such as 10m",
		"{preset: tomcat/sessionTimeout, min: 90s, max: 30m}":                                         "multiples of 1m",
		"{preset: tomcat/sessionTimeout, max: 30m}":                                                   "min and max",
		"{preset: jvm/heap, min: 256Mi, max: 1Gi}":                                                    "configMap.name",
		"{name: p, min: 1, max: 9, live: {mysql: {}}}":                                                "variables",
		"{name: p, min: 1, max: 9, configMap: {name: c, key: k, path: x}}":                            "configMap.format",
		"{preset: tomcat/sessionTimeout, min: 5m, max: 9m, live: {tomcat: {port: 1}}, configMap: {name: c, " +
			"key: web.xml}}": "log every user out",
	} {
		if _, err := resolveYAML(t, parameters); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", parameters, err, want)
		}
	}
}

func TestIdentitiesAreThoseThatRecordsHold(t *testing.T) {
	for parameter, want := range map[string]string{
		"{preset: jvm/heap, min: 256Mi, max: 2Gi, configMap: {name: jvm, key: setenv.sh}}": "vm{Bytes 1 []} " +
			"ConfigMap jvm key setenv.sh [{Regex -Xmx([0-9]+[kKmMgG]?) }]",
		"{preset: mysql/max_heap_table_size, min: 1Mi, max: 9Mi}": "vm{Bytes 1 []} " +
			"ConfigMap shop-tuned key tuned.cnf [{INI max_heap_table_size mysqld} {INI tmp_table_size mysqld}]",
		"{name: p, min: 1, max: 9, configMap: {name: c, key: postgresql.conf, format: INI, path: a}}": "vm" +
			"{Integer 1 []} ConfigMap c key postgresql.conf [{INI a }]",
	} {
		if got := one(t, parameter).Identity(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAServerSettingOutlivesNamesAndFiles(t *testing.T) {
	const (
		pool    = "preset: mysql/innodb_buffer_pool_size, min: 128Mi, max: 1Gi, "
		plain   = "name: other, min: 1, max: 9, "
		ownFile = "name: other, configMap: {name: db, key: my.cnf}, "
	)
	for parameter, want := range map[string]string{
		pool + "live: {mysql: {}}":                                        "innodb_buffer_pool_size on port 3306",
		pool + ownFile + "live: {mysql: {port: 3306}}":                    "innodb_buffer_pool_size on port 3306",
		plain + "live: {mysql: {}, variables: [InnoDB-Buffer-Pool-Size]}": "innodb_buffer_pool_size on port 3306",
		plain + "live: {mysql: {port: 3307}, variables: [b, a]}":          "a, b on port 3307",
		plain + "live: {jolokia: {}, mbean: {attribute: maxThreads}}":     "maxThreads on port 8778",
		plain + "live: {http: {port: 80, path: /pool}}":                   "/pool on port 80",
		plain + "effectiveValue: 'max(pool)'":                             "query 25c9c3b3ebb54827",
		pool + "effectiveValue: ' max( pool )'":                           "query 25c9c3b3ebb54827",
		plain + "needsRestart: true":                                      "",
	} {
		if got := one(t, "{"+parameter+"}").ServerSetting(); got != want {
			t.Errorf("%s: got %q, want %q", parameter, got, want)
		}
	}
}
