package remote

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// maxTokenBytes is the most that the API server's limit on headers could ever let through.
const maxTokenBytes = 64 << 10

var byteOrderMark = []byte("\uFEFF")

// ParseToken checks credentials that come as separate values. Its errors quote none of them.
func ParseToken(server string, token, authorities []byte, options Options) (*Endpoint, error) {
	e := &Endpoint{token: string(bytes.TrimSpace(bytes.TrimPrefix(token, byteOrderMark)))}
	authorities = bytes.ReplaceAll(authorities, byteOrderMark, nil)
	switch {
	case e.token == "":
		return nil, errors.New("the token is empty")
	case len(e.token) > maxTokenBytes:
		return nil, fmt.Errorf("the token is larger than the limit of %d KiB", maxTokenBytes>>10)
	case !httpguts.ValidHeaderFieldValue(e.token):
		return nil, errors.New("the token holds a line break or another control character")
	}
	if err := cmp.Or(e.setAuthorities(authorities, "ca.crt"), e.setServer(server, "the cluster's address", options)); err != nil {
		return nil, err
	}
	e.digest = sha256.Sum256(fmt.Appendf(nil, "%q %q %x %#v", server, e.token, sha256.Sum256(authorities), options))
	return e, nil
}

// Validity returns when the token, or else the client certificate, says that it was issued and that
// it expires. Only the spoke can verify that, so it serves for warnings alone.
func (e *Endpoint) Validity() (from, until time.Time) {
	if e.token != "" {
		return tokenValidity(e.token)
	}
	if block, _ := pem.Decode(e.cert); block != nil {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			return certificate.NotBefore, certificate.NotAfter
		}
	}
	return time.Time{}, time.Time{}
}

// tokenValidity reads the claims of a JSON Web Token. Any other kind of token gives zero times.
func tokenValidity(token string) (from, until time.Time) {
	parts := strings.SplitN(token, ".", 3)
	if len(parts) != 3 {
		return from, until
	}
	var claims struct {
		IssuedAt uint32 `json:"iat"`
		Expires  uint32 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Expires == 0 {
		return from, until
	}
	if claims.IssuedAt != 0 {
		from = time.Unix(int64(claims.IssuedAt), 0).UTC()
	}
	return from, time.Unix(int64(claims.Expires), 0).UTC()
}
