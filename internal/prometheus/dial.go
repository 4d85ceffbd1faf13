package prometheus

import (
	"context"
	"net"
	"time"

	"github.com/prometheus/common/config"
)

// dialWithin makes connections that give up a silent peer. The request for an OAuth2 token has no deadline of its
// own, and all queries of its source wait for it.
func dialWithin(patience time.Duration) config.DialContextFunc {
	dialer := net.Dialer{Timeout: patience}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		connection, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatient{connection, patience}, nil
	}
}

// impatient expects an answer within some time of each write.
type impatient struct {
	net.Conn

	patience time.Duration
}

func (c impatient) Write(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.patience)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
