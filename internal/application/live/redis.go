package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
)

const maxmemory = "maxmemory"

// redisVariables are all that the route sets. An account that may run CONFIG SET can set anything, such as where the
// data is saved, so the server cannot narrow it.
var redisVariables = []string{maxmemory, "maxmemory-samples", "hz"}

type redisProtocol struct{ variableList }

func newRedisProtocol(spec *v1alpha1.LiveRoute) protocol {
	if spec.Redis == nil {
		return nil
	}
	return redisProtocol{variableList{spec}}
}

func (p redisProtocol) validate() error {
	for _, name := range p.settings() {
		if !slices.Contains(redisVariables, name) {
			return fmt.Errorf("live.variables: the redis route sets only %s, not %q",
				strings.Join(redisVariables, ", "), name)
		}
	}
	return p.validateFor("redis")
}

func (p redisProtocol) server() v1alpha1.Server {
	server := *p.spec.Redis
	server.Port = cmp.Or(server.Port, 6379)
	return server
}

func (p redisProtocol) settings() []string {
	names := make([]string, len(p.spec.Variables))
	for i, name := range p.spec.Variables {
		names[i] = strings.ToLower(name)
	}
	return names
}

func (p redisProtocol) route(to endpoint) (Route, error) {
	return route(func(ctx context.Context) (session, error) {
		conn, err := connectRedis(ctx, to)
		return redisSession{redisConn: conn, names: p.settings()}, err
	}), nil
}

// redisSession is some settings of Redis or Valkey. It never uses CONFIG REWRITE, whose lines would override the
// ConfigMap at the next start.
type redisSession struct {
	redisConn

	names []string
}

func (s redisSession) targets() []string { return s.names }

func (s redisSession) get(ctx context.Context, name string) (string, error) {
	if name != maxmemory {
		return s.configGet(ctx, name)
	}
	memory, err := s.memory(ctx)
	if err != nil {
		return "", err
	}
	return strconv.FormatInt(memory.limit, 10) + BytesSuffix, memory.settled()
}

func (s redisSession) check(ctx context.Context, name, _, to string) error {
	if name != maxmemory {
		return nil
	}
	digits, isSize := strings.CutSuffix(to, BytesSuffix)
	limit, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || !isSize {
		return fmt.Errorf("%w: maxmemory is a size; set type to Bytes", ErrRejected)
	}
	memory, err := s.memory(ctx)
	if err != nil {
		return err
	}
	return memory.takes(limit)
}

func (s redisSession) set(ctx context.Context, name, value string) error {
	return s.configSet(ctx, name, value)
}
