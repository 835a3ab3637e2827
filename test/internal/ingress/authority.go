package ingress

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"time"
)

// Authority signs a router's certificates.
type Authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// must is for failures that only a broken random source could cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// NewAuthority makes a root.
func NewAuthority() *Authority { return new(Authority).Intermediate() }

// Intermediate makes an authority under this one.
func (a *Authority) Intermediate() *Authority {
	return a.sign(&x509.Certificate{Subject: pkix.Name{CommonName: rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
}

// PEM is the authority's own certificate.
func (a *Authority) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw})
}

func (a *Authority) sign(template *x509.Certificate) *Authority {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 1, 0)
	if a.certificate == nil {
		a = &Authority{template, key}
	}
	return &Authority{must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)))), key}
}

func (a *Authority) serving(name string) *tls.Certificate {
	leaf := a.sign(&x509.Certificate{DNSNames: []string{name}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}})
	return &tls.Certificate{Certificate: [][]byte{leaf.certificate.Raw, a.certificate.Raw}, PrivateKey: leaf.key}
}
