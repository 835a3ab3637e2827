// Package terminal prints text that spokes, tenants and servers chose. Nothing that passes through
// it can move the cursor, reorder a line or forge a row.
package terminal

import (
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/spokewatch/spokewatch/pkg/report"
)

// None stands for an absent value, as in kubectl.
const None = "<none>"

// Printer escapes all that it prints, and keeps the first write error for Err.
// It is safe for concurrent use.
type Printer struct {
	mu  sync.Mutex
	out io.Writer
	err error
}

// NewPrinter prints to out.
func NewPrinter(out io.Writer) *Printer { return &Printer{out: out} }

// Err returns the first error that writing met.
func (p *Printer) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// Linef prints exactly one line, whatever the arguments hold.
func (p *Printer) Linef(format string, args ...any) {
	p.write(oneLine(fmt.Sprintf(format, args...)) + "\n")
}

// Warnf prints a one-line warning.
func (p *Printer) Warnf(format string, args ...any) { p.Linef("warning: "+format, args...) }

// Blank prints an empty line.
func (p *Printer) Blank() { p.write("\n") }

// Field prints an indented name and value, or nothing for an empty value. Further lines of the
// value are indented past the names, so that they cannot pass for fields.
func (p *Printer) Field(name, value string) {
	const nameWidth = 20
	if value = strings.TrimSpace(value); value == "" {
		return
	}
	value = strings.ReplaceAll(report.Printable(value), "\n", "\n"+strings.Repeat(" ", nameWidth+3))
	p.write(fmt.Sprintf("  %-*s %s\n", nameWidth, oneLine(name)+":", value))
}

// Table prints rows in aligned columns, with None in the empty cells.
func (p *Printer) Table(header []string, rows [][]string) {
	p.Aligned()(append([][]string{header}, rows...))
}

// Aligned returns a function that prints rows as Table does. Each call's columns line up with those
// of the calls before it, as far as the cells allow.
func (p *Printer) Aligned() func(rows [][]string) {
	var text strings.Builder
	aligned := printers.GetNewTabWriter(&text)
	return func(rows [][]string) {
		for _, row := range rows {
			cells := make([]string, len(row))
			for i, cell := range row {
				if cells[i] = oneLine(cell); cell == "" {
					cells[i] = None
				}
			}
			fmt.Fprintln(aligned, strings.Join(cells, "\t"))
		}
		_ = aligned.Flush() // A strings.Builder never fails.
		p.write(text.String())
		text.Reset()
	}
}

// A spreadsheet runs a cell that begins with one of these signs. Where the list separator is a
// semicolon, a cell begins after each of those too.
var formula = regexp.MustCompile(`(^|;)([\pZ"]*[-=+@－＝＋＠])`)

// CSV prints each row as one line. An apostrophe goes before what a spreadsheet would run as a formula.
func (p *Printer) CSV(rows [][]string) {
	var text strings.Builder
	writer := csv.NewWriter(&text)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = formula.ReplaceAllString(oneLine(cell), "$1'$2")
		}
		_ = writer.Write(cells) // A strings.Builder never fails.
	}
	writer.Flush()
	p.write(text.String())
}

// Template prints a JSONPath template as kubectl does. The template's own tabs and line breaks are
// printed as they are, and those in the value's strings as escapes.
func (p *Printer) Template(template string, value any) error {
	printer, err := printers.NewJSONPathPrinter(template)
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := printer.AllowMissingKeys(true).Execute(&text, escapeStrings(value)); err != nil {
		return fmt.Errorf("the jsonpath template cannot be applied: %w", err)
	}
	p.write(text.String())
	return p.Err()
}

// escapeStrings copies decoded JSON.
func escapeStrings(value any) any {
	switch value := value.(type) {
	case string:
		return oneLine(value)
	case []any:
		escaped := make([]any, len(value))
		for i, element := range value {
			escaped[i] = escapeStrings(element)
		}
		return escaped
	case map[string]any:
		escaped := make(map[string]any, len(value))
		for key, element := range value {
			escaped[oneLine(key)] = escapeStrings(element)
		}
		return escaped
	}
	return value
}

func (p *Printer) write(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		_, p.err = io.WriteString(p.out, text)
	}
}

func oneLine(text string) string { return strings.ReplaceAll(report.Printable(text), "\n", `\n`) }

// Count gives "1 cluster" or "2 clusters".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Abridge joins the first few items, and counts the rest.
func Abridge(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// Age gives the time since then as kubectl does, or "" for the zero time.
func Age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(0, time.Since(since)))
}
