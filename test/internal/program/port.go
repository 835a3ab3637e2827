package program

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// Ports come from below the kernel's ephemeral range and are handed out in turn, so nothing else
// takes one between its choice and its use, or while a simulated outage has it closed.
const (
	firstPort = 12000
	portCount = 20000
)

var (
	portOffset = rand.Uint32N(portCount)
	portsTried atomic.Uint32
)

// Listen opens a free TCP port on loopback.
func Listen() (net.Listener, error) {
	for range 1000 {
		port := firstPort + (portOffset+portsTried.Add(1))%portCount
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			return listener, nil
		}
	}
	return nil, errors.New("no free port on loopback, or no free file descriptor (see ulimit -n)")
}

// FreeAddress returns a loopback host:port for another process to listen on.
func FreeAddress() (string, error) {
	listener, err := Listen()
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
