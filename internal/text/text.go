// Package text makes whatever a spoke sends fit in labels and annotations.
package text

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const maxLabelLength = 63

// MaxLineBytes bounds a reason or a message that a report repeats.
const MaxLineBytes = 256

// maxNameBytes holds 63 characters of any width, so cutting a name never changes its label.
const maxNameBytes = 256

// Cut returns valid UTF-8 of at most limit bytes. It is a copy, so it keeps no large input alive.
func Cut(s string, limit int) string {
	s = strings.ToValidUTF8(s, "\uFFFD")
	if len(s) > limit {
		for limit > 0 && !utf8.RuneStart(s[limit]) {
			limit--
		}
		s = s[:limit]
	}
	return strings.Clone(s)
}

// Name cuts a version, reason or other short value to a length that a report can hold.
func Name(s string) string { return Cut(s, maxNameBytes) }

// LabelValue turns any text into a valid label value, which may be empty: each character that a
// label cannot hold becomes "-", the result is cut to 63, and punctuation is trimmed from its ends.
func LabelValue(s string) string {
	value := make([]byte, 0, maxLabelLength)
	for _, r := range s {
		if len(value) == maxLabelLength {
			break
		}
		switch {
		case r >= 'a' && r <= 'z', r >= 'A' && r <= 'Z', r >= '0' && r <= '9', r == '_', r == '.':
			value = append(value, byte(r))
		default:
			value = append(value, '-')
		}
	}
	return strings.Trim(string(value), "-_.")
}

// SetLabel stores the label form of raw under key, unless nothing of it is left.
func SetLabel(labels map[string]string, key, raw string) {
	if value := LabelValue(raw); value != "" {
		labels[key] = value
	}
}

// Line makes text one short, printable line.
func Line(s string, limit int) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, Cut(s, limit)))
}

// Time gives a time the form that it has after a trip through a report, so that == holds across one.
// A time that JSON cannot hold becomes the zero time.
func Time(t time.Time) time.Time {
	if t = t.UTC().Truncate(time.Second); t.Year() < 1970 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}
