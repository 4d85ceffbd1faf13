package live

import (
	"bytes"
	"io"
	"net"
)

// maxMySQLBytes is what a server may send on one connection. A call reads a few dozen short rows.
const maxMySQLBytes = 256 << 10

// limitMySQL bounds what the driver reads. The driver does its own TLS, so only plain packets can be looked into.
func limitMySQL(conn net.Conn, encrypted bool) net.Conn {
	replies := io.LimitReader(conn, maxMySQLBytes)
	if !encrypted {
		replies = &packetChecker{from: replies}
	}
	return limitedConn{Conn: conn, replies: replies}
}

// packetChecker passes on whole packets, unless they announce a great length or many columns. The driver would
// allocate for either before any of it arrives.
type packetChecker struct {
	from   io.Reader
	packet bytes.Buffer
}

func (c *packetChecker) Read(p []byte) (int, error) {
	if c.packet.Len() == 0 {
		if err := c.fetch(); err != nil {
			c.packet.Reset()
			return 0, err
		}
	}
	return c.packet.Read(p)
}

func (c *packetChecker) fetch() error {
	const headerBytes = 4
	if _, err := io.CopyN(&c.packet, c.from, headerBytes); err != nil {
		return err
	}
	header := c.packet.Bytes()
	length := int64(header[0]) | int64(header[1])<<8 | int64(header[2])<<16
	opensReply := header[3] == 1
	if length > maxMySQLBytes {
		return errOversized
	}
	if _, err := io.CopyN(&c.packet, c.from, length); err != nil {
		return err
	}
	// A result opens with its number of columns. From 251 on, that starts with one of these bytes.
	if payload := c.packet.Bytes()[headerBytes:]; opensReply && length > 0 && 0xfc <= payload[0] && payload[0] <= 0xfe {
		return errOversized
	}
	return nil
}
