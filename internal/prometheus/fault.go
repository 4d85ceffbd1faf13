package prometheus

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"regexp"
	"strings"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"golang.org/x/oauth2"

	"cotuner.io/cotuner/internal/fault"
)

var (
	errNoResult    = &promv1.Error{Type: promv1.ErrBadResponse}
	errRefused     = fault.New(fault.BadQuery, "the query was refused; run it in Prometheus to see why")
	errPartialFlag = errors.New("the answer is marked as partial")
)

func (s *Source) unreachable(cause string) error {
	return fault.New(fault.Unreachable, "Prometheus source %q %s", s.name, cause)
}

// explain turns the client's error into a Fault. It passes on only text of known origin,
// because the client and net/http quote what the server sent.
func (s *Source) explain(err error) error {
	if explained, ok := errors.AsType[*fault.Fault](err); ok {
		return explained
	}
	if errors.Is(err, errPartialFlag) {
		return fault.New(fault.Partial, "Prometheus source %q marked its answer as partial; check its storage nodes",
			s.name)
	}
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return s.unreachable(fmt.Sprintf("was refused a token, with HTTP %d; check the client, secret and scopes "+
			"of its oauth2", refusal.Response.StatusCode))
	}
	if refusal, ok := errors.AsType[*promv1.Error](err); ok {
		return s.explainRefusal(refusal)
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.New(fault.ManySeries,
			"the answer is larger than %d KiB; aggregate the query to one series, as with sum(...)", maxAnswerBytes>>10)
	}
	if errors.Is(err, context.Canceled) {
		return s.unreachable("was still being asked when the query was cancelled")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return s.unreachable("did not answer in time; check its load, or raise the source's timeout")
	}
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return s.unreachable(fmt.Sprintf("needs a file that cannot be read (%v); check that its Secret is mounted",
			file))
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return s.unreachable("has a certificate that is expired, for another name or from an unknown authority; " +
			"check tls_config.ca_file and server_name")
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		if network.Op == "proxyconnect" {
			return s.unreachable(fmt.Sprintf("has a proxy that cannot be reached (%v); check its proxy_url", network.Err))
		}
		return s.unreachable(fmt.Sprintf("cannot be reached (%v); check its url, tls_config and network policies",
			network.Err))
	}
	return s.unreachable(
		"gave no HTTP answer; check the scheme and port of its url, its credentials and its tls_config")
}

var (
	parseError = regexp.MustCompile(`(\d+:\d+: )?parse error.{0,200}`)
	// The client reports a status code only as text.
	httpStatus = regexp.MustCompile(`^(?:client error:|server error:|bad response code) (\d{3})$`)
)

func (s *Source) explainRefusal(refusal *promv1.Error) error {
	if refusal.Msg == "client error: 400" && isGoogleError([]byte(refusal.Detail)) {
		return errRefused
	}
	if status := httpStatus.FindStringSubmatch(refusal.Msg); status != nil {
		return s.unreachable(fmt.Sprintf("answered HTTP %s; %s", status[1], statusAdvice(status[1])))
	}
	// VictoriaMetrics gives the status code as the type.
	switch refusal.Type {
	case promv1.ErrBadData, "400":
		if text := parseError.FindString(refusal.Msg); text != "" {
			return fault.New(fault.BadQuery, "the query is not valid PromQL: %s", text)
		}
		return errRefused
	case promv1.ErrExec, "422":
		// Thanos reports a store that is down as a failed evaluation.
		if strings.Contains(refusal.Msg, "rpc error") {
			return s.unreachable("cannot reach all of its stores; check their health")
		}
		return fault.New(fault.BadQuery, "the query cannot be evaluated, "+
			"as when it matches many series to many or reads too many samples; run it in Prometheus to see why")
	default:
		return s.unreachable(
			"did not answer with a query result; check its health, and that its url is the base of a Prometheus API")
	}
}

func statusAdvice(code string) string {
	switch {
	case code == "401" || code == "403":
		return "check its authorization, basic_auth or oauth2, and its tenant header"
	case code == "407":
		return "check the credentials for its proxy"
	case code == "404":
		return "check the path of its url, which ends before /api/v1 (Mimir needs /prometheus)"
	case code == "429" || code[0] == '5':
		return "check its health and load"
	case code[0] == '3':
		return "redirects are not followed, so set its url to the final address and check its credentials"
	default:
		return "check the scheme and port of its url, and its tenant header"
	}
}
