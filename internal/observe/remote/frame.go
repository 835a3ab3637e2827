package remote

import "bytes"

// framer finds the end of one JSON value, and counts the values inside it. It checks no syntax,
// which is left to the decoder, and so it is several times as fast as one.
type framer struct {
	depth, values     int
	inString, escaped bool
}

// scan takes the next bytes of the value. It returns how many belong to it, and whether it has ended.
func (f *framer) scan(data []byte) (n int, ended bool) {
	for i := 0; i < len(data); i++ {
		if f.inString {
			if i += f.skipString(data[i:]); !f.inString && f.depth == 0 {
				return i + 1, true
			}
			continue
		}
		switch data[i] {
		case '"':
			f.inString = true
		case '{', '[':
			f.depth++
			f.values++
		case ',':
			if f.depth == 0 {
				return i, true
			}
			f.values++
		case '}', ']':
			if f.depth == 0 {
				return i, true // A number or a literal ends where its container does.
			}
			if f.depth--; f.depth == 0 {
				return i + 1, true
			}
		}
	}
	return len(data), false
}

// skipString returns the index of the closing quote, or the length of data if the string goes on.
func (f *framer) skipString(data []byte) int {
	i := 0
	if f.escaped {
		i++
	}
	for ; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			f.inString, f.escaped = false, false
			return i
		}
	}
	f.escaped = i > len(data)
	return len(data)
}

var managedFieldsStart = []byte(`"managedFields":[`)

// emptyManagedFields shortens an object in place. Managed fields are about half of a node's
// metadata, nothing here reads them, and the decoder is slow even at skipping. The text cannot
// match inside a string, where each quote follows a backslash.
func emptyManagedFields(object []byte) []byte {
	at := bytes.Index(object, managedFieldsStart)
	if at < 0 {
		return object
	}
	bracket := at + len(managedFieldsStart) - 1
	length, ended := new(framer).scan(object[bracket:])
	if !ended {
		return object
	}
	return append(object[:bracket+1], object[bracket+length-1:]...)
}
