package live

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
)

const dialTimeout = 5 * time.Second

var errLocalAddress = errors.New("loopback, link-local and metadata addresses are refused; use the VM's address")

// The clouds' metadata services that lie outside the link-local ranges.
var metadataAddresses = []netip.Addr{netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("100.100.100.200")}

// endpoint is a server and the means to reach it.
type endpoint struct {
	address     string
	tls         *tls.Config
	credentials Credentials
	allowLocal  bool
}

func (e endpoint) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	if !e.allowLocal {
		// Control sees each address after resolution, so a DNS name cannot hide a local one.
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error { return refuseLocal(resolved) }
	}
	return dialer.DialContext(ctx, network, address)
}

var errOversized = errors.New("the server announced more than a setting needs")

// limitedConn reads through replies, and writes as the connection does.
type limitedConn struct {
	net.Conn

	replies io.Reader
}

func (c limitedConn) Read(p []byte) (int, error) { return c.replies.Read(p) }

func refuseLocal(resolved string) error {
	addressAndPort, err := netip.ParseAddrPort(resolved)
	if err != nil {
		return err
	}
	address := addressAndPort.Addr().Unmap().WithZone("")
	if !address.IsGlobalUnicast() || slices.Contains(metadataAddresses, address) {
		return errLocalAddress
	}
	return nil
}

// explain rewords a failed exchange. The clients' own errors can quote what the other end sent.
func (e endpoint) explain(err error) error {
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return fmt.Errorf("cannot connect to %s: %w", e.address, failure.Err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf(
			"the certificate of %s is not trusted; check ca.crt in the Secret, tls.serverName and its expiry",
			e.address)
	}
	for _, ended := range []error{context.DeadlineExceeded, context.Canceled} {
		if errors.Is(err, ended) {
			return fmt.Errorf("%s did not answer in time: %w", e.address, ended)
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return fmt.Errorf("%s closed the connection; if it is not restarting, check the port and tls", e.address)
	}
	return fmt.Errorf("%s did not answer in the route's protocol; check the port and tls", e.address)
}

func clientTLS(spec *v1alpha1.TLS, host string, ca []byte) (*tls.Config, error) {
	if spec == nil {
		return nil, nil
	}
	config := &tls.Config{ServerName: cmp.Or(spec.ServerName, host), MinVersion: tls.VersionTLS12}
	if len(ca) > 0 {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, errors.New("ca.crt in the Secret holds no PEM certificate")
		}
	}
	return config, nil
}
