package clusterversion

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
)

// An object's annotations may total 256 KiB, and other writers need their share.
const maxMessageBytes = 32 << 10

// SameMessage reports whether message, whole or cut, says the same as s.Message. The order of lines
// does not count, since the cluster version operator lists its reasons in no fixed order.
func SameMessage(s *upgrade.Status, message string) bool {
	return messageDigest(message) == s.MessageDigest ||
		sortLines(cutMessage(message)) == sortLines(s.Message)
}

func cutMessage(message string) string { return text.Cut(message, maxMessageBytes) }

// messageDigest sorts before it cuts, so that even a message past the limit keeps its digest when reordered.
func messageDigest(message string) string {
	sum := sha256.Sum256([]byte(cutMessage(sortLines(message))))
	return hex.EncodeToString(sum[:8])
}

func sortLines(message string) string {
	lines := strings.Split(message, "\n")
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
