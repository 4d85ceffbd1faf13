// Package live changes settings on running servers and reads them back.
package live

import (
	"cmp"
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
)

// Route is one setting on one server. Values are bare numbers in the parameter's unit, or a choice's text.
// No connection outlives a call.
type Route interface {
	// Read returns the value in effect.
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
	if err := Validate(spec); err != nil {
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

	switch {
	case spec.Tomcat != nil:
		return tomcatRoute(to, cmp.Or(spec.Tomcat.Path, "/manager/jmxproxy/"), server.Port, *spec.MBean), nil
	case spec.Jolokia != nil:
		return jolokiaRoute(to, cmp.Or(spec.Jolokia.Path, "/jolokia/"), server.Port, *spec.MBean), nil
	case spec.MySQL != nil:
		if credentials.Username == "" {
			return nil, errors.New("the mysql route needs a Secret with a username; set live.mysql.secretRef")
		}
		return mysqlRoute(to, spec.MySQL.Procedure, spec.Variables), nil
	default:
		return hookRoute(to, spec.HTTP.Path), nil
	}
}

// ServerOf returns the server of whichever route spec uses, with its default port filled in.
func ServerOf(spec v1alpha1.LiveRoute) v1alpha1.Server {
	var server v1alpha1.Server
	switch {
	case spec.Tomcat != nil:
		server = spec.Tomcat.Server
	case spec.Jolokia != nil:
		server = spec.Jolokia.Server
		server.Port = cmp.Or(server.Port, 8778)
	case spec.MySQL != nil:
		server = spec.MySQL.Server
		server.Port = cmp.Or(server.Port, 3306)
	case spec.HTTP != nil:
		server = spec.HTTP.Server
	}
	return server
}

// Names of variables and procedures are spliced into SQL, so they are checked here as well as by the API server.
var (
	hostPattern      = regexp.MustCompile(`^[-A-Za-z0-9.:]+$`)
	variablePattern  = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9_]*$`)
	procedurePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*\.[A-Za-z_][A-Za-z0-9_]*$`)
)

// Validate reports what spec, with its preset merged in, still lacks.
func Validate(spec v1alpha1.LiveRoute) error {
	routes := 0
	for _, set := range []bool{spec.Tomcat != nil, spec.Jolokia != nil, spec.MySQL != nil, spec.HTTP != nil} {
		if set {
			routes++
		}
	}
	switch {
	case routes != 1:
		return errors.New("set exactly one of live.tomcat, live.jolokia, live.mysql and live.http")
	case spec.MySQL != nil:
		return validateMySQL(spec.MySQL.Procedure, spec.Variables)
	case spec.HTTP != nil:
		if spec.HTTP.Port == 0 || spec.HTTP.Path == "" {
			return errors.New("set live.http.port and live.http.path")
		}
		return nil
	case spec.Tomcat != nil && spec.Tomcat.Port == 0:
		return errors.New("set live.tomcat.port to the port of the manager's own Connector")
	default:
		return validateMBean(spec.MBean)
	}
}

func validateMySQL(procedure string, variables []string) error {
	if len(variables) == 0 {
		return errors.New("the mysql route needs live.variables, or a mysql preset")
	}
	for _, name := range variables {
		if !variablePattern.MatchString(name) {
			return fmt.Errorf("live.variables: %q is not a variable's name", name)
		}
	}
	if procedure != "" && !procedurePattern.MatchString(procedure) {
		return fmt.Errorf("live.mysql.procedure: %q is not of the form schema.name", procedure)
	}
	return nil
}

func validateMBean(bean *v1alpha1.MBean) error {
	switch {
	case bean == nil || bean.Attribute == "":
		return errors.New("the tomcat and jolokia routes need live.mbean.attribute, or a tomcat preset")
	case bean.Name == "" && bean.Attribute != maxThreads && bean.Attribute != sessionTimeout:
		return fmt.Errorf("set live.mbean.name: only %s and %s are discovered", maxThreads, sessionTimeout)
	case bean.Name != "" && !strings.Contains(bean.Name, ":"):
		return fmt.Errorf("live.mbean.name: %q is not of the form domain:key=value", bean.Name)
	}
	return nil
}
