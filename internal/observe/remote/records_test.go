package remote

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"testing"
)

// choppyConn hands out its bytes in pieces of random size, as a network does.
type choppyConn struct {
	net.Conn
	data   io.Reader
	random *rand.Rand
}

func (c choppyConn) Read(p []byte) (int, error) {
	return c.data.Read(p[:min(len(p), 1+c.random.IntN(1<<c.random.IntN(16)))])
}

func TestReadsKeepEveryByteAndNeverCrossARecord(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var sent []byte
		starts := map[int]bool{}
		for range 20 {
			starts[len(sent)] = true
			size := random.IntN(1 << random.IntN(15))
			sent = binary.BigEndian.AppendUint16(append(sent, 23, 3, 3), uint16(size))
			sent = append(sent, bytes.Repeat([]byte{byte(random.Uint32())}, size)...)
		}
		reader := &recordReader{Conn: choppyConn{data: bytes.NewReader(sent), random: random}}
		var received []byte
		// Some buffers are empty, so there may be more reads than bytes.
		for range 100 * len(sent) {
			buffer := make([]byte, random.IntN(1<<random.IntN(16)))
			n, err := reader.Read(buffer)
			if n > 0 {
				delete(starts, len(received))
			}
			if received = append(received, buffer[:n]...); errors.Is(err, io.EOF) {
				break
			} else if err != nil || len(received) > len(sent) {
				t.Fatalf("seed %d: %v after %d of %d bytes", seed, err, len(received), len(sent))
			}
		}
		if !bytes.Equal(received, sent) || len(starts) > 0 {
			t.Fatalf("seed %d: got %d of %d bytes, and reads ran over the records at %v", seed, len(received), len(sent), starts)
		}
	}
}

func FuzzRecordReaderPassesAnyBytes(f *testing.F) {
	f.Add([]byte("HTTP/1.1 400 Bad Request\r\n\r\n"))
	f.Add([]byte{23, 3, 3, 0, 0, 23, 3})
	f.Fuzz(func(t *testing.T, sent []byte) {
		received, err := io.ReadAll(&recordReader{Conn: choppyConn{data: bytes.NewReader(sent), random: rand.New(rand.NewPCG(1, 0))}})
		if err != nil || !bytes.Equal(received, sent) {
			t.Errorf("got %q, %v", received, err)
		}
	})
}
