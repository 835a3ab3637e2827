package terminal

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

func TestTextCannotForgeOutput(t *testing.T) {
	const hostile = "a\x1b[0m\u202e\tb\nc"
	for name, test := range map[string]struct {
		print func(*Printer)
		want  string
	}{
		"a line":      {func(p *Printer) { p.Warnf("%s", hostile) }, `warning: a\x1b[0m\u202e\tb\nc` + "\n"},
		"a table":     {func(p *Printer) { p.Table([]string{"A", "B"}, [][]string{{"", hostile}}) }, "A        B\n" + `<none>   a\x1b[0m\u202e\tb\nc` + "\n"},
		"a field":     {func(p *Printer) { p.Field("Why", hostile) }, `  Why:                 a\x1b[0m\u202e\tb` + "\n                       c\n"},
		"empty field": {func(p *Printer) { p.Field("Why", " ") }, ""},
	} {
		var out strings.Builder
		test.print(NewPrinter(&out))
		if diff := cmp.Diff(test.want, out.String()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestEncodingIsVisibleAndLosesNothing(t *testing.T) {
	awkward := rapid.SampledFrom([]string{"", "no", "Y", "true", "null", "~", "4.18", "1e3", "0x1f", "1_000", "1:20", "<<", "2026-01-01", " a", "a: b", "\u202e", "\u0085", "\U000e0041", `\u202e`})
	rapid.Check(t, func(t *rapid.T) {
		want := map[string][]string{"values": rapid.SliceOfN(rapid.OneOf(awkward, rapid.String()), 1, 20).Draw(t, "values")}
		for format, toJSON := range map[Format]func([]byte) ([]byte, error){JSON: func(b []byte) ([]byte, error) { return b, nil }, YAML: yaml.YAMLToJSON} {
			var out strings.Builder
			var got map[string][]string
			encodeErr := NewPrinter(&out).Encode(format, want)
			converted, convertErr := toJSON([]byte(out.String()))
			if err := errors.Join(encodeErr, convertErr, json.Unmarshal(converted, &got)); err != nil {
				t.Fatalf("%s: %v\n%s", format, err, &out)
			}
			if strings.ContainsFunc(strings.ReplaceAll(out.String(), "\n", ""), isHidden) || !cmp.Equal(want, got) {
				t.Fatalf("%s is %q, and decodes to %q", format, &out, got)
			}
		}
	})
}

func TestAFailedWriteIsReported(t *testing.T) {
	_, closed := io.Pipe()
	closed.Close()
	if err := NewPrinter(closed).Encode(JSON, 1); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want the pipe's error", err)
	}
}

func TestProgressIsOccasional(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		progress := NewPrinter(&out).Progress()
		for second := range 6 {
			progress.Linef("%d", second)
			time.Sleep(time.Second)
		}
		if out.String() != "2\n4\n" {
			t.Errorf("got %q, want a line every two seconds", &out)
		}
	})
}
