package kubeapi

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"time"
)

// credentials are made for one server. Left to itself, it would spend a second on RSA keys.
type credentials struct {
	token string
	roots *x509.CertPool
	// The key signs both TLS handshakes and service accounts' tokens.
	keyPEM, certificatePEM []byte
}

func newCredentials() (credentials, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return credentials{}, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return credentials{}, err
	}
	template := &x509.Certificate{
		NotBefore:   time.Now().AddDate(-1, 0, 0),
		NotAfter:    time.Now().AddDate(1, 0, 0),
		IPAddresses: []net.IP{net.ParseIP(loopback)},
	}
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return credentials{}, err
	}
	c := credentials{
		token:          rand.Text(),
		roots:          x509.NewCertPool(),
		keyPEM:         pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}),
		certificatePEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateDER}),
	}
	c.roots.AppendCertsFromPEM(c.certificatePEM)
	return c, nil
}
