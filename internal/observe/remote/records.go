package remote

import (
	"encoding/binary"
	"net"
)

// A TLS record starts with its type, a version and the length of its body.
const recordHeaderSize = 5

// recordReader ends each read where a TLS record's header or body ends, and changes no byte.
//
// crypto/tls keeps its input buffer for the life of a connection. When it has read ahead into the
// next record, it doubles that buffer until two whole records fit. Fed one record at a time, it
// needs room for only one, and that buffer is the largest thing that a cluster costs.
type recordReader struct {
	net.Conn
	header               [recordHeaderSize]byte
	headerRead, bodyLeft int
}

func (r *recordReader) Read(p []byte) (int, error) {
	if r.bodyLeft > 0 {
		n, err := r.Conn.Read(p[:min(len(p), r.bodyLeft)])
		r.bodyLeft -= n
		return n, err
	}
	n, err := r.Conn.Read(p[:min(len(p), recordHeaderSize-r.headerRead)])
	r.headerRead += copy(r.header[r.headerRead:], p[:n])
	if r.headerRead == recordHeaderSize {
		r.headerRead, r.bodyLeft = 0, int(binary.BigEndian.Uint16(r.header[3:]))
	}
	return n, err
}
