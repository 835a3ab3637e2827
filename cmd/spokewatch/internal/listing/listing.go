// Package listing prints a command's items with kubectl's habits: sorted, with columns for labels,
// without headers, or as names, CSV, JSON, YAML, a JSONPath template or custom columns.
package listing

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
)

// Options are the flags that shape a list.
type Options struct {
	Output       Output
	LabelColumns []string
	SortBy       string
	NoHeaders    bool
	// WithNamespace shows each cluster's namespace.
	WithNamespace bool
}

// Validate checks what can be checked before the hub is asked.
func (o Options) Validate() error {
	for _, key := range o.LabelColumns {
		if err := CheckLabelKey(key); err != nil {
			return fmt.Errorf("--label-columns: %w", err)
		}
	}
	if _, err := parsePath(o.SortBy); err != nil {
		return fmt.Errorf("--sort-by: %w", err)
	}
	return nil
}

// CheckLabelKey refuses what no object could have as a label's key.
func CheckLabelKey(key string) error {
	if len(validation.IsQualifiedName(key)) > 0 {
		return fmt.Errorf("%q is not the key of a label", key)
	}
	return nil
}

// ForPeople reports whether the output is a table with headers, which text may go with.
func (o Options) ForPeople() bool {
	return !o.NoHeaders && (o.Output.kind() == terminal.Table || o.Wide())
}

// IsDocument reports whether the output is JSON, YAML or a template, which show a whole value and no rows.
func (o Options) IsDocument() bool {
	return o.Output.format.Structured() || o.Output.format == templateFormat
}

// Wide reports whether the output is the wide table.
func (o Options) Wide() bool { return o.Output.kind() == terminal.Wide }

// cluster is an item that embeds inventory.Ref and inventory.Meta.
type cluster interface {
	Display(withNamespace bool) string
	Cells(withNamespace bool, more ...string) []string
	Label(key string) string
}

// Column is one column of a table.
type Column[T any] struct {
	Header string
	// Wide keeps the column for -o wide and -o csv.
	Wide bool
	Cell func(T) string
	// SortKey is for a column whose cells do not sort as they read, such as an age.
	SortKey func(T) string
}

// View says how items are shown. If T embeds inventory.Ref and inventory.Meta, the columns for
// namespace, name and -L are added. Otherwise the first column is the item's name.
type View[T any] struct {
	Columns []Column[T]
	// Document is the value for JSON, YAML and a template. If it is nil, that is {"items": [...]}.
	Document func(sorted []T) any
	// Text prints the answer for a person, and may call table for the rows. If it is nil, they are all of it.
	Text func(sorted []T, table func([]T))
}

// List is the usual Document.
type List[T any] struct {
	Items []T `json:"items"`
}

// Print prints the items, in their own order unless the options give another.
func Print[T any](out *terminal.Printer, options Options, view View[T], items []T) error {
	return NewStream(out, options, view).Print(items)
}

// Stream prints a list, and then the changes to it.
type Stream[T any] struct {
	out     *terminal.Printer
	options Options
	view    View[T]
	aligned func([][]string)
	started bool
}

// NewStream prints nothing yet.
func NewStream[T any](out *terminal.Printer, options Options, view View[T]) *Stream[T] {
	return &Stream[T]{out: out, options: options, view: view, aligned: out.Aligned()}
}

// Print prints a whole answer.
func (s *Stream[T]) Print(items []T) error {
	items, err := s.sorted(items)
	switch {
	case err != nil:
		return err
	case s.options.IsDocument() && s.view.Document != nil:
		return s.document(s.view.Document(items))
	case s.options.IsDocument():
		return s.document(List[T]{items})
	case s.options.ForPeople() && s.view.Text != nil:
		s.view.Text(items, func(some []T) {
			s.started, s.aligned = false, s.out.Aligned()
			err = errors.Join(err, s.rows(some))
		})
		return errors.Join(err, s.out.Err())
	}
	return s.rows(items)
}

// Add prints more rows under the same header, or a document for each item, as kubectl does in a watch.
func (s *Stream[T]) Add(items []T) error {
	if !s.started {
		var err error
		if items, err = s.sorted(items); err != nil {
			return err
		}
	}
	if !s.options.IsDocument() {
		return s.rows(items)
	}
	for _, item := range items {
		if s.started && s.options.Output.format == terminal.YAML {
			s.out.Linef("---")
		}
		s.started = true
		if err := s.document(item); err != nil {
			return err
		}
	}
	return nil
}

// LookAlike reports whether two items would print the same. Names show no change, so their rows count.
func (s *Stream[T]) LookAlike(a, b T) bool {
	options := s.options
	if options.Output.format == nameFormat {
		options.Output = Output{}
	}
	options.SortBy = ""
	render := func(item T) string {
		var text strings.Builder
		_ = NewStream(terminal.NewPrinter(&text), options, s.view).Add([]T{item}) // Add meets any error again.
		return text.String()
	}
	return render(a) == render(b)
}

func (s *Stream[T]) document(value any) error {
	if s.options.Output.format != templateFormat {
		return s.out.Encode(s.options.Output.format, value)
	}
	tree, err := treeOf(value)
	if err != nil {
		return err
	}
	return s.out.Template(s.options.Output.argument, tree)
}

func (s *Stream[T]) rows(items []T) error {
	format := s.options.Output.kind()
	if format == nameFormat {
		for _, item := range items {
			if c, ok := any(item).(cluster); ok {
				s.out.Linef("%s", c.Display(s.options.WithNamespace))
			} else {
				s.out.Linef("%s", s.view.Columns[0].Cell(item))
			}
		}
		return s.out.Err()
	}
	var err error
	columns := s.shownColumns(&err)
	var rows [][]string
	// A program that reads CSV needs the header even for no rows.
	if !s.started && !s.options.NoHeaders && (len(items) > 0 || format == csvFormat) {
		s.started, rows = true, append(rows, cellsOf(columns, func(c Column[T]) string { return c.Header }))
	}
	for _, item := range items {
		s.started, rows = true, append(rows, cellsOf(columns, func(c Column[T]) string { return c.Cell(item) }))
	}
	switch {
	case err != nil:
		return err
	case format == csvFormat:
		s.out.CSV(rows)
	default:
		s.aligned(rows)
	}
	return s.out.Err()
}

func cellsOf[T any](columns []Column[T], cell func(Column[T]) string) []string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		cells[i] = cell(column)
	}
	return cells
}

// shownColumns are those of the format. A custom column's cell sets failed if its path cannot be applied.
func (s *Stream[T]) shownColumns(failed *error) []Column[T] {
	var columns []Column[T]
	for _, custom := range s.options.Output.columns {
		columns = append(columns, pathColumn[T](custom.header, custom.path, failed))
	}
	if len(columns) > 0 {
		return columns
	}
	narrow := s.options.Output.kind() == terminal.Table
	return slices.DeleteFunc(s.allColumns(s.options.WithNamespace), func(c Column[T]) bool { return c.Wide && narrow })
}

func (s *Stream[T]) allColumns(withNamespace bool) []Column[T] {
	var zero T
	if _, ok := any(zero).(cluster); !ok {
		return slices.Clone(s.view.Columns)
	}
	var columns []Column[T]
	for i, header := range inventory.Header.Cells(withNamespace) {
		columns = append(columns, Column[T]{Header: header, Cell: func(item T) string { return any(item).(cluster).Cells(withNamespace)[i] }})
	}
	columns = append(columns, s.view.Columns...)
	for _, key := range s.options.LabelColumns {
		columns = append(columns, Column[T]{Header: LabelHeader(key), Cell: func(item T) string { return any(item).(cluster).Label(key) }})
	}
	return columns
}

// LabelHeader heads a label's column, as kubectl does.
func LabelHeader(key string) string { return strings.ToUpper(path.Base(key)) }

func pathColumn[T any](header, path string, failed *error) Column[T] {
	return Column[T]{Header: header, Cell: func(item T) (cell string) {
		tree, err := treeOf(item)
		if err == nil {
			cell, err = lookUp(path, tree)
		}
		if err != nil {
			*failed = err
		}
		return cell
	}}
}
