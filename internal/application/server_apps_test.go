//go:build apps

package application

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/test/appslab/servers"
)

var granted = platform.Machine{Address: servers.Host, AddressGranted: true}

func TestParametersOnARealServer(t *testing.T) {
	f := newFiles(t)
	must(t, f.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: "tuner", Labels: map[string]string{v1alpha1.CredentialsLabel: "true"},
		},
		StringData: map[string]string{"username": "tuner", "password": "secret\n"},
	}))
	t.Run("PostgreSQL", f.testPostgreSQL)
	t.Run("Redis", f.testRedis)
}

func liveRoute(kind string, port int32, more string) string {
	return fmt.Sprintf(", live: {%s: {port: %d, secretRef: {name: tuner}}, %s}", kind, port, more)
}

// walk sets both bounds and seeded values as a tenant. inEffect asks the server behind the route's back.
func (f files) walk(t *testing.T, fields string, inEffect func() (string, error)) {
	t.Helper()
	p, session, random := resolve(t, fields), f.tenant(nil), rand.New(rand.NewPCG(3, 4))
	values := []int64{p.Range.Min, p.Range.Max}
	for range 4 {
		values = append(values, p.Range.Floor(p.Range.Min+random.Int64N(p.Range.Max-p.Range.Min)))
	}
	for _, value := range values {
		wantReason(t, session.WriteServer(t.Context(), p, granted, value), "")
		running, problem := session.ReadServer(t.Context(), p, granted, time.Now())
		got, err := inEffect()
		if running != (Running{Value: value}) || problem != nil || err != nil || got != fmt.Sprint(value) {
			t.Errorf("%s at %d reads as %+v, %v; the server says %s, %v", p.Name, value, running, problem, got, err)
		}
	}

	// Only the guest says that the server is its own.
	reported := platform.Machine{Address: servers.Host}
	wantReason(t, session.WriteServer(t.Context(), p, reported, p.Range.Min), hostNotAllowed)
	if got, _ := inEffect(); got != fmt.Sprint(values[len(values)-1]) {
		t.Errorf("a tenant has set %s to %s on a server that is not theirs", p.Name, got)
	}
}

func (f files) wantUnread(t *testing.T, fields string, want fault.Reason) {
	t.Helper()
	_, problem := f.tenant(nil).ReadServer(t.Context(), resolve(t, fields), granted, time.Now())
	wantReason(t, problem, want)
}

func (f files) testPostgreSQL(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o711))
	server, err := servers.NewPostgreSQL(t.Context(), dir)
	must(t, err)
	t.Cleanup(server.Stop)
	must(t, server.Start(t.Context()))
	_, err = server.Exec(t.Context(), "CREATE ROLE tuner SUPERUSER LOGIN PASSWORD 'secret'")
	must(t, err)

	route := func(more string) string { return liveRoute("postgresql", server.Port, more) }
	ask := func(format, setting string) func() (string, error) {
		return func() (string, error) {
			return server.Exec(t.Context(), "SELECT "+fmt.Sprintf(format, "current_setting('"+setting+"')"))
		}
	}
	for setting, bounds := range map[string]string{
		"work_mem": "min: 64Ki, max: 64Mi", "effective_cache_size": "min: 1Mi, max: 2Ti",
		"max_wal_size": "min: 32Mi, max: 16Gi, unit: Mi",
	} {
		f.walk(t, "preset: postgresql/"+setting+", "+bounds+route(""), ask("pg_size_bytes(%s)", setting))
	}
	f.walk(t, "name: p, type: Duration, min: 30s, max: 2h"+route("variables: [checkpoint_timeout]"),
		ask("(extract(epoch FROM %s::interval) * 1000)::int", "checkpoint_timeout"))
	f.walk(t, `name: p, min: "0.5", max: 4`+route("variables: [random_page_cost]"),
		ask("(%s::numeric * 1000000)::int", "random_page_cost"))

	f.wantUnread(t, "preset: postgresql/shared_buffers, min: 64Mi, max: 1Gi"+route(""), "")
	f.wantUnread(t, "name: p, min: 64, max: 4096"+route("variables: [work_mem]"), "ValueUnreadable")
	f.wantUnread(t, "name: p, type: Bytes, min: 1Mi, max: 9Mi"+route("variables: [lock_timeout]"), "ValueUnreadable")
}

func (f files) testRedis(t *testing.T) {
	server, err := servers.NewRedis(t.TempDir(), "redis-server")
	must(t, err)
	t.Cleanup(server.Stop)
	must(t, server.Start(t.Context(), "user tuner on >secret allcommands\nmaxmemory 1gb"))

	cache := "preset: redis/maxmemory, min: 16Mi, max: 64Gi" + liveRoute("redis", server.Port, "")
	f.wantUnread(t, cache, fault.SettingConflict)
	_, err = server.Do(t.Context(), "CONFIG", "SET", "maxmemory-policy", "allkeys-lfu")
	must(t, err)
	for _, fields := range []string{cache, cache + ", unit: Mi"} {
		f.walk(t, fields, func() (string, error) {
			reply, err := server.Do(t.Context(), "CONFIG", "GET", "maxmemory")
			return strings.Trim(strings.TrimPrefix(reply, "[maxmemory"), " ]"), err
		})
	}
	f.wantUnread(t, "name: p, min: 16, max: 512"+liveRoute("redis", server.Port, "variables: [maxmemory]"),
		"ValueUnreadable")
}
