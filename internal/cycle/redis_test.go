package cycle

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/gomodule/redigo/redis"

	"cotuner.io/cotuner/api/v1alpha1"
)

// serveReplica gives a guest a Redis replica whose maxmemory is the guest's pool. It holds what its primary does,
// whatever that limit is.
func (w *world) serveReplica(g *guest, holdsMiB int64) {
	listener, err := new(net.ListenConfig).Listen(w.t.Context(), "tcp", net.JoinHostPort(g.Address, "0"))
	w.must(err)
	w.t.Cleanup(func() { _ = listener.Close() })
	answer := func(command []string) string {
		if command[0] == "CONFIG" {
			limit, _ := strconv.ParseInt(strings.TrimSuffix(command[3], "B"), 10, 64)
			g.pool = limit >> 20
			w.wrote("set %s %d", g.Name, g.pool)
			return "+OK\r\n"
		}
		info := fmt.Sprintf("maxmemory:%d\nused_memory:%d\nmaxmemory_policy:allkeys-lru\nused_memory_startup:0\n"+
			"mem_not_counted_for_evict:0\nmem_replication_backlog:0\nmem_clients_normal:0\n", g.pool<<20, holdsMiB<<20)
		return fmt.Sprintf("$%d\r\n%s\r\n", len(info), info)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			client := redis.NewConn(conn, 0, 0)
			for command, err := redis.Strings(client.Receive()); err == nil; command, err = redis.Strings(client.Receive()) {
				fmt.Fprint(conn, answer(command))
			}
			_ = conn.Close()
		}
	}()
	w.parameter().Live = &v1alpha1.LiveRoute{
		Redis: &v1alpha1.Server{Port: int32(listener.Addr().(*net.TCPAddr).Port)}, Variables: []string{"maxmemory"},
	}
}

func TestAReplicaThatComesBackWithLessThanItHoldsGetsItsLimitAgain(t *testing.T) {
	w := newWorld(t)
	replica := w.guest("db-0")
	w.serveReplica(replica, 500)
	w.interval(db(large, 1024))

	replica.boots++
	replica.pool, w.writes = 256, nil
	w.pause(2 * interval)
	w.wantWrites("set db-0 1024")
}

func TestACutThatAReplicaCannotMakeIsTakenBack(t *testing.T) {
	w := newWorld(t)
	w.serveReplica(w.guest("db-0"), 500)
	w.interval(db(small, 384))
	w.wantWrites("set db-0 384", "store 384", "set db-0 512", "store 512")
}
