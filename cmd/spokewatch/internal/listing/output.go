package listing

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
)

// The formats that a list has besides those of package terminal.
const (
	nameFormat     terminal.Format = "name"
	csvFormat      terminal.Format = "csv"
	templateFormat terminal.Format = "jsonpath="
	columnsFormat  terminal.Format = "custom-columns="
)

// Formats names every format. One that ends in "=" is followed by its argument.
func Formats() []string {
	return append(terminal.Formats(), string(nameFormat), string(csvFormat), string(templateFormat), string(columnsFormat))
}

// Output is the value of the --output flag. The zero value is a table.
type Output struct {
	format   terminal.Format
	argument string
	columns  []customColumn
}

type customColumn struct{ header, path string }

// Set implements pflag.Value.
func (o *Output) Set(value string) error {
	name, argument, hasArgument := strings.Cut(value, "=")
	if hasArgument || slices.Contains(Formats(), name+"=") {
		name += "="
	}
	if !slices.Contains(Formats(), name) {
		return fmt.Errorf("use one of %s", strings.Join(Formats(), ", "))
	}
	*o = Output{format: terminal.Format(name), argument: argument}
	switch o.format {
	case templateFormat:
		if argument == "" {
			return errors.New("give a template, such as jsonpath='{.items[*].name}'")
		}
		return jsonpath.New("").Parse(argument)
	case columnsFormat:
		for spec := range strings.SplitSeq(argument, ",") {
			header, text, _ := strings.Cut(spec, ":")
			if header == "" || text == "" {
				return fmt.Errorf("%q is no HEADER:PATH; write them as in custom-columns=NAME:.name,STATE:.state", spec)
			}
			path, err := parsePath(text)
			if err != nil {
				return err
			}
			o.columns = append(o.columns, customColumn{header, path})
		}
	}
	return nil
}

func (o *Output) String() string { return string(o.kind()) + o.argument }

// Type implements pflag.Value.
func (*Output) Type() string { return "format" }

func (o *Output) kind() terminal.Format {
	if o.format == "" {
		return terminal.Table
	}
	return o.format
}
