package terminal

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"go.yaml.in/yaml/v3"
)

// Format is the value of the --output flag.
type Format string

// The formats.
const (
	Table Format = "table"
	Wide  Format = "wide"
	JSON  Format = "json"
	YAML  Format = "yaml"
)

// Formats names every format.
func Formats() []string { return []string{string(Table), string(Wide), string(JSON), string(YAML)} }

// Set implements pflag.Value.
func (f *Format) Set(value string) error {
	if !slices.Contains(Formats(), value) {
		return fmt.Errorf("use one of %s", strings.Join(Formats(), ", "))
	}
	*f = Format(value)
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (*Format) Type() string { return "format" }

// Structured reports whether the format is for programs.
func (f *Format) Structured() bool { return *f == JSON || *f == YAML }

// Encode prints a value as JSON or YAML. Both encoders leave some control characters raw, such as
// those that reverse text, so these become escapes that decode to the same string.
func (p *Printer) Encode(format Format, value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if format == JSON {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("encoding the answer: %w", err)
	}
	if format == JSON {
		p.write(escapeHidden(text.String(), jsonEscape))
		return p.Err()
	}
	converted, err := toYAML(text.String())
	if err != nil {
		return fmt.Errorf("encoding the answer: %w", err)
	}
	p.write(converted)
	return p.Err()
}

func toYAML(jsonText string) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(escapeHidden(jsonText, yamlEscape)), &document); err != nil {
		return "", err
	}
	useBlockStyle(&document)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(&document); err != nil {
		return "", err
	}
	err := encoder.Close()
	return escapeHidden(text.String(), yamlEscape), err
}

// Unquoted, these are booleans, base-60 numbers or merge keys to a YAML 1.1 reader such as kubectl.
var ambiguous = regexp.MustCompile(`^(?i:y|yes|n|no|on|off|<<|=|[-+]?[0-9][0-9_]*:.*)$`)

// useBlockStyle keeps JSON's double quotes only where they are needed. An escape means nothing outside them.
func useBlockStyle(node *yaml.Node) {
	if !strings.ContainsFunc(node.Value, isHidden) && !ambiguous.MatchString(node.Value) {
		node.Style = 0
	}
	for _, child := range node.Content {
		useBlockStyle(child)
	}
}

func isHidden(r rune) bool { return !unicode.IsGraphic(r) }

func escapeHidden(text string, escape func(rune) string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if r != '\n' && isHidden(r) {
			out.WriteString(escape(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func jsonEscape(r rune) string {
	var escaped string
	for _, unit := range utf16.AppendRune(nil, r) {
		escaped += fmt.Sprintf(`\u%04x`, unit)
	}
	return escaped
}

func yamlEscape(r rune) string {
	if r > 0xffff {
		return fmt.Sprintf(`\U%08x`, r)
	}
	return fmt.Sprintf(`\u%04x`, r)
}
