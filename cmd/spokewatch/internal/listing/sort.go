package listing

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
)

// sorted returns a copy, which is never nil, in the order of --sort-by: a column's header or a JSONPath.
func (s *Stream[T]) sorted(items []T) ([]T, error) {
	if s.options.SortBy == "" || len(items) == 0 {
		return append([]T{}, items...), nil
	}
	var failed error
	columns := slices.Concat(s.shownColumns(&failed), s.allColumns(true))
	named := slices.IndexFunc(columns, func(c Column[T]) bool { return strings.EqualFold(c.Header, s.options.SortBy) })
	var key func(T) string
	if named < 0 {
		path, err := parsePath(s.options.SortBy)
		if err != nil {
			return nil, err
		}
		key = pathColumn[T]("", path, &failed).Cell
	} else if key = columns[named].SortKey; key == nil {
		key = columns[named].Cell
	}
	keys, order := make([]string, len(items)), make([]int, len(items))
	for i, item := range items {
		keys[i], order[i] = key(item), i
	}
	if failed != nil {
		return nil, failed
	}
	if named < 0 && slices.Max(keys) == "" {
		return nil, fmt.Errorf("--sort-by: %s is no column, and no item has such a field; -o json shows those", s.options.SortBy)
	}
	slices.SortStableFunc(order, func(a, b int) int { return Natural(keys[a], keys[b]) })
	sorted := make([]T, len(items))
	for i, from := range order {
		sorted[i] = items[from]
	}
	return sorted, nil
}

// AgeColumn shows how long ago something was, and sorts the shortest first.
func AgeColumn[T any](header string, wide bool, since func(T) time.Time) Column[T] {
	now := time.Now()
	return Column[T]{
		Header: header, Wide: wide,
		Cell: func(item T) string { return terminal.Age(since(item)) },
		SortKey: func(item T) string {
			if since(item).IsZero() {
				return ""
			}
			return strconv.FormatInt(int64(max(0, now.Sub(since(item)))), 10)
		},
	}
}

// Group is the items that have one value of a label. That is empty for those without the label.
type Group[T any] struct {
	Value string
	Items []T
}

// GroupBy returns the groups in the order of their values, and last the one with no value.
func GroupBy[T interface{ Label(key string) string }](items []T, key string) []Group[T] {
	byValue := map[string][]T{}
	for _, item := range items {
		byValue[item.Label(key)] = append(byValue[item.Label(key)], item)
	}
	values := slices.Sorted(maps.Keys(byValue))
	slices.SortStableFunc(values, Natural)
	if len(values) > 0 && values[0] == "" {
		values = append(values[1:], "")
	}
	groups := make([]Group[T], len(values))
	for i, value := range values {
		groups[i] = Group[T]{value, byValue[value]}
	}
	return groups
}
