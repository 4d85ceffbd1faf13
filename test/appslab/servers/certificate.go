package servers

import "k8s.io/client-go/util/cert"

// writeCertificate makes tls.crt and tls.key for Host, and returns the certificates that a client must trust.
func writeCertificate(dir string) ([]byte, error) {
	chain, key, err := cert.GenerateSelfSignedCertKey(Host, nil, nil)
	if err != nil {
		return nil, err
	}
	return chain, writeFiles(dir, map[string]string{"tls.crt": string(chain), "tls.key": string(key)})
}
