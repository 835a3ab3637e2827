package text

import (
	"strings"
	"testing"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"
)

var labelValues = map[string]string{
	"":                              "",
	"4.18.0-okd-scos.16":            "4.18.0-okd-scos.16",
	"4.18.0+build.1":                "4.18.0-build.1",
	"A,B::C":                        "A-B--C",
	"größe":                         "gr--e",
	"_.-inner_.-x_.-":               "inner_.-x",
	"***":                           "",
	"bad\xffbyte":                   "bad-byte",
	strings.Repeat("a", 62) + "-zz": strings.Repeat("a", 62),
	strings.Repeat("a", 100):        strings.Repeat("a", 63),
}

func TestLabelValue(t *testing.T) {
	for raw, want := range labelValues {
		if got := LabelValue(raw); got != want {
			t.Errorf("LabelValue(%q) = %q, want %q", raw, got, want)
		}
	}
}

func FuzzLabelValueAndCut(f *testing.F) {
	for raw := range labelValues {
		f.Add(raw, uint8(3))
	}
	f.Fuzz(func(t *testing.T, raw string, limit uint8) {
		value := LabelValue(raw)
		if problems := validation.IsValidLabelValue(value); len(problems) > 0 || LabelValue(value) != value {
			t.Errorf("LabelValue(%q) = %q: %v", raw, value, problems)
		}
		cut := Cut(raw, int(limit))
		if len(cut) > int(limit) || !utf8.ValidString(cut) {
			t.Errorf("Cut(%q, %d) = %q", raw, limit, cut)
		}
		if utf8.ValidString(raw) && (!strings.HasPrefix(raw, cut) || LabelValue(Name(raw)) != value) {
			t.Errorf("cutting %q changed its start or its label", raw)
		}
	})
}
