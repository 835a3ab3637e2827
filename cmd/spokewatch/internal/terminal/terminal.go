// Package terminal prints text that spokes, tenants and servers chose. Nothing that passes through
// it can move the cursor, reorder a line or forge a row.
package terminal

import (
	"fmt"
	"io"
	"strings"
	"sync"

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
	var text strings.Builder
	aligned := printers.GetNewTabWriter(&text)
	for _, row := range append([][]string{header}, rows...) {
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
