//go:build apps

package live

import (
	"errors"
	"strconv"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/test/appslab/servers"
	"cotuner.io/cotuner/test/controlplane"
)

// The account tuner has the rights that the manual gives.
const redisCache = `
requirepass everyone
user tuner on >secret +info +config|get +config|set
user reader on >secret +info +config|get
maxmemory 64mb
maxmemory-policy allkeys-lru
repl-diskless-sync-delay 0
`

type realRedis struct {
	*servers.Redis

	program string
}

func newRedis(t *testing.T, program string) realRedis {
	r := realRedis{must(servers.NewRedis(t.TempDir(), program))(t), program}
	t.Cleanup(r.Stop)
	r.restart(t, "")
	return r
}

func (r realRedis) restart(t *testing.T, settings string) {
	t.Helper()
	r.Stop()
	if err := r.Start(t.Context(), redisCache+settings); err != nil {
		t.Fatal(err)
	}
}

func (r realRedis) as(t *testing.T, user, password, variable string) Route {
	spec := v1alpha1.LiveRoute{Redis: &v1alpha1.Server{Port: r.Port}, Variables: []string{variable}}
	return localRoute(t, spec, Credentials{Username: user, Password: password})
}

func (r realRedis) route(t *testing.T, variable string) Route {
	return r.as(t, "tuner", "secret", variable)
}

func (r realRedis) do(t *testing.T, command string, args ...string) string {
	t.Helper()
	return must(r.Do(t.Context(), command, args...))(t)
}

// keysIn40Mi is the number of keys that fill writes.
const keysIn40Mi = "40000"

func (r realRedis) fill(t *testing.T) {
	t.Helper()
	r.do(t, "EVAL", "for i = 1, "+keysIn40Mi+" do redis.call('SET', i, string.rep('x', 1000)) end", "0")
}

func TestRedisAndValkey(t *testing.T) {
	programs := map[string]string{"Redis": "redis-server", "Valkey": must(controlplane.Tool("valkey-server"))(t)}
	for server, program := range programs {
		for name, test := range map[string]func(*testing.T, realRedis){
			"values":                                testRedisValues,
			"a cut counts once the memory is free":  testRedisEviction,
			"a store that keeps keys is left alone": testRedisStore,
			"a replica shrinks with its primary":    testRedisReplica,
			"logins and TLS":                        testRedisLogins,
		} {
			t.Run(server+"/"+name, func(t *testing.T) { test(t, newRedis(t, program)) })
		}
	}
}

func testRedisValues(t *testing.T, r realRedis) {
	limit := r.route(t, "MaxMemory")
	write(t, limit, size(6<<10))
	if got, want := r.do(t, "CONFIG", "GET", maxmemory), "[maxmemory "+mib(6<<10)+"]"; got != want {
		t.Errorf("the server has %s, want %s", got, want)
	}
	for value, why := range map[string]string{"512": "type to Bytes", "0B": "min", "-1B": "min", size(1): "min"} {
		wantError(t, limit.Write(t.Context(), value), ErrRejected, why)
	}
	write(t, r.route(t, "maxmemory-samples"), "10")
	wantError(t, r.route(t, "maxmemory-samples").Write(t.Context(), "0"), ErrRejected, "refused 0")
	wantError(t, r.route(t, "hz").Write(t.Context(), "9000"), ErrRejected, "became 500")
	wantValue(t, r.route(t, "hz"), "10")

	r.restart(t, "maxmemory 2g")
	wantValue(t, limit, "2000000000B")
	r.restart(t, "maxmemory 0")
	wantError(t, readError(t, limit), ErrConflict, "no limit")
}

func testRedisEviction(t *testing.T, r realRedis) {
	limit := r.route(t, maxmemory)
	r.fill(t)
	// The server evicts in the background, and with this setting in the shortest turns.
	r.do(t, "CONFIG", "SET", "maxmemory-eviction-tenacity", "0")
	if err := limit.Write(t.Context(), size(16)); err != nil && !errors.Is(err, ErrPending) {
		t.Fatal(err)
	}
	eventually(t, "the cut counts", func() bool { return readError(t, limit) == nil })
	if keys := must(strconv.Atoi(r.do(t, "DBSIZE")))(t); keys > 18<<10 || keys < 10<<10 {
		t.Errorf("%d keys of a KiB are left in 16Mi", keys)
	}
	r.do(t, "SET", "one", "more")
}

func testRedisStore(t *testing.T, r realRedis) {
	limit := r.route(t, maxmemory)
	r.fill(t)
	r.do(t, "EXPIRE", "1", "3600")
	for _, policy := range []string{"noeviction", "volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl"} {
		r.do(t, "CONFIG", "SET", "maxmemory-policy", policy)
		wantError(t, readError(t, limit), ErrConflict, "tune only a cache")
		wantError(t, limit.Write(t.Context(), size(16)), ErrConflict, "tune only a cache")
		r.do(t, "SET", "2", "still writable")
		if keys := r.do(t, "DBSIZE"); keys != keysIn40Mi {
			t.Errorf("with %s, %s keys are left", policy, keys)
		}
	}
}

func testRedisReplica(t *testing.T, primary realRedis) {
	replica := newRedis(t, primary.program)
	primary.fill(t)
	replica.do(t, "REPLICAOF", servers.Host, strconv.Itoa(int(primary.Port)))
	eventually(t, "the replica has the keys", func() bool {
		keys, _ := replica.Do(t.Context(), "DBSIZE")
		return keys == keysIn40Mi
	})
	limit := replica.route(t, maxmemory)
	wantError(t, limit.Write(t.Context(), size(24)), ErrPending, "replica")
	got, err := limit.Read(t.Context())
	wantError(t, err, ErrPending, "replica")
	if got != size(24) {
		t.Errorf("the replica's limit reads as %q", got)
	}
	write(t, limit, size(64))
	wantError(t, limit.Write(t.Context(), size(24)), ErrPending, "replica")
	if err := primary.route(t, maxmemory).Write(t.Context(), size(24)); err != nil && !errors.Is(err, ErrPending) {
		t.Fatal(err)
	}
	eventually(t, "the replica has shrunk", func() bool { return readError(t, limit) == nil })
}

func testRedisLogins(t *testing.T, r realRedis) {
	wantValue(t, r.as(t, "default", "everyone", maxmemory), size(64))
	wantError(t, readError(t, r.as(t, "", "", maxmemory)), ErrUnauthorized, "Secret")
	wantError(t, readError(t, r.as(t, "tuner", "wrong", maxmemory)), ErrUnauthorized, "Secret")
	wantError(t, r.as(t, "reader", "secret", maxmemory).Write(t.Context(), size(32)), nil, "+config|set")

	account := Credentials{Username: "tuner", Password: "secret"}
	spec := v1alpha1.LiveRoute{Redis: &v1alpha1.Server{Port: r.TLSPort}, Variables: []string{maxmemory}}
	wantError(t, readError(t, localRoute(t, spec, account)), nil, "tls")
	spec.Redis.TLS = &v1alpha1.TLS{}
	wantError(t, readError(t, localRoute(t, spec, account)), nil, "ca.crt")
	account.CA = r.CA
	write(t, localRoute(t, spec, account), size(32))
}
