package simulator

import (
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// NetworkFault is a failure below HTTP.
type NetworkFault string

// The network faults.
const (
	Healthy       NetworkFault = ""
	Refuse        NetworkFault = "refuse"
	Reset         NetworkFault = "reset"
	Silent        NetworkFault = "silent" // Accepts a connection and never says anything.
	NotTLS        NetworkFault = "not-tls"
	ExpiredCert   NetworkFault = "expired-certificate"
	UntrustedCert NetworkFault = "untrusted-certificate"
	WrongNameCert NetworkFault = "wrong-name-certificate"
)

// SetNetwork applies to new connections, and closes the open ones unless the fault is Healthy.
func (s *Spoke) SetNetwork(fault NetworkFault) error {
	s.mu.Lock()
	s.network = fault
	var err error
	switch {
	case fault == Refuse && s.listener != nil:
		err, s.listener = s.listener.Close(), nil
	case fault != Refuse:
		err = s.listen()
	}
	s.mu.Unlock()
	if fault != Healthy {
		s.DropConnections()
	}
	return err
}

// listen opens the port again if it is closed. The caller holds the lock.
func (s *Spoke) listen() error {
	if s.listener != nil {
		return nil
	}
	return wait.Until(5*time.Second, func() (err error) {
		if s.listener, err = net.Listen("tcp", s.Address); err == nil {
			s.accept(s.listener)
		}
		return err
	})
}

type slowLink struct {
	bytesPerSecond int
	dropAfter      time.Duration
}

// SlowLink limits what each connection sends until Heal. If dropAfter is not zero, it also closes the
// open connections, and each new one at that age.
func (s *Spoke) SlowLink(bytesPerSecond int, dropAfter time.Duration) {
	s.slowLink.Store(&slowLink{bytesPerSecond, dropAfter})
	if dropAfter > 0 {
		s.DropConnections()
	}
}

// DropConnections closes every open connection.
func (s *Spoke) DropConnections() {
	for _, c := range s.openConnections() {
		_ = c.Close()
	}
}

// FreezeConnections makes the open connections half-open: they stay up and pass no more bytes.
func (s *Spoke) FreezeConnections() {
	for _, c := range s.openConnections() {
		c.frozen.Store(true)
	}
}

func (s *Spoke) openConnections() []*connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.connections))
}

func (s *Spoke) certificate() *tls.Certificate {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch p := authority(); s.network {
	case ExpiredCert:
		return p.expired
	case UntrustedCert:
		return p.untrusted
	case WrongNameCert:
		return p.wrongName
	default:
		return p.valid
	}
}

type faultyListener struct {
	net.Listener
	spoke *Spoke
}

func (l *faultyListener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &connection{Conn: accepted, spoke: l.spoke}
		l.spoke.mu.Lock()
		l.spoke.dials++
		l.spoke.connections[c] = struct{}{}
		fault := l.spoke.network
		if l.spoke.oneDescriptor && l.spoke.listener != nil {
			_, l.spoke.listener = l.spoke.listener.Close(), nil // Nobody else is expected to dial.
		}
		l.spoke.mu.Unlock()
		if link := l.spoke.slowLink.Load(); link != nil && link.dropAfter > 0 {
			time.AfterFunc(link.dropAfter, func() {
				if l.spoke.slowLink.Load() == link {
					_ = c.Close()
				}
			})
		}
		switch fault {
		case Reset, Refuse:
			_ = accepted.(*net.TCPConn).SetLinger(0)
			_ = c.Close()
		case NotTLS:
			_, _ = io.WriteString(c, "220 mail.example.com ESMTP\r\n")
			fallthrough
		case Silent:
			go func() {
				_, _ = io.Copy(io.Discard, c)
				_ = c.Close()
			}()
		default:
			return c, nil
		}
	}
}

type connection struct {
	net.Conn
	spoke  *Spoke
	frozen atomic.Bool
}

func (c *connection) Read(buffer []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(buffer); err != nil || !c.frozen.Load() {
			c.spoke.traffic.Add(int64(n))
			return n, err
		}
	}
}

func (c *connection) Write(data []byte) (int, error) {
	if c.frozen.Load() {
		return len(data), nil
	}
	sent := 0
	for sent < len(data) {
		part := data[sent:]
		if link := c.spoke.slowLink.Load(); link != nil {
			part = part[:min(len(part), link.bytesPerSecond/10+1)]
			time.Sleep(time.Duration(len(part)) * time.Second / time.Duration(link.bytesPerSecond))
		}
		n, err := c.Conn.Write(part)
		c.spoke.traffic.Add(int64(n))
		if sent += n; err != nil {
			return sent, err
		}
	}
	return sent, nil
}

func (c *connection) Close() error {
	c.spoke.mu.Lock()
	defer c.spoke.mu.Unlock()
	delete(c.spoke.connections, c)
	err := c.Conn.Close()
	if c.spoke.oneDescriptor && c.spoke.network != Refuse {
		err = errors.Join(err, c.spoke.listen())
	}
	return err
}
