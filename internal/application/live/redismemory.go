package live

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// redisMemory is what a server says of its memory, in bytes.
type redisMemory struct {
	limit int64
	// used is the part of its use that counts against the limit.
	used int64
	// fixed is the part that evicting keys does not free.
	fixed int64
	// evicts means that any key may go. The volatile policies fail writes once no key with an expiry is left.
	evicts bool
}

func (c redisConn) memory(ctx context.Context) (redisMemory, error) {
	info, err := c.info(ctx, "memory")
	if err != nil {
		return redisMemory{}, err
	}
	memory, complete := parseRedisMemory(info)
	if !complete {
		return memory, fmt.Errorf("%s does not report its memory as Redis does; check that the port is no proxy's",
			c.address)
	}
	return memory, nil
}

func parseRedisMemory(info string) (memory redisMemory, complete bool) {
	fields := map[string]string{}
	for line := range strings.Lines(info) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[name] = value
	}
	complete = true
	bytes := func(name string) int64 {
		// Sums of 60 bits do not overflow.
		number, err := strconv.ParseUint(fields[name], 10, 60)
		complete = complete && err == nil
		return int64(number)
	}
	memory = redisMemory{
		limit:  bytes(maxmemory),
		used:   bytes("used_memory") - bytes("mem_not_counted_for_evict"),
		fixed:  bytes("used_memory_startup") + bytes("mem_replication_backlog") + bytes("mem_clients_normal"),
		evicts: strings.HasPrefix(fields["maxmemory_policy"], "allkeys-"),
	}
	return memory, complete
}

// settled returns nil for a cache that is within its limit. Any other store is refused even a higher limit, as that
// could not be taken back.
func (m redisMemory) settled() error {
	switch {
	case !m.evicts:
		return fmt.Errorf("%w: maxmemory-policy is not one of allkeys-*, so a lower limit could fail writes; "+
			"tune only a cache", ErrConflict)
	case m.limit == 0:
		return fmt.Errorf("%w: maxmemory is 0, which means no limit; set one that holds today's data", ErrConflict)
	case m.used > m.limit+m.limit/10:
		// A full cache is a little above its limit between a write and the next eviction.
		return fmt.Errorf("%w: it holds %dMi with a maxmemory of %dMi; a replica shrinks only with its primary",
			errSettling, m.used>>20, m.limit>>20)
	}
	return nil
}

// takes returns ErrRejected for a cut that leaves keys less room than the server needs for itself. Near that, it
// evicts every key and then fails writes.
func (m redisMemory) takes(limit int64) error {
	if limit < m.limit && limit <= 2*m.fixed {
		return fmt.Errorf("%w: the server needs %dKi beside its keys; raise the parameter's min above twice that",
			ErrRejected, m.fixed>>10)
	}
	return nil
}
