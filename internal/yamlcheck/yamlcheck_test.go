package yamlcheck

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"sigs.k8s.io/yaml"
)

const secret = "hunter2"

func repeated(anchor string, times int) string {
	return "a: &a " + anchor + "\nb: [" + strings.Repeat("*a,", times) + "]\n"
}

// doubling has so many levels, each of which uses the one before it twice.
func doubling(level string, levels int) string {
	text := "l0: &l0 {}\n"
	for i := range levels {
		text += fmt.Sprintf("l%d: &l%[1]d "+level+"\n", i+1, i)
	}
	return text
}

func asUTF16(text string) string {
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	return string(wide)
}

func TestCheck(t *testing.T) {
	long := strings.Repeat(secret+"A", 12_500)
	tagged := "%TAG !e! tag:" + long + "\n---\n[" + strings.Repeat("!e!x a,", 10_000) + "]"
	for name, test := range map[string]struct{ text, want string }{
		"empty":                     {"", ""},
		"a shared trust bundle":     {repeated(long+long+long, 4), ""},
		"merged defaults":           {"a: &a {x: 1}\nb: {<<: *a, y: 2}", ""},
		"a template's placeholder":  {"image: app:%TAG%", ""},
		"a long string, repeated":   {repeated(long, 10_000), "2 MiB once its YAML aliases"},
		"the same in UTF-16":        {asUTF16(repeated(long, 10_000)), "2 MiB once its YAML aliases"},
		"binary data, repeated":     {repeated("!!binary "+long, 10_000), "2 MiB once its YAML aliases"},
		"a long key, repeated":      {repeated("{? "+long+" : 1}", 10_000), "2 MiB once its YAML aliases"},
		"aliases of aliases":        {doubling("[*l%[2]d, *l%[2]d]", 60), "50000 keys and values"},
		"merges of merges":          {doubling("{<<: [*l%[2]d, *l%[2]d]}", 40), "50000 keys and values"},
		"many empty values":         {"users: [" + strings.Repeat("{},", 60_000) + "]", "50000 commas"},
		"an alias within itself":    {"a: &a [*a]", "contains itself"},
		"deep nesting":              {strings.Repeat("[", 5000) + strings.Repeat("]", 5000), "100 levels"},
		"a long tag prefix":         {tagged, "%TAG"},
		"a tag prefix in UTF-16":    {asUTF16(tagged), "%TAG"},
		"too large":                 {strings.Repeat("#", 512<<10+1), "512 KiB"},
		"a syntax error":            {"a: b\n c: " + secret, "near line 2"},
		"an alias without a target": {"a: *" + secret, "not valid YAML"},
	} {
		err := Check([]byte(test.text))
		if got := fmt.Sprint(err); (err == nil) != (test.want == "") || !strings.Contains(got, test.want) || strings.Contains(got, secret) {
			t.Errorf("%s: got %.200s, want %q", name, got, test.want)
		}
	}
}

// The Kubernetes libraries use another parser than Check does, and this holds the two together.
func FuzzWhatPassesStaysSmall(f *testing.F) {
	f.Add(repeated(strings.Repeat("x", 1000), 1000))
	f.Add(doubling("[*l%[2]d, *l%[2]d]", 10))
	f.Fuzz(func(t *testing.T, text string) {
		if Check([]byte(text)) != nil {
			return
		}
		// JSON may write one byte as an escape of six.
		if document, _ := yaml.YAMLToJSON([]byte(text)); len(document) > 6*maxExpandedBytes {
			t.Errorf("%d bytes became %d", len(text), len(document))
		}
	})
}
