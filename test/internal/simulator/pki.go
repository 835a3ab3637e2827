package simulator

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"sync"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ServerName is a name that the serving certificate is valid for, and that resolves nowhere.
const ServerName = "api.spoke.invalid"

// pki uses RSA-2048 wherever the agent's cost depends on it, as OpenShift does. All spokes share
// one key, since making thousands would take minutes; their certificates differ.
type pki struct {
	pool      *x509.CertPool
	bundlePEM []byte
	key       *rsa.PrivateKey
	keyPEM    []byte
	clientCA  issuer

	valid, expired, untrusted, wrongName *tls.Certificate
}

type issuer struct {
	certificate *x509.Certificate
	key         crypto.Signer
}

// must is for failures that only a broken random source could cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (by issuer) sign(template x509.Certificate, key crypto.Signer) *x509.Certificate {
	if template.NotAfter.IsZero() {
		template.NotAfter = time.Now().AddDate(1, 0, 0)
	}
	template.NotBefore = time.Now().AddDate(0, 0, -2)
	if by.certificate == nil {
		by = issuer{&template, key}
	}
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, &template, by.certificate, key.Public(), by.key))))
}

func newIssuer(name string, key crypto.Signer) issuer {
	return issuer{issuer{}.sign(x509.Certificate{
		Subject: pkix.Name{CommonName: name, OrganizationalUnit: []string{"simulator"}},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, key), key}
}

func toPEM(certificate *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})
}

var authority = sync.OnceValue(func() *pki {
	p := &pki{pool: x509.NewCertPool(), key: must(rsa.GenerateKey(rand.Reader, 2048))}
	p.keyPEM = pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(p.key)})
	p.clientCA = newIssuer("clients", must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
	p.pool.AddCert(p.clientCA.certificate)

	// An installer's kubeconfig trusts about five signers.
	caKey := must(rsa.GenerateKey(rand.Reader, 2048))
	var serverCA issuer
	for i := range 5 {
		serverCA = newIssuer(fmt.Sprintf("signer-%d", i), caKey)
		p.bundlePEM = append(p.bundlePEM, toPEM(serverCA.certificate)...)
	}
	serving := func(by issuer, change func(*x509.Certificate)) *tls.Certificate {
		template := x509.Certificate{
			DNSNames: []string{ServerName, "localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		}
		change(&template)
		return &tls.Certificate{Certificate: [][]byte{by.sign(template, p.key).Raw, by.certificate.Raw}, PrivateKey: p.key}
	}
	p.valid = serving(serverCA, func(*x509.Certificate) {})
	p.untrusted = serving(newIssuer("stranger", p.key), func(*x509.Certificate) {})
	p.expired = serving(serverCA, func(c *x509.Certificate) { c.NotAfter = time.Now().AddDate(0, 0, -1) })
	p.wrongName = serving(serverCA, func(c *x509.Certificate) { c.DNSNames, c.IPAddresses = []string{"other.invalid"}, nil })
	return p
})

// Kubeconfig returns a new admin kubeconfig, with a new certificate each time, for this spoke alone.
func (s *Spoke) Kubeconfig(changes ...func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) []byte {
	p := authority()
	certificate := p.clientCA.sign(x509.Certificate{
		Subject: pkix.Name{CommonName: s.name}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, p.key)
	cluster := &clientcmdapi.Cluster{Server: "https://" + s.Address, CertificateAuthorityData: p.bundlePEM}
	user := &clientcmdapi.AuthInfo{ClientCertificateData: toPEM(certificate), ClientKeyData: p.keyPEM}
	for _, change := range changes {
		change(cluster, user)
	}
	return must(clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"spoke": cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": user},
		Contexts:       map[string]*clientcmdapi.Context{"admin": {Cluster: "spoke", AuthInfo: "admin"}},
		CurrentContext: "admin",
	}))
}
