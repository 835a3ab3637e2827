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
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxTokenBytes is the most that the API server's limit on headers could ever let through.
const maxTokenBytes = 64 << 10

const encodedTwice = "is still in base64, so it was encoded twice: store it as it is under stringData, or encode it once under data"

// asUTF8 follows a byte order mark and removes it. Windows PowerShell saves text as UTF-16.
func asUTF8(text []byte) []byte {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return text
	}
	// Files that were joined have a mark each.
	return bytes.ReplaceAll(decoded, []byte("\uFEFF"), nil)
}

// bareToken drops what comes along when a token is copied from a header.
func bareToken(token string) string {
	if words := strings.Fields(token); len(words) == 2 && strings.EqualFold(words[0], "Bearer") {
		return words[1]
	}
	return strings.TrimSpace(token)
}

// fromBase64 returns nil for any other text.
func fromBase64(text string) []byte {
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil {
		return nil
	}
	return decoded
}

// ParseToken checks credentials that come as separate values. Its errors quote none of them.
// The server may be empty if the options have a ClusterProxy.
func ParseToken(server string, token, authorities []byte, options Options) (*Endpoint, error) {
	e := &Endpoint{token: bareToken(string(asUTF8(token)))}
	authorities = bytes.TrimSpace(asUTF8(authorities))
	_, expiryOfDecoded := tokenValidity(string(fromBase64(e.token)))
	switch {
	case e.token == "":
		return nil, errors.New("the token is empty")
	case len(e.token) > maxTokenBytes:
		return nil, fmt.Errorf("the token is larger than the limit of %d KiB", maxTokenBytes>>10)
	case strings.Contains(e.token, "\x00"):
		return nil, errors.New("the token holds zero bytes, as UTF-16 with no byte order mark does: save it as UTF-8")
	case !httpguts.ValidHeaderFieldValue(e.token):
		return nil, errors.New("the token holds a line break or another control character")
	case !expiryOfDecoded.IsZero():
		return nil, errors.New("the token " + encodedTwice)
	}
	err := e.setAuthorities(authorities, "ca.crt")
	if server != "" || options.ClusterProxy.URL == "" {
		err = cmp.Or(err, e.setServer(server, "the cluster's address", options))
	}
	if err != nil {
		return nil, err
	}
	e.adopt(options)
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
