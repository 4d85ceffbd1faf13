package prometheus

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/common/config"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/test/controlplane"
)

// webConfig holds the bcrypt hash of secret.
const webConfig = `tls_server_config:
  cert_file: cert.pem
  key_file: key.pem
  client_ca_file: cert.pem
  client_auth_type: RequireAndVerifyClientCert
basic_auth_users:
  cotuner: $2b$04$L2hWL3ZfVYbKqCQpoojPRODbtaoOqWMLKoXY51FCJEjKkNkCsaLlu
`

// writeCertificate makes one self-signed certificate that serves as authority, server and client.
func writeCertificate(t *testing.T, dir string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true,
		BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "test"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	writeFile(t, dir, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	writeFile(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
}

func TestBasicAuthWithMutualTLS(t *testing.T) {
	dir := t.TempDir()
	writeCertificate(t, dir)
	writeFile(t, dir, "password", secret+"\r\n")
	certificate := filepath.Join(dir, "cert.pem")
	client, err := config.NewClientFromConfig(config.HTTPClientConfig{
		BasicAuth: &config.BasicAuth{Username: "cotuner", Password: secret},
		TLSConfig: config.TLSConfig{CAFile: certificate, CertFile: certificate, KeyFile: filepath.Join(dir, "key.pem")},
	}, "readiness")
	must(t, err)
	url := startPrometheus(t, controlplane.PrometheusOptions{
		Scheme: "https", Client: client,
		Flags: []string{"--web.config.file=" + writeFile(t, dir, "web.yaml", webConfig)},
	})
	ask := func(auth, tls string) error {
		return askOne(t, load(t, dir,
			"timeout: 2m, url: '"+url+"', basic_auth: {username: cotuner, "+auth+"}, tls_config: {"+tls+"}"))
	}
	const (
		password  = "password_file: password"
		authority = "ca_file: cert.pem"
		identity  = "cert_file: cert.pem, key_file: key.pem"
	)

	must(t, ask(password, authority+","+identity))
	wantFault(t, ask("password: not-"+secret, authority+","+identity), fault.Unreachable, "HTTP 401")
	wantFault(t, ask(password, identity), fault.Unreachable, "ca_file")
	wantFault(t, ask(password, authority), fault.Unreachable, "tls_config")
}
