// Package live changes settings on running servers and reads them back.
package live

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
)

// Errors that callers act on. Any other error is transient.
var (
	// ErrUnauthorized means that the login failed. Trying again can lock the account.
	ErrUnauthorized = errors.New("the server refused the credentials")
	// ErrPending means that the server is still applying a change.
	ErrPending = errors.New("the server is still applying a change")
	// ErrRejected means that the server will not take this value as it is.
	ErrRejected = errors.New("the value was rejected")
	// ErrDiverged comes with a value that is not in effect everywhere. Writing the setting repairs it.
	ErrDiverged = errors.New("the setting has no single value")
	// ErrConflict means that the server is set up so that no value can be changed safely.
	ErrConflict = errors.New("the setting cannot be tuned")
)

// errSettling is an ErrPending that comes with the value, and does not keep the server from taking another.
var errSettling = fmt.Errorf("%w", ErrPending)

// Route is one setting on one server. Values are bare numbers in the parameter's unit, or a choice's text;
// but see TakesUnits. No connection outlives a call.
type Route interface {
	// Read returns the value in effect. With ErrPending it does so only if the server would take another meanwhile.
	Read(ctx context.Context) (string, error)
	// Write sets the value and reads it back. If that fails, it restores the previous value.
	Write(ctx context.Context, value string) error
}

// Credentials are the contents of a route's Secret.
type Credentials struct {
	Username, Password, Token string
	// CA holds the PEM certificates to trust in place of the system's.
	CA []byte
}

// Connector makes routes.
type Connector struct {
	// AllowLocal permits addresses that lead to the operator's own pod or node.
	AllowLocal bool
}

// Route returns the route that spec describes, to the server on host. It does not connect.
func (c Connector) Route(spec v1alpha1.LiveRoute, host string, credentials Credentials) (Route, error) {
	if err := validate(spec); err != nil {
		return nil, err
	}
	if !hostPattern.MatchString(host) {
		return nil, fmt.Errorf("host %q is neither an IP address nor a DNS name", host)
	}
	server := ServerOf(spec)
	tlsConfig, err := clientTLS(server.TLS, host, credentials.CA)
	if err != nil {
		return nil, err
	}
	// A Secret made from a file usually ends in a newline, and failed logins lock accounts.
	for _, field := range []*string{&credentials.Username, &credentials.Password, &credentials.Token} {
		*field = strings.TrimRight(*field, "\r\n")
	}
	to := endpoint{
		address:     net.JoinHostPort(host, strconv.Itoa(int(server.Port))),
		tls:         tlsConfig,
		credentials: credentials,
		allowLocal:  c.AllowLocal,
	}
	return protocolOf(&spec).route(to)
}

var hostPattern = regexp.MustCompile(`^[-A-Za-z0-9.:]+$`)
