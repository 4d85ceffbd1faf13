package live

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/gomodule/redigo/redis"
)

// redisConn is a connection whose errors hold nothing that the server said. It follows no redirect to another node.
type redisConn struct {
	endpoint

	conn redis.Conn
}

func connectRedis(ctx context.Context, to endpoint) (redisConn, error) {
	c := redisConn{endpoint: to}
	conn, err := to.dial(ctx, "tcp", to.address)
	if err != nil {
		return c, to.explain(err)
	}
	if to.tls != nil {
		conn = tls.Client(conn, to.tls)
	}
	c.conn = redis.NewConn(limitedConn{Conn: conn, replies: newLengthChecker(conn)}, 0, 0)
	if to.credentials.Username == "" {
		return c, nil
	}
	if _, err := redis.DoContext(c.conn, ctx, "AUTH", to.credentials.Username, to.credentials.Password); err != nil {
		c.close()
		return c, c.explainReply(err)
	}
	return c, nil
}

func (c redisConn) info(ctx context.Context, section string) (string, error) {
	text, err := redis.String(redis.DoContext(c.conn, ctx, "INFO", section))
	return text, c.explainReply(err)
}

func (c redisConn) configGet(ctx context.Context, name string) (string, error) {
	values, err := redis.StringMap(redis.DoContext(c.conn, ctx, "CONFIG", "GET", name))
	return values[name], c.explainReply(err)
}

func (c redisConn) configSet(ctx context.Context, name, value string) error {
	_, err := redis.DoContext(c.conn, ctx, "CONFIG", "SET", name, value)
	if repliedWith(err, "ERR CONFIG SET failed", "ERR Invalid argument") {
		return fmt.Errorf("%w: %s refused %s for %s; check type, and keep min and max within its limits",
			ErrRejected, c.address, shown(value), name)
	}
	return c.explainReply(err)
}

func (c redisConn) close() { _ = c.conn.Close() }

// repliedWith reports whether err is an error from the server that starts with one of the prefixes.
func repliedWith(err error, prefixes ...string) bool {
	reply, replied := errors.AsType[redis.Error](err)
	return replied && slices.ContainsFunc(prefixes, func(prefix string) bool {
		return strings.HasPrefix(string(reply), prefix)
	})
}

func (c redisConn) explainReply(err error) error {
	_, replied := errors.AsType[redis.Error](err)
	fix := "see the server's log"
	switch {
	case err == nil:
		return nil
	case !replied:
		return c.explain(err)
	case repliedWith(err, "NOAUTH", "WRONGPASS"):
		return fmt.Errorf("%w: %s wants another login; correct the route's Secret", ErrUnauthorized, c.address)
	case repliedWith(err, "NOPERM"):
		fix = "allow the account +info, +config|get and +config|set"
	case repliedWith(err, "DENIED"):
		fix = "it is in protected mode; give its default user a password"
	case repliedWith(err, "ERR unknown command"):
		fix = "INFO or CONFIG is renamed or turned off; restrict them with an ACL instead"
	case repliedWith(err, "ERR max number of clients"):
		fix = "it is full; raise maxclients"
	}
	return fmt.Errorf("%s answered with an error; %s", c.address, fix)
}

// lengthChecker passes on whole lines, until those that announce a string or an array add up to too much. The driver
// would allocate for either before any of it arrives.
type lengthChecker struct {
	from *bufio.Reader
	line []byte
	// room is the number of bytes that may still be announced.
	room uint64
}

func newLengthChecker(from io.Reader) *lengthChecker {
	return &lengthChecker{from: bufio.NewReader(io.LimitReader(from, maxHeldBytes)), room: maxHeldBytes}
}

// bytesPerLength is what the driver allocates for each unit of a length, by the mark before it.
var bytesPerLength = map[byte]uint64{'$': 1, '*': 16}

func (c *lengthChecker) Read(p []byte) (int, error) {
	if len(c.line) == 0 {
		line, err := c.from.ReadSlice('\n')
		if err != nil {
			return 0, err
		}
		if each := bytesPerLength[line[0]]; each > 0 && string(line[1:]) != "-1\r\n" {
			length, err := strconv.ParseUint(string(bytes.TrimSpace(line[1:])), 10, 32)
			if err != nil || length*each > c.room {
				return 0, errOversized
			}
			c.room -= length * each
		}
		c.line = line
	}
	n := copy(p, c.line)
	c.line = c.line[n:]
	return n, nil
}
