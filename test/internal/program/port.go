package program

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// Ports come from below the kernel's ephemeral range and are handed out in turn, so nothing else
// takes one between its choice and its use, or while a simulated outage has it closed.
//
// Test packages run at the same time, so a process first claims a block of ports, by listening on
// the block's first port for as long as it lives. The kernel allows one such listener, and ends the
// claim however the process ends.
const (
	firstPort  = 12000
	blockSize  = 100
	blockCount = 200
)

var ports portSource

type portSource struct {
	mu     sync.Mutex
	claims []net.Listener
	// turn counts the ports of the claimed blocks that have been tried.
	turn int
}

// Listen opens a free TCP port on loopback.
func Listen() (net.Listener, error) { return ports.listen() }

// FreeAddress returns a loopback host:port for another process to listen on.
func FreeAddress() (string, error) {
	listener, err := Listen()
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (s *portSource) listen() (net.Listener, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range 1000 {
		if s.turn == len(s.claims)*blockSize && !s.claim() {
			if len(s.claims) == 0 {
				break
			}
			s.turn = 0 // No block is left, so the ports that were handed out first come round again.
		}
		port := s.claims[s.turn/blockSize].Addr().(*net.TCPAddr).Port + s.turn%blockSize
		s.turn++
		if listener, err := listenOn(port); err == nil {
			return listener, nil
		}
	}
	return nil, errors.New("no free port on loopback, or no free file descriptor (see ulimit -n)")
}

func (s *portSource) claim() bool {
	for _, block := range rand.Perm(blockCount) {
		if listener, err := listenOn(firstPort + block*blockSize); err == nil {
			s.claims = append(s.claims, listener)
			return true
		}
	}
	return false
}

func listenOn(port int) (net.Listener, error) {
	return net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
}
