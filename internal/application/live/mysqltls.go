package live

import (
	"crypto/tls"
	"crypto/x509"
)

// allowNameless returns a config that checks a certificate without names against the CAs alone. The one that MySQL
// makes for itself is such. A certificate that has names must still have the server's.
func allowNameless(strict *tls.Config) *tls.Config {
	config := strict.Clone()
	// This turns off only the built-in check, which VerifyConnection replaces.
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0]
		options := x509.VerifyOptions{Roots: strict.RootCAs, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		if len(leaf.DNSNames)+len(leaf.IPAddresses)+len(leaf.URIs)+len(leaf.EmailAddresses) > 0 {
			options.DNSName = strict.ServerName
		}
		if _, err := leaf.Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
	return config
}
