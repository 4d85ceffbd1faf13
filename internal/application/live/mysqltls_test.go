package live

import (
	"crypto/tls"
	"crypto/x509"
	"testing"

	"k8s.io/client-go/util/cert"

	"cotuner.io/cotuner/api/v1alpha1"
)

// certificate returns one for name together with its CA, as PEM and parsed.
func certificate(t *testing.T, name string) ([]byte, []*x509.Certificate) {
	t.Helper()
	chain, _, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
	return chain, must(cert.ParseCertsPEM(must(chain, err)(t)))(t)
}

func TestACertificateWithNamesMustStillHaveTheServers(t *testing.T) {
	ca, chain := certificate(t, "db.test")
	for host, trusted := range map[string]bool{"db.test": true, "other.test": false, "192.0.2.1": false} {
		config := allowNameless(must(clientTLS(&v1alpha1.TLS{}, host, ca))(t))
		if err := config.VerifyConnection(tls.ConnectionState{PeerCertificates: chain}); (err == nil) != trusted {
			t.Errorf("for %s: got %v, want trusted: %t", host, err, trusted)
		}
	}
}
